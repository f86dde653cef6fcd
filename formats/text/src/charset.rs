//! Character sets.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, mem};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Error;

/// The character set of a text file. The default is UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charset(
    /// `None` is ISO-8859-1, which `encoding_rs`, unlike Java, takes for windows-1252.
    Option<&'static Encoding>,
);

impl Default for Charset {
    fn default() -> Self {
        Self(Some(UTF_8))
    }
}

impl Serialize for Charset {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Charset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Charset {
    /// The character set called `name`, such as `UTF-8`, `GBK` or `ISO-8859-1`.
    pub fn named(name: &str) -> Result<Self, Error> {
        let bare: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        if ["iso88591", "latin1"].contains(&bare.to_ascii_lowercase().as_str()) {
            return Ok(Self(None));
        }
        // Lines are found before they are decoded, which an encoding with shift states does not allow.
        Encoding::for_label_no_replacement(name.as_bytes())
            .map(|encoding| Self(Some(encoding)))
            .filter(|charset| charset.0.is_some_and(Encoding::is_ascii_compatible) || charset.utf16().is_some())
            .ok_or_else(|| {
                Error::Format(format!(
                    "unknown encoding `{name}`\nhelp: name one such as UTF-8, UTF-16LE, GBK, GB18030, Big5, \
                     Shift_JIS, EUC-KR, ISO-8859-1 or windows-1252"
                ))
            })
    }

    /// The standard name.
    pub fn name(self) -> &'static str {
        self.0.map_or("ISO-8859-1", Encoding::name)
    }

    /// The character set that `head`, the start of a text, announces with a byte order mark.
    pub(crate) fn from_mark(head: &[u8]) -> Option<Self> {
        Encoding::for_bom(head).map(|(encoding, _)| Self(Some(encoding)))
    }

    pub(crate) fn is_utf8(self) -> bool {
        self.0 == Some(UTF_8)
    }

    /// The encoding, if it is a kind of UTF-16.
    pub(crate) fn utf16(self) -> Option<&'static Encoding> {
        self.0.filter(|&encoding| encoding == UTF_16LE || encoding == UTF_16BE)
    }

    /// The text, with U+FFFD for what is invalid, and whether anything was.
    pub fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        match self.0 {
            Some(encoding) => encoding.decode_without_bom_handling(bytes),
            None => (mem::decode_latin1(bytes), false),
        }
    }

    /// Appends `text` in this character set, or gives the first character that the set lacks.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        match self.0 {
            None => return text.chars().try_for_each(|c| u8::try_from(c).map(|byte| out.push(byte)).or(Err(c))),
            Some(encoding) if encoding == UTF_16LE => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Some(encoding) if encoding == UTF_16BE => out.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
            Some(encoding) => {
                // No encoding takes more than twice the bytes of UTF-8.
                out.reserve(2 * text.len() + 16);
                let (result, _) = encoding.new_encoder().encode_from_utf8_to_vec_without_replacement(text, out, true);
                if let EncoderResult::Unmappable(c) = result {
                    return Err(c);
                }
            }
        }
        Ok(())
    }
}
