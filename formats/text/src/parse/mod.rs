//! From a block of whole records to a batch.
//!
//! Each layout only finds where the values lie, as [`Span`](crate::span::Span)s; [`crate::columns`] then converts
//! them a column at a time. A faulty line is a row like any other until the end, when the strict policy filters it out.

pub(crate) mod csv;
mod delimited;
mod fields;
mod findings;
mod grid;
mod json;
mod log;
mod plan;
mod prepare;
pub(crate) mod records;
mod regex;

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder, RecordBatch, RecordBatchOptions};
use arrow::buffer::Buffer;
use arrow::compute::filter_record_batch;

pub(crate) use findings::Findings;
pub(crate) use plan::{Plan, depth_of};

use crate::columns::Converter;
use crate::simd::Cuts;
use crate::{Charset, Counts, Fault, Layout, LogFormat, MAX_LINE_BYTES, Result, lines};
use prepare::{Origins, Prepared, prepare};

/// The bytes that follow a block's text, so that a short string can be loaded in one piece.
pub(crate) const PADDING: usize = 16;

/// Whole records of one input.
pub(crate) struct Block {
    /// The text, and then anything.
    pub buffer: Vec<u8>,
    pub length: usize,
    pub charset: Charset,
    /// The bytes, and the lines that are not in the text.
    pub counts: Counts,
    /// The header lines that came just before the text.
    pub lines_before: u64,
    /// Whether a line that is too long comes next.
    pub too_long: bool,
    pub context: records::Context,
}

/// What became of a block's lines, which are counted from 0.
#[derive(Default)]
pub(crate) struct Outcome {
    pub counts: Counts,
    pub rejects: Vec<(Note, Vec<u8>)>,
    /// The first of each kind, and their number.
    pub losses: Vec<(Note, u64)>,
    pub failure: Option<(u64, String)>,
}

pub(crate) struct Note {
    pub line: u64,
    pub fault: Fault,
    pub reason: String,
}

/// One thread's means of parsing, kept from block to block.
pub(crate) struct Parser {
    plan: Arc<Plan>,
    cuts: Cuts,
    objects: Option<json::Object>,
    /// Buffers that recent batches point into, to be used again when those are gone.
    lent: Vec<Buffer>,
}

impl Parser {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self { plan, cuts: Cuts::default(), objects: None, lent: Vec::new() }
    }

    /// A buffer for the next block; if possible one that is still in the cache.
    pub fn spare_buffer(&mut self) -> Vec<u8> {
        let free = self.lent.iter().rposition(|buffer| buffer.strong_count() == 1);
        free.and_then(|index| self.lent.remove(index).into_vec().ok()).unwrap_or_default()
    }

    /// The block's rows, if it has any, and its account.
    pub fn parse(&mut self, block: Block) -> Result<(Option<RecordBatch>, Outcome)> {
        let failed =
            |line: u64, reason: String| Ok((None, Outcome { failure: Some((line, reason)), ..Outcome::default() }));
        if block.too_long {
            return failed(0, too_long(&self.plan.format.layout));
        }
        let raw = self.lend(block.buffer, block.length);
        let mut findings = Findings::new(self.plan.strict);
        let Ok(prepared) = prepare(&self.plan, &raw[..block.length], block.charset) else {
            return failed(block.lines_before, "rewriting makes the lines from here on too long".into());
        };
        let (arrays, origins) = match prepared {
            None => (self.arrays(&raw, block.length, &block.context, &mut findings)?, None),
            Some(Prepared { text, invalid, origins }) => {
                let length = text.len();
                let arrays = self.arrays(&padded(text, length), length, &block.context, &mut findings)?;
                note_invalid(&invalid, block.charset, &mut findings);
                (arrays, origins)
            }
        };
        let batch = if findings.failure.is_none() { self.batch(&arrays, &findings)? } else { None };
        Ok((batch, account(findings, origins, &raw[..block.length], block.counts, block.lines_before)))
    }

    fn lend(&mut self, buffer: Vec<u8>, length: usize) -> Buffer {
        const KEPT: usize = 3;
        const MAX_KEPT_BYTES: usize = 8 << 20;
        let whole = padded(buffer, length);
        if whole.len() <= MAX_KEPT_BYTES {
            self.lent.drain(..self.lent.len().saturating_sub(KEPT - 1));
            self.lent.push(whole.clone());
        }
        // The rows of a small file must not hold on to a large buffer.
        if length < whole.len() / 4 {
            padded(whole[..length].to_vec(), length)
        } else {
            whole.slice_with_length(0, length + PADDING)
        }
    }

    fn arrays(
        &mut self,
        buffer: &Buffer,
        length: usize,
        context: &records::Context,
        findings: &mut Findings,
    ) -> Result<Vec<ArrayRef>> {
        let (plan, cuts) = (&*self.plan, &mut self.cuts);
        let converter = Converter::new(plan, buffer, length, findings);
        match &plan.format.layout {
            Layout::Delimited(options) => delimited::read(converter, options, cuts),
            Layout::Csv(options) => Ok(csv::read(converter, *options, cuts)),
            Layout::Regex(_) => Ok(regex::read(converter, cuts)),
            Layout::Log(format @ (LogFormat::Common | LogFormat::Combined)) => Ok(log::read(converter, *format, cuts)),
            Layout::Log(format) => Ok(records::read(converter, *format, context)),
            Layout::Json(options) => json::read(
                converter,
                options,
                self.objects.get_or_insert_with(|| json::Object::row(plan, options)),
                cuts,
            ),
        }
    }

    fn batch(&self, arrays: &[ArrayRef], findings: &Findings) -> Result<Option<RecordBatch>> {
        let rows = findings.rows();
        if rows == findings.rejects.len() {
            return Ok(None);
        }
        let arrays = self.plan.order.iter().map(|&index| Arc::clone(&arrays[index])).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(Arc::clone(&self.plan.schema), arrays, &options)?;
        if findings.rejects.is_empty() {
            return Ok(Some(batch));
        }
        let mut keep = BooleanBufferBuilder::new(rows);
        keep.append_n(rows, true);
        findings.rejects.keys().for_each(|&row| keep.set_bit(row, false));
        Ok(Some(filter_record_batch(&batch, &BooleanArray::new(keep.finish(), None))?))
    }
}

