//! The commands that Hive's command line carries out itself. They are words and free text, not SQL.

use crate::lexer::quoted_length;

/// A command. Its variables have not been substituted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// `SET key=value`.
    Set(String, String),
    /// `SET key`, or a bare `SET` or `SET -v` for all keys.
    ShowSetting(Option<String>),
    /// `RESET key...`, or a bare `RESET` for all keys.
    Reset(Vec<String>),
    /// `ADD JAR|FILE|ARCHIVE path...`.
    Add(ResourceKind, Vec<String>),
    /// `DELETE JAR|FILE|ARCHIVE [path...]`.
    Delete(ResourceKind, Vec<String>),
    /// `LIST JAR|FILE|ARCHIVE`.
    List(ResourceKind),
    /// `SOURCE path`.
    Source(String),
    /// `!command`.
    Shell(String),
    /// `DFS -verb argument...`.
    Dfs(Vec<String>),
    /// `QUIT` or `EXIT`.
    Quit,
}

/// What ADD names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// JAR.
    Jar,
    /// FILE.
    File,
    /// ARCHIVE.
    Archive,
}

impl Command {
    /// The command that `text` is, if it is one rather than a statement.
    pub fn parse(text: &str) -> Option<Command> {
        if !is_command(text) {
            return None;
        }
        let text = text.replace("\\;", ";");
        if let Some(line) = text.strip_prefix('!') {
            return Some(Command::Shell(line.trim().to_owned()));
        }
        let text = without_comments(&text);
        let (verb, rest) = first_word(&text);
        let resources = || Some((resource_kind(first_word(rest).0)?, words(first_word(rest).1)));
        Some(match verb.to_ascii_lowercase().as_str() {
            "set" => match rest.split_once('=') {
                Some((key, value)) => Command::Set(key.trim().to_owned(), value.trim().to_owned()),
                None => Command::ShowSetting(Some(rest.to_owned()).filter(|key| !key.is_empty() && key != "-v")),
            },
            "reset" => Command::Reset(words(rest).into_iter().filter(|word| word != "-d").collect()),
            "add" => resources().map(|(kind, paths)| Command::Add(kind, paths))?,
            "delete" => resources().map(|(kind, paths)| Command::Delete(kind, paths))?,
            "list" => Command::List(resources()?.0),
            "source" => Command::Source(words(rest).join(" ")),
            "dfs" => Command::Dfs(words(rest)),
            _ => Command::Quit,
        })
    }
}

/// Whether the statement that `text` starts with is a command.
pub(crate) fn is_command(text: &str) -> bool {
    let (verb, rest) = first_word(text);
    let is_any = |verbs: &[&str]| verbs.iter().any(|known| verb.eq_ignore_ascii_case(known));
    text.starts_with('!')
        || is_any(&["set", "reset", "source", "dfs", "quit", "exit"])
        || (is_any(&["add", "delete", "list"]) && resource_kind(first_word(rest).0).is_some())
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.find(|end: char| end.is_whitespace() || end == ';').unwrap_or(text.len()));
    (word, rest.trim())
}

fn resource_kind(word: &str) -> Option<ResourceKind> {
    match word.to_ascii_lowercase().trim_end_matches('s') {
        "jar" => Some(ResourceKind::Jar),
        "file" => Some(ResourceKind::File),
        "archive" => Some(ResourceKind::Archive),
        _ => None,
    }
}

/// Drops the rest of each line from a `--` that follows white space outside quotes.
fn without_comments(text: &str) -> String {
    let lines = text.lines().map(|line| {
        let mut at = 0;
        loop {
            at += match &line.as_bytes()[at..] {
                [] | [b' ' | b'\t', b'-', b'-', ..] => return &line[..at],
                [b'-', b'-', ..] if at == 0 => return "",
                rest @ [b'\'' | b'"', ..] => quoted_length(rest).unwrap_or(1),
                _ => 1,
            };
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> Vec<String> {
    split_words(text, char::is_whitespace)
}

/// Splits a command line at the separators outside quotes, and drops the quotes.
pub fn split_words(text: &str, is_separator: fn(char) -> bool) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    for character in text.chars() {
        match (quote, character) {
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, _) if is_separator(character) => words.extend(word.take()),
            _ if quote == Some(character) => quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}
