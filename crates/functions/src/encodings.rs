//! Turns bytes into text and back.

use std::borrow::Cow;
use std::fmt::Write;

use arrow::array::AsArray;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use skep_text::Charset;
use skep_types::{HiveType, parse};

use crate::function::Builtin;
use crate::kernel::{Binary, Inputs, Pieces, Text};
use crate::{Call, Error, Result, Scalar};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("hex", "hex(integer_or_bytes)", "The value in hexadecimal.", hex),
    Builtin::scalar("unhex", "unhex(text)", "The bytes that hexadecimal digits stand for.", unhex),
    Builtin::scalar("base64", "base64(bytes)", "The bytes in Base64.", |call| {
        bytes_to_text(call, |bytes, out| STANDARD.encode_string(bytes, out))
    }),
    Builtin::scalar("unbase64", "unbase64(text)", "The bytes that Base64, plain or URL-safe, stands for.", unbase64),
    Builtin::scalar("encode", "encode(text, charset)", "The text's bytes in a character set.", encode),
    Builtin::scalar("decode", "decode(bytes, charset)", "The text that bytes spell in a character set.", decode),
];

pub(crate) const LOWER_HEX: &[u8; 16] = b"0123456789abcdef";
pub(crate) const UPPER_HEX: &[u8; 16] = b"0123456789ABCDEF";

pub(crate) fn push_hex(bytes: &[u8], digits: &[u8; 16], out: &mut String) {
    for chunk in bytes.chunks(32) {
        let mut text = [[0; 2]; 32];
        for (pair, byte) in text.iter_mut().zip(chunk) {
            *pair = [digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]];
        }
        out.push_str(str::from_utf8(text[..chunk.len()].as_flattened()).unwrap_or_default());
    }
}

/// The byte that one or two hexadecimal digits stand for.
pub(crate) fn hex_byte(digits: &[u8]) -> Option<u8> {
    digits.iter().try_fold(0, |byte, &digit| Some(byte * 16 + char::from(digit).to_digit(16)?))?.try_into().ok()
}

/// A function of the bytes of a BINARY, or of any other value's text.
pub(crate) fn bytes_to_text(call: &Call, write: fn(&[u8], &mut String)) -> Result<Scalar> {
    let scalar = match call.ty(0) {
        HiveType::Binary => call.map_text::<Binary>(move |bytes, out| {
            write(bytes, out);
            Some(out)
        }),
        _ => call.map_text::<Text>(move |text, out| {
            write(text.as_bytes(), out);
            Some(out)
        }),
    };
    Ok(scalar?.memoized())
}

fn hex(call: &Call) -> Result<Scalar> {
    match call.ty(0) {
        HiveType::Binary => bytes_to_text(call, |bytes, out| push_hex(bytes, UPPER_HEX, out)),
        ty if ty.is_integer() => {
            call.map_text::<i64>(|value, out| write!(out, "{value:X}").ok().map(|()| out.as_str()))
        }
        _ => Ok(Scalar::of_column(Text::parameters(call)?.remove(0), HiveType::String, |texts| {
            Pieces::new(texts.as_string_view()).in_hex()
        })),
    }
}

fn unhex(call: &Call) -> Result<Scalar> {
    call.try_map_binary::<Text>(|text, out| {
        // An odd digit out is the first.
        let all = text.as_bytes().rchunks(2).rev().try_for_each(|digits| hex_byte(digits).map(|byte| out.push(byte)));
        Ok(all.map(|()| out.as_slice()))
    })
}

fn unbase64(call: &Call) -> Result<Scalar> {
    call.try_map_binary::<Text>(|text, out| {
        parse::lenient_base64(text.as_bytes(), out);
        Ok(Some(out))
    })
}

/// A character set under its name in Java.
#[derive(Clone, Copy)]
pub(crate) enum JavaCharset {
    Ascii,
    /// Big-endian unless a mark says otherwise, and written with one.
    Utf16,
    Other(Charset),
}

impl JavaCharset {
    pub(crate) fn named(name: &str) -> Result<Self> {
        match name {
            _ if name.eq_ignore_ascii_case("UTF-8") => Ok(Self::Other(Charset::default())),
            _ if name.eq_ignore_ascii_case("UTF-16") => Ok(Self::Utf16),
            _ if name.eq_ignore_ascii_case("US-ASCII") || name.eq_ignore_ascii_case("ASCII") => Ok(Self::Ascii),
            _ => Charset::named(name).map(Self::Other).map_err(|error| Error::Value(error.to_string())),
        }
    }

    /// Appends the bytes of `text`, or gives the first character that the set lacks.
    pub(crate) fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        match self {
            Self::Ascii => text.chars().find(|c| !c.is_ascii()).map_or(Ok(()), Err).map(|()| out.extend(text.bytes())),
            Self::Utf16 => {
                let mark = (!text.is_empty()).then_some(0xfeff);
                out.extend(mark.into_iter().chain(text.encode_utf16()).flat_map(u16::to_be_bytes));
                Ok(())
            }
            Self::Other(charset) => charset.encode(text, out),
        }
    }

    /// The text, with U+FFFD for what is invalid, and whether anything was.
    pub(crate) fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        match self {
            Self::Ascii => {
                let chars = bytes.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { '\u{fffd}' });
                (chars.collect(), !bytes.is_ascii())
            }
            Self::Utf16 => {
                let (text, _, invalid) = encoding_rs::UTF_16BE.decode(bytes);
                (text, invalid)
            }
            Self::Other(charset) => charset.decode(bytes),
        }
    }
}

fn encode(call: &Call) -> Result<Scalar> {
    call.constant_text(1).map(JavaCharset::named).transpose()?;
    call.try_map_binary::<(Text, Text)>(|(text, charset), out| match JavaCharset::named(charset)?.encode(text, out) {
        Ok(()) => Ok(Some(out)),
        Err(c) => {
            Err(Error::Value(format!("encode: {charset} has no character `{c}`; use a set that has, such as UTF-8")))
        }
    })
}

fn decode(call: &Call) -> Result<Scalar> {
    call.constant_text(1).map(JavaCharset::named).transpose()?;
    call.try_map_text::<(Binary, Text)>(|(bytes, charset), out| {
        let (text, invalid) = JavaCharset::named(charset)?.decode(bytes);
        if invalid {
            push_hex(&bytes[..bytes.len().min(32)], UPPER_HEX, out);
            return Err(Error::Value(format!(
                "decode: the bytes that begin {out} are not {charset}; name their charset"
            )));
        }
        out.push_str(&text);
        Ok(Some(out))
    })
}
