//! Functions of Java's regular expressions.

mod pattern;
mod picks;
mod replace;
mod replacement;
mod simple;
mod tiled;

use arrow::array::ArrayRef;
use skep_types::HiveType;

use crate::collections::{Lists, map_of};
use crate::function::Builtin;
use crate::kernel::tile::{each, first, update};
use crate::kernel::{BLOCK, Cuts, Inputs, Piece, Text, TextBuilder, Tiles, check_length, columns};
use crate::{Call, Error, Result, Scalar};
use pattern::{Pattern, Patterns};
pub use picks::{split_item, str_to_map_value};
pub(crate) use replace::replacing_text;
use simple::Simple;
use tiled::Matcher;

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("rlike", "text RLIKE regex", "Whether the regex matches anywhere in the text.", rlike)
        .aliases(&["regexp"]),
    Builtin::scalar(
        "regexp_extract",
        "regexp_extract(text, regex[, group])",
        "A group (1) of the first match; empty if nothing matches.",
        regexp_extract,
    ),
    Builtin::scalar(
        "regexp_replace",
        "regexp_replace(text, regex, replacement)",
        "The text with every match replaced; `$1` stands for a group.",
        regexp_replace,
    ),
    Builtin::scalar("split", "split(text, regex)", "An array of the pieces between matches, empty ones too.", split),
    Builtin::scalar(
        "str_to_map",
        "str_to_map(text[, between_pairs[, within_pair]])",
        "A map of the pairs in the text; the delimiters (`,` and `:`) are regexes.",
        str_to_map,
    ),
];

fn rlike(call: &Call) -> Result<Scalar> {
    let patterns = Patterns::new(call.constant_text(1))?;
    let simple = patterns.for_tiles();
    let scalar = call.try_map::<(Piece, Text), bool>(move |(text, regex)| {
        // In Hive the empty regex matches nothing.
        patterns.with(regex, |pattern| Ok(Some(!regex.is_empty() && pattern.on(text).is_match()?)))
    })?;
    let Some(simple) = simple else { return Ok(scalar.memoized()) };
    Ok(scalar.memoized().tiled(move |tiles| {
        let mut matcher = Matcher::new(&simple);
        Ok(tiles.truths(|tile| matcher.starts(tile)))
    }))
}

fn regexp_extract(call: &Call) -> Result<Scalar> {
    let patterns = Patterns::new(call.constant_text(1))?;
    let simple = patterns.for_tiles();
    let scalar = match call.arity(2..=3)? {
        2 => call.build_text::<(Piece, Text)>(move |(text, regex), out| {
            patterns.with(regex, |pattern| extract(pattern, text, 1, out))
        }),
        _ => call.build_text::<(Piece, Text, i32)>(move |(text, regex, group), out| {
            patterns.with(regex, |pattern| extract(pattern, text, group, out))
        }),
    };
    let group = if call.arguments.len() == 2 { Some(1) } else { call.constant_integer(2) };
    Ok(match (simple, group.and_then(|group| usize::try_from(group).ok())) {
        (Some(simple), Some(group)) if group <= simple.groups => {
            scalar?.memoized().tiled(move |tiles| Ok(extract_in_tiles(&simple, group, tiles)))
        }
        _ => scalar?.memoized(),
    })
}

fn extract_in_tiles(pattern: &Simple, group: usize, tiles: &mut Tiles) -> ArrayRef {
    let mut matcher = Matcher::new(pattern);
    tiles.part(|tile| {
        let mut ends = matcher.starts(tile);
        update(&mut ends, |_, starts| first(starts));
        let starts = matcher.follow(&mut ends, group);
        // No match gives the empty string.
        Cuts { starts: each(|row| starts[row].max(1)), ends: each(|row| ends[row].max(1)) }
    })
}

fn extract(pattern: &Pattern, text: Piece, group: i32, out: &mut TextBuilder) -> Result<()> {
    let known = usize::try_from(group).ok().filter(|&group| group <= pattern.regex.group_count());
    let part = match pattern.on(text).group(known.unwrap_or(0))? {
        None => Some(0..0),
        Some(part) if known.is_some() => part,
        Some(_) => {
            return Err(Error::Value(format!(
                "{}; ask for group 0 to get the whole match",
                pattern.lacks_group(group)
            )));
        }
    };
    out.push_from(out.len(), part.map(|part| &text.as_str()[part]));
    Ok(())
}

