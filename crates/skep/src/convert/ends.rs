//! The first and last lines of a source, by which a piece or an edited copy of it is known.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

/// How many lines are kept of each end.
pub(super) const END_LINES: usize = 16;
/// How many of a fingerprint's bits are its [`glance`].
pub(super) const GLANCE_BITS: u32 = 20;

/// The fingerprints of the lines at both ends, in order. Of a short source, that is all of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(super) struct Ends(pub Vec<u64>);

impl Ends {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The ends of a source that has grown by `more`.
    pub fn then(&self, more: &Self) -> Self {
        let mut lines = [self.0.as_slice(), &more.0].concat();
        drop_middle(&mut lines);
        Self(lines)
    }
}

pub(super) fn drop_middle<T>(lines: &mut Vec<T>) {
    if lines.len() > 2 * END_LINES {
        lines.drain(END_LINES..lines.len() - END_LINES);
    }
}

impl From<Ends> for String {
    fn from(Ends(lines): Ends) -> Self {
        STANDARD_NO_PAD.encode(lines.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>())
    }
}

impl TryFrom<String> for Ends {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(STANDARD_NO_PAD.decode(text)?.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()))
    }
}

/// The top bits of a line's fingerprint. They cost the same for any length, and rule out most lines.
#[inline]
pub(super) fn glance(line: &[u8]) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let word = |bytes: Option<&[u8; 8]>| bytes.copied().map_or(0, u64::from_le_bytes);
    let words = match line.len() {
        ..8 => [line.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0, 0],
        length => [word(line.first_chunk()), word(line[length / 2 - 4..].first_chunk()), word(line.last_chunk())],
    };
    let mixed = words.into_iter().fold(line.len() as u64, |sum, word| (sum.rotate_left(29) ^ word).wrapping_mul(ODD));
    mixed >> (64 - GLANCE_BITS)
}

pub(super) fn fingerprint(line: &[u8]) -> u64 {
    glance(line) << (64 - GLANCE_BITS) | XxHash3_64::oneshot(line) >> GLANCE_BITS
}

/// The lines of a text, without their ends and byte order marks. From the back, a CRLF also gives an empty one.
pub(super) struct Lines<'a>(pub &'a [u8]);

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let text = Some(self.0).filter(|text| !text.is_empty())?;
        let (line, rest) = text.split_at(memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
        self.0 = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
        Some(unmarked(line))
    }
}

impl DoubleEndedIterator for Lines<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let text = Some(self.0).filter(|text| !text.is_empty())?;
        let end = memchr::memrchr2(b'\n', b'\r', text);
        self.0 = &text[..end.unwrap_or(0)];
        Some(unmarked(&text[end.map_or(0, |end| end + 1)..]))
    }
}

#[inline]
fn unmarked(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}
