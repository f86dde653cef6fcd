//! Reads CSV a record at a time, in either dialect. The framer uses it too, so both see the same records.

use std::ops::Range;

use crate::{Csv, lines};

/// After a malformed record, its later lines are read again. This keeps that from taking quadratic time.
pub(super) const MAX_FIELDS_WITH_BREAKS: usize = 100;

/// Why a record cannot be read. Reading goes on with the line after its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    /// The text ended first.
    Open,
    Stray,
}

pub(crate) struct Field {
    /// In [`Records::values`].
    pub range: Range<usize>,
    pub quoted: bool,
}

pub(crate) struct Records {
    csv: Csv,
    /// The values of all the records read, without quotes or escapes.
    pub(crate) values: Vec<u8>,
    /// The fields of the last record.
    pub(crate) fields: Vec<Field>,
}

impl Records {
    pub fn new(csv: Csv) -> Self {
        Self { csv, values: Vec::new(), fields: Vec::new() }
    }

    /// Where the record after that at `start` starts, unless that depends on text to come, as none does if `closed`.
    pub fn end_of(&mut self, text: &[u8], start: usize, closed: bool) -> Option<usize> {
        let mut end = lines::end_of_line(text, start);
        if memchr::memchr(self.csv.quote, &text[start..end]).is_some() {
            self.values.clear();
            match self.read(text, start) {
                Ok(record_end) => end = record_end,
                Err(Problem::Open) if !closed => return None,
                Err(_) => {}
            }
        }
        Some(lines::after_end(text, end))
    }

    /// Reads the record at `start`, and returns where its last line ends. If it is malformed, that is its first line,
    /// and only the fields before the fault are kept, as in Hive.
    pub(crate) fn read_or_salvage(&mut self, text: &[u8], start: usize) -> Result<usize, usize> {
        let before = self.values.len();
        self.read(text, start).map_err(|_| {
            let end = lines::end_of_line(text, start);
            self.values.truncate(before);
            let _ = self.read(&text[..end], start);
            end
        })
    }

    fn read(&mut self, text: &[u8], start: usize) -> Result<usize, Problem> {
        self.fields.clear();
        let (mut at, mut line_end, mut breaks) = (start, lines::end_of_line(text, start), 0);
        if self.csv.escape.is_some() && is_line_end(text.get(at)) {
            return Ok(at);
        }
        loop {
            let first = self.values.len();
            let field = match self.csv.escape {
                None => self.standard_field(text, at),
                Some(escape) => self.open_csv_field(text, at, start, escape),
            };
            let (end, quoted) = field?;
            if end > line_end {
                (line_end, breaks) = (lines::end_of_line(text, end), breaks + 1);
            }
            if breaks > MAX_FIELDS_WITH_BREAKS {
                return Err(Problem::Stray);
            }
            self.fields.push(Field { range: first..self.values.len(), quoted });
            if end == line_end {
                return Ok(end);
            }
            at = end + 1;
        }
    }

    /// RFC 4180, but a quote within a bare field is an ordinary character, and spaces around quotes are ignored.
    /// Returns the field's end, and whether it was quoted.
    fn standard_field(&mut self, text: &[u8], start: usize) -> Result<(usize, bool), Problem> {
        let Csv { separator, quote, .. } = self.csv;
        let after_spaces = |at: usize| {
            at + text[at..].iter().take_while(|&&byte| byte == b' ' && byte != separator && byte != quote).count()
        };
        let mut at = after_spaces(start);
        if text.get(at) != Some(&quote) {
            let end = memchr::memchr3(separator, b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length);
            self.values.extend_from_slice(&text[start..end]);
            return Ok((end, false));
        }
        loop {
            let close = at + 1 + memchr::memchr(quote, &text[at + 1..]).ok_or(Problem::Open)?;
            self.values.extend_from_slice(&text[at + 1..close]);
            at = close + 1;
            if text.get(at) != Some(&quote) {
                break;
            }
            self.values.push(quote);
        }
        let end = after_spaces(at);
        if is_line_end(text.get(end)) || text[end] == separator { Ok((end, true)) } else { Err(Problem::Stray) }
    }

    /// The rules of OpenCSV 2.3, oddities included. A line break is allowed only in a field that quotes enclose.
    fn open_csv_field(
        &mut self,
        text: &[u8],
        start: usize,
        record: usize,
        escape: u8,
    ) -> Result<(usize, bool), Problem> {
        let Csv { separator, quote, .. } = self.csv;
        let (first, mut at) = (self.values.len(), start);
        let (mut in_quotes, mut in_field, mut quoted, mut enclosed, mut broken) = (false, false, false, false, false);
        loop {
            let (byte, next) = (text.get(at).copied(), text.get(at + 1));
            match byte {
                None if in_quotes => return Err(Problem::Open),
                Some(b'\n' | b'\r') if in_quotes && !enclosed => return Err(Problem::Stray),
                None | Some(b'\n' | b'\r') if !in_quotes => return Ok((at, quoted)),
                Some(byte) if byte == separator && !in_quotes => return Ok((at, quoted)),
                Some(byte) if byte == escape || byte == quote => {
                    let escaped = next.filter(|&&next| (in_quotes || in_field) && (next == quote || next == byte));
                    if let Some(&next) = escaped {
                        self.values.push(next);
                        at += 1;
                    } else if byte == quote {
                        let leading = self.values[first..].iter().all(u8::is_ascii_whitespace);
                        let at_edge = is_line_end(next) || next == Some(&separator);
                        if broken && !at_edge {
                            return Err(Problem::Stray);
                        }
                        if !at_edge && is_past_third_character(&text[record..at]) && text[at - 1] != separator {
                            if leading && self.values.len() > first {
                                self.values.truncate(first)
                            } else {
                                self.values.push(quote)
                            }
                        }
                        (in_quotes, enclosed, quoted) =
                            (!in_quotes, !quoted && text[start..at].trim_ascii().is_empty(), true);
                    }
                    in_field ^= byte == quote;
                }
                _ => {
                    broken |= is_line_end(byte.as_ref());
                    self.values.extend(byte);
                    in_field = true;
                }
            }
            at += 1;
        }
    }
}

fn is_line_end(byte: Option<&u8>) -> bool {
    matches!(byte, None | Some(b'\n' | b'\r'))
}

fn is_past_third_character(before: &[u8]) -> bool {
    before.iter().filter(|&&byte| byte & 0xc0 != 0x80).nth(2).is_some()
}
