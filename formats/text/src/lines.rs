//! Lines, which end with LF, CR or CRLF as they do for Hadoop.

use std::ops::Range;

/// Where the line that holds `at` ends.
pub(crate) fn end_of_line(text: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length)
}

/// Where the next line starts, if one ends at `end`.
#[inline]
pub(crate) fn after_end(text: &[u8], end: usize) -> usize {
    text.len().min(end + 1 + usize::from(text[end..].starts_with(b"\r\n")))
}

/// The length of the lines that are certainly complete. A final CR may be half of a CRLF.
pub(crate) fn complete(text: &[u8]) -> usize {
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1)
}

/// Each line, without its end.
pub(crate) fn ranges(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let line = (start < text.len()).then(|| start..end_of_line(text, start))?;
        start = after_end(text, line.end);
        Some(line)
    })
}

pub(crate) const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();

/// The text without the byte order marks at the start of its lines, which files bring when they are joined.
/// `None` if it has none. It has as many lines, unless a mark was all of an unended last one.
pub(crate) fn without_marks(text: &[u8]) -> Option<Vec<u8>> {
    let (mut kept, mut done) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(text, UTF8_MARK) {
        let before = if at == done { kept.last() } else { text.get(at - 1) };
        let parts_crlf = before == Some(&b'\r') && text.get(at + UTF8_MARK.len()) == Some(&b'\n');
        if matches!(before, None | Some(b'\n' | b'\r')) {
            kept.extend_from_slice(&text[done..at]);
            // The CR and the LF on either side must stay two line ends.
            kept.extend(parts_crlf.then_some(b'\n'));
            done = at + UTF8_MARK.len();
        }
    }
    (done > 0).then(|| [&kept, &text[done..]].concat())
}
