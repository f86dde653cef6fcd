//! The interactive prompt.

mod completion;

use std::io;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::DefaultHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper};
use skep::Session;
use skep::hiveql::Script;

use self::completion::Vocabulary;
use crate::failure::Result;
use crate::startup::user_folder;

const HISTORY_LENGTH: usize = 1000;

/// Reads statements, each of which may span lines, and hands them to `run` until the input ends or one says QUIT.
pub fn run(session: &mut Session, beeline: bool, run: &mut dyn FnMut(&mut Session, &str) -> Result<()>) -> Result<()> {
    let config = Config::builder().max_history_size(HISTORY_LENGTH).map_err(io::Error::other)?;
    let config = config.completion_type(CompletionType::List).build();
    let mut editor = Editor::<Assistant, DefaultHistory>::with_config(config).map_err(io::Error::other)?;
    // The history is a convenience, so the prompt does without one that cannot be read or written.
    let folder = user_folder("XDG_STATE_HOME", ".local/state").map(|folder| folder.join("skep"));
    let history = folder.filter(|folder| std::fs::create_dir_all(folder).is_ok()).map(|folder| folder.join("history"));
    let _ = history.as_ref().map(|path| editor.load_history(path));
    while !session.has_quit() {
        editor.set_helper(Some(Assistant { vocabulary: Vocabulary::of(session), beeline }));
        let text = match editor.readline(&label(session)) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(io::Error::other(error).into()),
        };
        let _ = editor.add_history_entry(session.mask(text.trim_end()));
        let _ = history.as_ref().map(|path| editor.append_history(path));
        session.interrupter().clear();
        if let Err(failure) = run(session, &text) {
            failure.report();
        }
    }
    Ok(())
}

fn label(session: &Session) -> String {
    match session.database() {
        "default" => "skep> ".to_owned(),
        database => format!("skep ({database})> "),
    }
}

/// Completes names, and keeps a statement in the editor, all its lines together, until it has its `;`.
struct Assistant {
    vocabulary: Vocabulary,
    beeline: bool,
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        // A command of Beeline ends with its line.
        let text = format!("{}\n", context.input());
        let pieces = if self.beeline { Script::for_beeline(&text) } else { Script::new(&text) };
        let is_complete = pieces.last().is_none_or(|piece| piece.terminated || matches!(piece.text, "quit" | "exit"));
        Ok(if is_complete { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Completer for Assistant {
    type Candidate = String;

    fn complete(&self, text: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.vocabulary.complete(text, cursor))
    }
}

impl Hinter for Assistant {
    type Hint = String;
}

impl Highlighter for Assistant {}

impl Helper for Assistant {}