/// Text of `length` bytes and at least [`PADDING`] more.
fn padded(mut text: Vec<u8>, length: usize) -> Buffer {
    if text.len() < length + PADDING {
        text.reserve_exact(PADDING);
        text.resize(length + PADDING, 0);
    }
    Buffer::from_vec(text)
}

fn too_long(layout: &Layout) -> String {
    let hint = if matches!(layout, Layout::Csv(_)) {
        "look for a quote that is never closed"
    } else {
        "check that the file has line ends"
    };
    format!("the line is longer than the limit of {} MB\nhelp: {hint}", MAX_LINE_BYTES >> 20)
}

fn note_invalid(lines: &[usize], charset: Charset, findings: &mut Findings) {
    for line in lines {
        let Some(row) = findings.row_lines.partition_point(|start| start <= line).checked_sub(1) else { continue };
        // The other faults of the row may only follow from this one.
        findings.rejects.remove(&row);
        findings.note(row, Fault::InvalidText, &|| format!("the line is not valid {}", charset.name()));
    }
}

/// Turns findings about rows into an account of the lines in `raw`.
fn account(findings: Findings, origins: Option<Origins>, raw: &[u8], mut counts: Counts, lines_before: u64) -> Outcome {
    counts.lines += origins.as_ref().map_or(findings.lines, |origins| origins.total) as u64;
    counts.dropped = origins.as_ref().map_or(0, |origins| origins.dropped);
    counts.rejects = findings.rejects.len() as u64;
    counts.rows = findings.rows() as u64 - counts.rejects;
    counts.blanks = findings.blanks;
    counts.headers += findings.directives;
    counts.continued = findings.continued.iter().map(|(_, lines)| lines).sum::<usize>() as u64;

    let origin = |line: usize| origins.as_ref().map_or(line, |origins| origins.lines[line]);
    let line_of = |row: usize| lines_before + origin(findings.row_lines[row]) as u64;
    let raw_lines: Vec<_> = if findings.rejects.is_empty() { Vec::new() } else { lines::ranges(raw).collect() };
    let reject = |(row, (fault, reason)): (usize, (Fault, String))| {
        let first = findings.row_lines[row];
        let continued = findings.continued.binary_search_by_key(&row, |(row, _)| *row);
        let last = first + continued.map_or(0, |at| findings.continued[at].1);
        (
            Note { line: line_of(row), fault, reason },
            raw[raw_lines[origin(first)].start..raw_lines[origin(last)].end].to_vec(),
        )
    };
    Outcome {
        counts,
        rejects: findings.rejects.into_iter().map(reject).collect(),
        losses: (findings.losses.into_iter())
            .map(|(fault, tally)| (Note { line: line_of(tally.first_row), fault, reason: tally.reason }, tally.count))
            .collect(),
        failure: findings.failure.map(|(row, reason)| (line_of(row), reason)),
    }
}
