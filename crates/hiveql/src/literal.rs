//! The values of string and number tokens, and how to write a string or a name back.

use std::fmt::Write;

use crate::ast::Literal;

const MAX_DECIMAL_DIGITS: usize = skep_types::decimal::MAX_PRECISION as usize;

/// `text` as a string literal that Hive and skep both read back unchanged.
pub fn quote_string(text: &str) -> String {
    let mut quoted = String::from("'");
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\'' => quoted.push_str("\\'"),
            '\\' => quoted.push_str("\\\\"),
            '\t' => quoted.push_str("\\t"),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            // Hive's command line would cut the script at a semicolon, and substitute a variable.
            _ if character == ';'
                || character.is_ascii_control()
                || (character, characters.peek()) == ('$', Some(&'{')) =>
            {
                let _ = write!(quoted, "\\{:03o}", u32::from(character));
            }
            _ => quoted.push(character),
        }
    }
    quoted + "'"
}

/// `name` in backquotes.
pub fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// The text of a string literal, given what stands between its quotes.
pub fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        rest = &escape[push_escape(&mut text, escape)..];
    }
    text + rest
}

/// Appends what a backslash before `escape` means, and returns how much of `escape` that took.
fn push_escape(text: &mut String, escape: &str) -> usize {
    if let Some(unit) = utf16_unit(escape) {
        let next = escape[5..].strip_prefix('\\').and_then(utf16_unit);
        let character = char::decode_utf16(std::iter::once(unit).chain(next)).next().and_then(Result::ok);
        let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
        text.push(character);
        return character.len_utf16() * 6 - 1;
    }
    if let [high @ b'0'..=b'1', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] = escape.as_bytes() {
        text.push(char::from((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0')));
        return 3;
    }
    let Some(first) = escape.chars().next() else {
        text.push('\\');
        return 0;
    };
    match first {
        '0' => text.push('\0'),
        'b' => text.push('\x08'),
        'n' => text.push('\n'),
        'r' => text.push('\r'),
        't' => text.push('\t'),
        'Z' => text.push('\x1a'),
        // These keep their backslash, for LIKE.
        '%' | '_' => text.extend(['\\', first]),
        _ => text.push(first),
    }
    first.len_utf8()
}

fn utf16_unit(escape: &str) -> Option<u16> {
    let digits = escape.strip_prefix('u')?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}

/// The value of a number token, or the name of the type that it does not fit.
pub(crate) fn number(token: &str) -> Result<Literal, &'static str> {
    let digits = token.trim_end_matches(|character: char| character.is_ascii_alphabetic());
    let double = || digits.parse().map(Literal::Double).map_err(|_| "DOUBLE");
    match token[digits.len()..].to_ascii_uppercase().as_str() {
        "Y" => digits.parse().map(Literal::TinyInt).map_err(|_| "TINYINT"),
        "S" => digits.parse().map(Literal::SmallInt).map_err(|_| "SMALLINT"),
        "L" => digits.parse().map(Literal::BigInt).map_err(|_| "BIGINT"),
        "BD" => decimal(digits).ok_or("DECIMAL"),
        "D" => double(),
        _ if digits.contains(['e', 'E']) => double(),
        _ => {
            let integer = digits.parse().map(Literal::Int).or_else(|_| digits.parse().map(Literal::BigInt));
            integer.ok().or_else(|| decimal(digits)).map_or_else(double, Ok)
        }
    }
}

/// The narrowest DECIMAL that holds the number, whose fraction is rounded if there are more than 38 digits.
fn decimal(text: &str) -> Option<Literal> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let shift = isize::from(exponent.parse::<i8>().ok()?);
    let padding = "0".repeat(shift.unsigned_abs());
    let padded = format!("{padding}{whole}{fraction}{padding}");
    let (whole, fraction) = padded.split_at((padding.len() + whole.len()).checked_add_signed(shift)?);
    let whole = whole.trim_start_matches('0');
    let (kept, dropped) = fraction.split_at(fraction.len().min(MAX_DECIMAL_DIGITS.checked_sub(whole.len())?));
    let mut unscaled = format!("0{whole}{kept}").parse::<i128>().ok()? + i128::from(dropped >= "5");
    let mut scale = u8::try_from(kept.len()).ok()?;
    while scale > 0 && unscaled % 10 == 0 {
        unscaled /= 10;
        scale -= 1;
    }
    let precision = u8::try_from(unscaled.checked_ilog10().unwrap_or(0) + 1).ok()?.max(scale);
    (usize::from(precision) <= MAX_DECIMAL_DIGITS).then_some(Literal::Decimal { unscaled, precision, scale })
}
