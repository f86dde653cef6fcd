//! LIKE, in which a backslash escapes only `%` and `_`.

use crate::kernel::{self, Needle, Text};
use crate::{Call, Result, Scalar};

pub(super) fn like(call: &Call) -> Result<Scalar> {
    let Some(pattern) = call.constant_text(1).map(Pattern::new) else {
        return call.map::<(Text, Text), bool>(|(text, pattern)| Some(Pattern::new(pattern).matches(text)));
    };
    if let [first, middle, last] = &pattern.runs[..]
        && let (true, [Piece::Literal(part)], true) = (first.is_empty(), &middle[..], last.is_empty())
    {
        let part = Needle::new(part.as_bytes());
        return call.map::<(kernel::Piece, Option<Text>), bool>(move |(text, _)| Some(part.find(text, 0).is_some()));
    }
    call.map::<(Text, Text), bool>(move |(text, _)| Some(pattern.matches(text)))
}

enum Piece {
    Literal(String),
    AnyCharacter,
}

/// The runs between the `%` signs. Each has a fixed length, so the earliest fit is always the best.
struct Pattern {
    runs: Vec<Vec<Piece>>,
}

impl Pattern {
    fn new(pattern: &str) -> Self {
        let (mut runs, mut run) = (Vec::new(), Vec::new());
        let mut chars = pattern.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '%' => runs.push(std::mem::take(&mut run)),
                '_' => run.push(Piece::AnyCharacter),
                _ => {
                    let c = chars.next_if(|next| c == '\\' && matches!(next, '%' | '_')).unwrap_or(c);
                    match run.last_mut() {
                        Some(Piece::Literal(literal)) => literal.push(c),
                        _ => run.push(Piece::Literal(c.into())),
                    }
                }
            }
        }
        runs.push(run);
        Self { runs }
    }

    fn matches(&self, text: &str) -> bool {
        match &self.runs[..] {
            [first, middle @ .., last] => strip_start(text, first)
                .and_then(|rest| strip_end(rest, last))
                .and_then(|rest| middle.iter().try_fold(rest, |rest, run| skip_past(rest, run)))
                .is_some(),
            whole => whole.iter().all(|run| strip_start(text, run) == Some("")),
        }
    }
}

fn strip_start<'a>(text: &'a str, run: &[Piece]) -> Option<&'a str> {
    run.iter().try_fold(text, |rest, piece| match piece {
        Piece::Literal(literal) => rest.strip_prefix(literal.as_str()),
        Piece::AnyCharacter => rest.strip_prefix(|_| true),
    })
}

fn strip_end<'a>(text: &'a str, run: &[Piece]) -> Option<&'a str> {
    run.iter().try_rfold(text, |rest, piece| match piece {
        Piece::Literal(literal) => rest.strip_suffix(literal.as_str()),
        Piece::AnyCharacter => rest.strip_suffix(|_| true),
    })
}

fn skip_past<'a>(mut text: &'a str, run: &[Piece]) -> Option<&'a str> {
    loop {
        if let Some(Piece::Literal(literal)) = run.first() {
            text = &text[text.find(literal.as_str())?..];
        }
        if let Some(rest) = strip_start(text, run) {
            return Some(rest);
        }
        text = text.strip_prefix(|_| true)?;
    }
}
