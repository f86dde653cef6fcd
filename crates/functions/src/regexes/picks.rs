//! One item of what `split` or `str_to_map` would give, without the rest of the collection.

use skep_types::HiveType;

use super::pattern::Pattern;
use crate::kernel::tile::{WIDTH, before, each, every, first, from, last, update};
use crate::kernel::{Cuts, Inputs, Piece, TextBuilder};
use crate::{Result, Scalar};

/// `split(text, regex)[index]`, as a call that reads only its first argument, the text.
pub fn split_item(regex: &str, index: usize) -> Option<Scalar> {
    let pattern = Pattern::new(regex).ok()?;
    let literal = pattern.literal().filter(|literal| literal.len().max(index) < WIDTH).map(<[u8]>::to_vec);
    let plain = part_of_each(move |text| {
        let (mut count, mut item) = (0, None);
        pattern.split(text, index.saturating_add(1), |piece| {
            item = if count == index { Some(piece) } else { item };
            count += 1;
        })?;
        Ok(item.map(Piece::as_str))
    });
    let Some(literal) = literal else { return Some(plain) };
    Some(plain.tiled(move |tiles| {
        Ok(tiles.part(|tile| {
            let (delimiters, len) = (&*tile.whole_starts_of(&literal), literal.len());
            let mut starts = every(1);
            (0..index).for_each(|_| update(&mut starts, move |row, at| first(delimiters[row] & from(at)) << len));
            Cuts { ends: each(|row| first((delimiters[row] | tile.ends[row]) & from(starts[row]))), starts }
        }))
    }))
}

/// `str_to_map(text, between, within)[key]`, as a call that reads only its first argument, the text.
///
/// `None` unless the delimiters are two single bytes that the key lacks.
pub fn str_to_map_value(between: &str, within: &str, key: &str) -> Option<Scalar> {
    let (pairs, halves) = (Pattern::new(between).ok()?, Pattern::new(within).ok()?);
    let (&[between], &[within]) = (pairs.literal()?, halves.literal()?) else { return None };
    if !(1..WIDTH).contains(&key.len()) || between == within || key.contains([between, within].map(char::from)) {
        return None;
    }
    let (key, bytes) = (key.to_owned(), key.as_bytes().to_vec());
    let plain = part_of_each(move |text| {
        let mut value = None;
        pairs.split(text, usize::MAX, |pair| match pair.as_str().strip_prefix(key.as_str()) {
            Some("") => value = None,
            Some(rest) => value = rest.strip_prefix(char::from(within)).or(value),
            None => {}
        })?;
        Ok(value)
    });
    Some(plain.tiled(move |tiles| {
        Ok(tiles.part(|tile| {
            let [stops, signs, keys] = [&[between][..], &[within], &bytes].map(|text| tile.starts_of(text));
            let (stops, signs, keys, ends, len) = (&*stops, &*signs, &*keys, &tile.ends, bytes.len());
            let starts = each(move |row| {
                let (stops, signs) = (stops[row] & before(ends[row]), signs[row] & before(ends[row]));
                let after_keys = (keys[row] & (stops << 1 | 1)) << len & (signs | stops | ends[row]);
                (last(after_keys) & signs) << 1
            });
            Cuts { ends: each(|row| first((stops[row] | ends[row]) & from(starts[row]))), starts }
        }))
    }))
}

fn part_of_each(part: impl Fn(Piece) -> Result<Option<&str>> + Send + Sync + 'static) -> Scalar {
    Scalar::new(vec![HiveType::String], HiveType::String, move |arguments, rows| {
        let (texts, mut parts) = (Piece::columns(arguments)?, TextBuilder::sharing(&arguments[0], rows));
        for row in 0..rows {
            parts.push_from(row, Piece::row(&texts, row).map_or(Ok(None), &part)?);
        }
        parts.finish()
    })
}
