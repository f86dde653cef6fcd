//! Hive's names for partition folders.

use std::fmt::Write;

/// What a folder's name holds in place of a NULL or empty partition value.
pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The longest name of a folder on the common file systems, in bytes.
pub(crate) const MAX_NAME_BYTES: usize = 255;

/// Joins `key=value` for each column with slashes. A value never adds a level or climbs one.
pub(crate) fn partition_name<'a>(keys: impl IntoIterator<Item = &'a str>, values: &[Option<String>]) -> String {
    let mut name = String::new();
    for (key, value) in keys.into_iter().zip(values) {
        if !name.is_empty() {
            name.push('/');
        }
        escape(key, &mut name);
        name.push('=');
        escape(value.as_deref().filter(|value| !value.is_empty()).unwrap_or(NULL_PARTITION), &mut name);
    }
    name
}

/// Splits a folder's name into its key, in lower case, and its value.
pub fn parse_folder_name(name: &str) -> Option<(String, Option<String>)> {
    let (key, value) = name.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty())?;
    Some((unescape(key).to_lowercase(), (value != NULL_PARTITION).then(|| unescape(value))))
}

/// Appends `text` with the characters that Hive's `FileUtils.escapePathName` escapes as `%XX`.
pub(crate) fn escape(text: &str, out: &mut String) {
    for c in text.chars() {
        if c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c) {
            // Writing to a String cannot fail.
            let _ = write!(out, "%{:02X}", u32::from(c));
        } else {
            out.push(c);
        }
    }
}

fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => out.extend([char::from(code)].into_iter().chain(piece[2..].chars())),
            None => out.extend(['%'].into_iter().chain(piece.chars())),
        }
    }
    out
}
