//! Text to values, by the rules with which Hive reads a text table. `None` stands for NULL.
//!
//! Each parser tries the form that logs are full of first, and keeps the rest of Hive's grammar out of line.

pub(crate) mod column;
mod number;
mod time;

pub use column::usual_times;
pub use number::{bigint, decimal, double, float, int, is_decimal, plain_digits, smallint, tinyint};
pub use time::{date, date_prefix, interval_day_time, interval_year_month, time_of_day, timestamp, timestamp_prefix};

/// `true` or `false`, in any case.
#[inline]
pub fn boolean(text: &[u8]) -> Option<bool> {
    if text.eq_ignore_ascii_case(b"true") { Some(true) } else { text.eq_ignore_ascii_case(b"false").then_some(false) }
}

/// The first `length` characters of UTF-8 text, as a VARCHAR keeps them.
#[inline]
pub fn varchar(text: &[u8], length: u16) -> &[u8] {
    let length = usize::from(length);
    if text.len() <= length {
        return text;
    }
    let mut starts = text.iter().enumerate().filter(|(_, byte)| **byte & 0xC0 != 0x80);
    starts.nth(length).map_or(text, |(end, _)| &text[..end])
}

/// The first `length` characters of UTF-8 text without the spaces at their end, as a CHAR is held.
#[inline]
pub fn char(text: &[u8], length: u16) -> &[u8] {
    let text = varchar(text, length);
    &text[..text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1)]
}

/// Appends a BINARY field to `out`: decoded if it could be Base64, else as it is.
pub fn binary(text: &[u8], out: &mut Vec<u8>) {
    if !text.iter().all(|&byte| sextet(byte).is_some() || b"= \t\r\n".contains(&byte)) {
        return out.extend_from_slice(text);
    }
    lenient_base64(text, out);
}

/// Decodes Base64 as Hive does, and no strict decoder would: both alphabets mix, other bytes are skipped, and the
/// first `=` ends the value.
pub fn lenient_base64(text: &[u8], out: &mut Vec<u8>) {
    let (mut pending, mut bits) = (0_u32, 0);
    for sextet in text.iter().take_while(|byte| **byte != b'=').filter_map(|byte| sextet(*byte)) {
        pending = pending << 6 | u32::from(sextet);
        bits += 6;
        if bits >= 8 {
            bits -= 8;
            out.push((pending >> bits).to_le_bytes()[0]);
        }
    }
}

fn sextet(byte: u8) -> Option<u8> {
    match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    }
}

/// Drops spaces and control characters from both ends, as Java's `String.trim` does.
#[inline]
pub fn trim(mut text: &[u8]) -> &[u8] {
    while let [0..=b' ', rest @ ..] = text {
        text = rest;
    }
    while let [rest @ .., 0..=b' '] = text {
        text = rest;
    }
    text
}

/// Whether the text begins with a minus, and the text after any sign.
#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// The digits at the start of the text, and what follows them.
#[inline]
pub(crate) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}
