//! Decides where a block ends, so that no record is cut in two, and takes off marks, headers and footers.
//!
//! It does no I/O, and looks at a text only from a place where a record starts.

use std::io::{self, Read};
use std::ops::Range;
use std::time::SystemTime;

use jiff::civil::Date;

use crate::lines::UTF8_MARK;
use crate::parse::records::{self, Context, StartsRecord};
use crate::parse::{Block, Plan, csv};
use crate::{Charset, Counts, Csv, Layout, LogFormat, lines};

/// The longest line, or CSV record, that can be read.
pub const MAX_LINE_BYTES: usize = 100 << 20;

/// Short lines for many columns make batches far larger than their text. Past this many columns, rows are counted.
const WIDE: usize = 48;
const MAX_CELLS: usize = 2 << 20;
/// A block of a wide table is up to this many times as long, so that each column gets enough rows at a time.
const WIDEST_BLOCKS: usize = 4;

#[derive(Clone)]
pub(super) struct Framer {
    pub block_bytes: usize,
    pub charset: Charset,
    pub whole_lines_only: bool,
    at_start: bool,
    headers_left: u64,
    footers: usize,
    max_records: usize,
    csv: Option<Csv>,
    starts_record: Option<StartsRecord>,
    has_directives: bool,
    until: Option<Date>,
    context: Context,
}

/// The part of a text that makes the next block.
pub(super) struct Frame {
    body: Range<usize>,
    /// With the mark, headers and footers.
    pub used: usize,
    /// Whether the input has nothing more to give.
    pub last: bool,
    pub counts: Counts,
    lines_before: u64,
    charset: Charset,
    too_long: bool,
    context: Context,
}

impl Frame {
    /// The block for `buffer`, which starts with the text that was framed.
    pub fn into_block(self, mut buffer: Vec<u8>) -> Block {
        let Self { body, counts, lines_before, charset, too_long, context, .. } = self;
        let length = body.len();
        if body.start > 0 {
            buffer.copy_within(body, 0);
        }
        Block { buffer, length, charset, counts, lines_before, too_long, context }
    }
}

impl Framer {
    pub fn new(plan: &Plan, block_bytes: usize) -> Self {
        let log = if let Layout::Log(log) = plan.format.layout { Some(log) } else { None };
        let mut framer = Self {
            block_bytes: block_bytes
                .saturating_mul((plan.leaves / WIDE).clamp(1, WIDEST_BLOCKS))
                .clamp(1, MAX_LINE_BYTES),
            charset: plan.format.charset,
            whole_lines_only: false,
            at_start: true,
            headers_left: plan.format.header_lines,
            footers: usize::try_from(plan.format.footer_lines).unwrap_or(usize::MAX),
            max_records: if plan.leaves > WIDE { (MAX_CELLS / plan.leaves).max(1) } else { usize::MAX },
            csv: if let Layout::Csv(csv) = plan.format.layout { Some(csv) } else { None },
            starts_record: log.and_then(records::starts_record),
            has_directives: log == Some(LogFormat::W3c),
            until: plan.format.times.until,
            context: Context::default(),
        };
        framer.written_at(SystemTime::now());
        framer
    }

    /// Notes when the input was last changed. The day after that is late enough for a clock in any zone.
    pub fn written_at(&mut self, time: SystemTime) {
        let day = jiff::Timestamp::try_from(time).ok().map(|time| jiff::tz::Offset::UTC.to_datetime(time).date());
        self.context.until = self.until.or(day.and_then(|day| day.tomorrow().ok())).unwrap_or_default();
    }

    /// Looks through the text that an earlier scan has read, if later lines depend on it.
    pub fn recall(&mut self, earlier: impl Read) -> io::Result<()> {
        if self.has_directives { self.context.pass_all(earlier) } else { Ok(()) }
    }

    /// Carries on after `lines` that an earlier scan has read.
    pub fn resume(&mut self, lines: u64) {
        self.at_start = false;
        self.headers_left = self.headers_left.saturating_sub(lines);
    }

    /// How much to offer after `length` bytes held no complete record.
    pub fn grown(&self, length: usize) -> usize {
        (2 * length).min(MAX_LINE_BYTES + 2)
    }

    pub fn is_past_headers(&self) -> bool {
        !self.at_start && self.headers_left == 0
    }

    /// Whether any line end will do as the end of the next block, unseen.
    pub fn cuts_anywhere(&self) -> bool {
        self.is_past_headers()
            && !self.counts_records()
            && self.csv.is_none()
            && self.starts_record.is_none()
            && !self.has_directives
    }

    /// The frame of `length` bytes that are whole records.
    pub fn plain_frame(&self, length: usize) -> Frame {
        let counts = Counts { bytes: length as u64, ..Counts::default() };
        let (charset, context) = (self.charset, self.context.clone());
        Frame { body: 0..length, used: length, last: false, counts, lines_before: 0, charset, too_long: false, context }
    }

