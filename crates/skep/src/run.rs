//! Takes a script through its steps: cut into statements, substitute variables, parse, carry out.

use std::io::Read;
use std::path::Path;
use std::time::Instant;

use skep_hiveql::ast::Statement;
use skep_hiveql::{Command, Piece, Script};

use crate::listing::send;
use crate::paths::checked;
use crate::settings::Switch;
use crate::{Error, ErrorKind, Event, Listener, Notice, Outcome, Result, Session};

/// How deep scripts may SOURCE one another.
const MAX_SOURCE_DEPTH: usize = 32;

/// The stack that a statement gets, whatever thread calls: enough for the deepest tree that the parser lets through.
/// Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;

pub(crate) fn on_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, work)
}

/// A statement or a command, parsed.
pub(crate) enum Step {
    Command(Command),
    Statement(Box<Statement>),
}

impl Session {
    /// Runs a script and collects all that it gives. For results that may be large, use [`Session::run`].
    pub fn execute(&mut self, script: &str) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        self.run("script", script, &mut outcome)?;
        Ok(outcome)
    }

    /// Runs a script, which errors call `name`, up to its first failure. The statements before that stay committed.
    pub fn run(&mut self, name: &str, script: &str, listener: &mut dyn Listener) -> Result<()> {
        let mut last = Ok(());
        for piece in Script::new(script) {
            if self.has_quit {
                break;
            }
            if let Err(error) = std::mem::replace(&mut last, Ok(())) {
                send(listener, Event::Notice(Notice::Ignored(error)))?;
            }
            last = self.run_piece(name, piece, listener);
            if last.as_ref().is_err_and(|error| !self.ignores(error)) {
                break;
            }
        }
        last
    }

    /// Runs the script in a file.
    pub fn run_file(&mut self, path: &Path, listener: &mut dyn Listener) -> Result<()> {
        if self.source_depth == MAX_SOURCE_DEPTH {
            return Err(Error::invalid(format!("scripts SOURCE one another more than {MAX_SOURCE_DEPTH} deep")));
        }
        let mut bytes = Vec::new();
        let read = self.stores().open(checked(path)?).and_then(|mut file| file.read_to_end(&mut bytes));
        let script = read.map_err(Error::io("read", path)).and_then(|_| script_text(bytes, path))?;
        self.source_depth += 1;
        let result = self.run(&path.to_string_lossy(), &script, listener);
        self.source_depth -= 1;
        result
    }

    /// Runs one statement of the script `name`, for a caller that cuts the script itself.
    pub fn run_piece(&mut self, name: &str, piece: Piece<'_>, listener: &mut dyn Listener) -> Result<()> {
        let locate = |session: &Self, error: Error, text: &str| {
            error.masked(text, |text| session.mask(text)).located(name, piece.position, &session.mask(text))
        };
        let text = self.substitute(piece.text).map_err(|error| locate(self, error, piece.text))?;
        let result = on_deep_stack(|| self.run_text(&text, listener));
        result.map_err(|error| locate(self, error, &text))
    }

    /// Fills in the variables of `text`.
    fn substitute(&self, text: &str) -> Result<String> {
        if !self.settings.is_on(Switch::Substitute) {
            return Ok(text.to_owned());
        }
        Ok(skep_hiveql::substitute(text, &|name| self.settings.variable(name))?)
    }

    /// Whether the script goes on after `error`, as it does under `hive.cli.errors.ignore`.
    fn ignores(&self, error: &Error) -> bool {
        self.settings.is_on(Switch::IgnoreErrors)
            && !matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Output(_))
    }

    fn run_text(&mut self, text: &str, listener: &mut dyn Listener) -> Result<()> {
        self.begin()?;
        // A variable may stand for a whole statement, and so for none.
        if Script::new(text).next().is_none() {
            return Ok(());
        }
        let step = match Command::parse(text) {
            Some(command) => Step::Command(command),
            None => Step::Statement(Box::new(self.settings.dialect().parse_statement(text)?)),
        };
        if self.checkpoint.is_some() {
            self.run_once(step, text, listener)
        } else {
            self.run_step(step, text, listener)
        }
    }

    pub(crate) fn run_step(&mut self, step: Step, text: &str, listener: &mut dyn Listener) -> Result<()> {
        send(listener, Event::Statement(&self.mask(text)))?;
        let start = Instant::now();
        match step {
            Step::Command(command) => self.command(command, listener),
            Step::Statement(statement) => {
                let result = self.statement(*statement, text, listener);
                let errors = self.interrupter.take_script_errors();
                if !errors.is_empty() {
                    send(listener, Event::Notice(Notice::CommandErrors(errors)))?;
                }
                let mut placements = self.interrupter.take_placements().into_iter();
                placements.try_for_each(|notice| send(listener, Event::Notice(notice)))?;
                result?;
                send(listener, Event::Done(start.elapsed()))
            }
        }
    }
}

/// The text of a script, which must be UTF-8.
pub fn read_script(path: &Path) -> Result<String> {
    script_text(std::fs::read(path).map_err(Error::io("read", path))?, path)
}

fn script_text(bytes: Vec<u8>, path: &Path) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|byte| **byte == b'\n').count();
        let help = "help: save it as UTF-8, or convert it, as in iconv -f GBK -t UTF-8";
        Error::invalid(format!("{}:{line}: the script is not UTF-8\n{help}", path.display()))
    })
}
