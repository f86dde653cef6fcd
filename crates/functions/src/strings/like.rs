//! LIKE, in which a backslash escapes only `%` and `_`.

use crate::kernel::tile::{Masks, Tile, WIDTH, every, first, from, update};
use crate::kernel::{self, Needle, Text};
use crate::{Call, Result, Scalar};

pub(super) fn like(call: &Call) -> Result<Scalar> {
    let Some(source) = call.constant_text(1) else {
        return call.map::<(Text, Text), bool>(|(text, pattern)| Some(Pattern::new(pattern).matches(text)));
    };
    let (plain, pattern) = (one_by_one(call, Pattern::new(source))?, Pattern::new(source));
    if source.len() >= WIDTH {
        return Ok(plain);
    }
    Ok(plain.tiled(move |tiles| Ok(tiles.truths(|tile| pattern.matches_in(tile)))))
}

fn one_by_one(call: &Call, pattern: Pattern) -> Result<Scalar> {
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

    /// Some place for each string that matches. The pattern is shorter than the tile is wide.
    fn matches_in(&self, tile: &mut Tile) -> Masks {
        if self.runs.iter().flatten().any(|piece| matches!(piece, Piece::AnyCharacter)) {
            tile.keep_within(0..=0x7f);
        }
        let mut places = every(1);
        for (index, run) in self.runs.iter().enumerate() {
            if index > 0 {
                update(&mut places, |_, places| from(first(places)));
            }
            for piece in run {
                match piece {
                    Piece::Literal(literal) => {
                        let (starts, len) = (&*tile.starts_of(literal.as_bytes()), literal.len());
                        update(&mut places, move |row, places| (places & starts[row]) << len);
                    }
                    Piece::AnyCharacter => update(&mut places, |_, places| places << 1),
                }
            }
        }
        update(&mut places, |row, places| places & tile.ends[row]);
        places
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