    /// The next block in `text`, or `None` if more text is needed, which is never so `at_end`.
    pub fn frame(&mut self, text: &[u8], at_end: bool) -> Option<Frame> {
        let marked = self.at_start && text.starts_with(UTF8_MARK);
        if marked {
            self.charset = Charset::default();
        }
        let start = if marked { UTF8_MARK.len() } else { 0 };
        let closed = at_end && !self.whole_lines_only;
        let end = if closed { text.len() } else { lines::complete(text).max(start) };
        // A logger writes a record in one piece, so the last one is whole unless it stops within a line.
        let is_whole =
            |starts: StartsRecord| at_end && self.footers == 0 && (end == text.len() || starts(&text[end..]));
        let parts = self.divide_encoded(&text[start..end], closed || self.starts_record.is_some_and(is_whole));
        let [headers_end, body_end, used] = parts.ends.map(|end| start + end);
        if used == start && !at_end {
            return (text.len() > MAX_LINE_BYTES + 1).then(|| Frame {
                last: true,
                too_long: true,
                ..self.plain_frame(0)
            });
        }
        (self.at_start, self.headers_left) = (false, self.headers_left - parts.headers);
        let count = |range: Range<usize>| lines::ranges(&text[range]).count() as u64;
        let lines_before = count(start..headers_end);
        let skipped = lines_before + count(body_end..used);
        let last = at_end && !parts.full;
        let unread = if last { (text.len() - used) as u64 } else { 0 };
        let counts = Counts { lines: skipped, headers: skipped, bytes: used as u64, unread, ..Counts::default() };
        let frame = Frame { body: headers_end..body_end, last, counts, lines_before, ..self.plain_frame(used) };
        if self.has_directives {
            self.context.pass(&text[headers_end..body_end]);
        }
        Some(frame)
    }

    fn counts_records(&self) -> bool {
        self.footers > 0 || self.max_records < usize::MAX
    }

    /// In GBK and its like, the second byte of a character can look like a separator or an escape. And a
    /// byte order mark would hide that a quote opens a field.
    fn divide_encoded(&self, text: &[u8], closed: bool) -> Parts {
        let decoded = match self.csv {
            Some(_) if self.charset.is_utf8() => lines::without_marks(text),
            Some(_) => Some(self.charset.decode(text).0.into_owned().into_bytes()),
            None => None,
        };
        let Some(decoded) = decoded else { return self.divide(text, closed) };
        let parts = self.divide(&decoded, closed);
        let ends = parts.ends.map(|end| {
            let count = lines::ranges(&decoded[..end]).count();
            let next = lines::ranges(text).nth(count).filter(|_| end < decoded.len());
            next.map_or(text.len(), |line| line.start)
        });
        Parts { ends, ..parts }
    }

    /// Divides whole lines. `closed` says that none will follow.
    fn divide(&self, text: &[u8], closed: bool) -> Parts {
        let quotes = self.csv.and_then(|csv| csv::Quotes::if_simple(text, csv));
        let quotes = quotes.filter(|quotes| !closed || quotes.complete == text.len());
        let records_are_lines =
            quotes.as_ref().is_some_and(|quotes| !quotes.has_breaks() && quotes.complete == text.len());
        let mut quoting = self.csv.filter(|_| !records_are_lines).map(csv::Records::new);
        // Where the last whole record ends, if that is known without going through the records.
        let whole = if self.csv.is_some() { quotes.map(|quotes| quotes.complete) } else { Some(text.len()) };
        let whole = whole.filter(|_| self.starts_record.is_none() && !self.counts_records());
        let mut record_end = |start: usize| match &mut quoting {
            _ if start == text.len() => None,
            Some(records) => records.end_of(text, start, closed),
            None => Some(lines::after_end(text, lines::end_of_line(text, start))),
        };
        let (mut headers, mut start) = (0, 0);
        while headers < self.headers_left {
            let Some(end) = record_end(start) else { return Parts { ends: [start; 3], headers, full: false } };
            (headers, start) = (headers + 1, end);
        }
        let mut record_end = |start: usize| match self.starts_record {
            Some(starts) if start < text.len() => records::end_of(text, start, starts, closed),
            _ => record_end(start),
        };
        if let Some(whole) = whole {
            return Parts { ends: [start, whole, whole], headers, full: false };
        }
        let most = self.max_records.saturating_add(self.footers);
        let starts: Vec<_> =
            std::iter::successors(Some(start), |&at| record_end(at)).take(most.saturating_add(1)).collect();
        let (records, body_end) = (starts.len() - 1, starts[(starts.len() - 1).saturating_sub(self.footers)]);
        let full = records == most && starts[records] < text.len();
        Parts { ends: [start, body_end, if closed && !full { text.len() } else { body_end }], headers, full }
    }
}

struct Parts {
    /// Of the headers, the body and the footers.
    ends: [usize; 3],
    /// How many header records there are.
    headers: u64,
    /// Whether the body stops because it has enough rows.
    full: bool,
}