fn regexp_replace(call: &Call) -> Result<Scalar> {
    let patterns = Patterns::new(call.constant_text(1))?;
    let is_plain = |replacement: &str| !replacement.contains(['$', '\\']);
    let constant = call.constant_text(2).filter(|text| is_plain(text)).map(str::to_owned);
    let plain = constant.as_ref().map(|text| format!("{text}{:BLOCK$}", ""));
    let simple = patterns.for_tiles();
    let scalar = call.build_text::<(Piece, Text, Text)>(move |(text, regex, replacement), out| {
        let replacement = match &plain {
            Some(padded) => Replacement::Plain(Piece::from(padded.as_str()).part(0..replacement.len())),
            None if is_plain(replacement) => Replacement::Plain(replacement.into()),
            None => Replacement::WithGroups(replacement),
        };
        patterns.with(regex, |pattern| replace(pattern, text, replacement, out))
    })?;
    Ok(match simple.zip(constant) {
        Some((simple, text)) => replace::tiled(scalar.memoized(), simple, text),
        None => scalar.memoized(),
    })
}

#[derive(Clone, Copy)]
enum Replacement<'a> {
    Plain(Piece<'a>),
    WithGroups(&'a str),
}

fn replace(pattern: &Pattern, text: Piece, replacement: Replacement, out: &mut TextBuilder) -> Result<()> {
    let (mut groups, mut copied) = (None, None);
    for found in pattern.on(text).matches() {
        let found = found?;
        out.append(text.part(copied.unwrap_or(0)..found.start));
        match replacement {
            Replacement::Plain(replacement) => out.append(replacement),
            Replacement::WithGroups(replacement) => {
                let (text, groups) = (text.as_str(), groups.get_or_insert_with(|| pattern.regex.groups()));
                pattern.regex.captures_at(text, found.start, groups)?;
                let group = |group| groups.get(group).map_or("", |at| &text[at]);
                out.append_with(|out| replacement::expand(replacement, pattern, group, out))?;
            }
        }
        check_length(out.open_len())?;
        copied = Some(found.end);
    }
    match copied {
        Some(copied) => {
            out.append(text.part(copied..text.len()));
            out.end();
        }
        None => out.push_from(out.len(), Some(text.as_str())),
    }
    Ok(())
}

fn split(call: &Call) -> Result<Scalar> {
    let patterns = Patterns::new(call.constant_text(1))?;
    let parameters = <(Piece, Text)>::parameters(call)?;
    Ok(Scalar::new(parameters, HiveType::array(HiveType::String), move |arguments, rows| {
        let columns = <(Piece, Text)>::columns(arguments)?;
        let (mut lists, mut pieces) = (Lists::default(), TextBuilder::sharing(&arguments[0], rows));
        for row in 0..rows {
            let values = <(Piece, Text)>::row(&columns, row);
            if let Some((text, regex)) = values {
                patterns.with(regex, |pattern| {
                    pattern.split(text, usize::MAX, |piece| pieces.push_from(row, Some(piece.as_str())))
                })?;
            }
            lists.end(pieces.len(), values.is_some())?;
        }
        Ok(lists.finish(pieces.finish()?))
    }))
}

fn str_to_map(call: &Call) -> Result<Scalar> {
    let count = call.arity(1..=3)?;
    let patterns =
        |index, default| Patterns::new(if index < count { call.constant_text(index) } else { Some(default) });
    let (between, within) = (patterns(1, ",")?, patterns(2, ":")?);
    let returns = HiveType::map(HiveType::String, HiveType::String);
    Ok(Scalar::new(call.parameters::<Text>()?, returns, move |arguments, rows| {
        let columns = columns::<Piece>(arguments)?;
        let [mut keys, mut values] = [(); 2].map(|()| TextBuilder::sharing(&arguments[0], rows));
        let (mut entries, mut pairs) = (Lists::default(), Vec::new());
        for row in 0..rows {
            let argument = |index: usize| Piece::row(columns.get(index)?, row);
            let [between_pairs, within_pair] =
                [(1, ","), (2, ":")].map(|(index, default)| argument(index).map_or(default, Piece::as_str));
            pairs.clear();
            // NULL gives an empty map, and empty pairs at the end are dropped.
            if let Some(text) = argument(0) {
                between.with(between_pairs, |pattern| pattern.split(text, usize::MAX, |pair| pairs.push(pair)))?;
                while pairs.pop_if(|pair| pair.len() == 0 && text.len() > 0).is_some() {}
            }
            for &pair in &pairs {
                let mut halves = [None; 2];
                let keep = |half| halves[usize::from(halves[0].is_some())] = Some(Piece::as_str(half));
                within.with(within_pair, |pattern| pattern.split(pair, 1, keep))?;
                keys.push_from(row, halves[0]);
                values.push_from(row, halves[1]);
            }
            entries.end(keys.len(), true)?;
        }
        map_of(entries, &keys.finish()?, &values.finish()?)
    }))
}
