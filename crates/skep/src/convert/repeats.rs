//! Keeps a load from adding lines that the target has from a source which the input does not simply continue.

use std::collections::HashSet;
use std::sync::Arc;

use skep_text::{Input, ReadOptions, TextFormat, TextScan, Watcher};
use skep_types::{Column, HiveType};

use super::content::is_line_end;
use super::ends::{Ends, Lines};
use super::inputs::InputFile;
use super::overlap::{Sought, Suspect};
use super::recognize::Frontier;
use super::seam::loaded_lines;
use super::sources::SourceList;
use super::watch::Watch;
use super::{Convert, Repeats};
use crate::Result;

/// How much of the end of a file that a cluster has read is looked at here.
const TAIL_BYTES: u64 = 256 << 10;

/// What the survey knows of the lines above an input's frontier.
#[derive(Clone, Default)]
pub(super) struct Past {
    pub ends: Ends,
    /// Whether `ends` has the lines below the frontier too, as they were read ahead.
    pub is_whole: bool,
    /// The segment with the ends of the input's own source, which it is free to repeat.
    pub segment: Option<usize>,
    /// Those of the log's earlier generations, whose lines are other events whatever their text.
    pub predecessors: Vec<usize>,
}

impl Past {
    fn may_repeat(&self, segment: usize) -> bool {
        self.segment == Some(segment) || self.predecessors.contains(&segment)
    }
}

/// An input of a pass.
pub(super) struct Start {
    pub name: String,
    pub shown: String,
    pub frontier: Frontier,
    pub past: Past,
    /// Whether it starts with a byte order mark, which overrides the declared encoding.
    pub is_marked: bool,
}

/// The search of one pass. Its first sources are the list's segments, and the others the inputs.
pub(super) struct Search<'a> {
    sought: Vec<Sought<'a>>,
    starts: &'a [Start],
    header_lines: u64,
    repeats: Repeats,
    pub watch: Arc<Watch>,
}

impl<'a> Search<'a> {
    pub fn new(job: &Convert, format: &TextFormat, list: &'a SourceList, starts: &'a [Start]) -> Self {
        let (seeks, header_lines) = (job.repeats != Repeats::Load && !job.force, format.header_lines);
        let mut sought = Vec::new();
        let unended: HashSet<_> = list.segments.iter().filter(|it| it.unended.is_some()).map(|it| it.from).collect();
        // An overwrite has its own check, of the rows that it drops.
        for segment in list.segments.iter().filter(|_| seeks && !job.overwrite) {
            // The ends include a last line that has a segment of its own.
            let lines = segment.lines + u64::from(unended.contains(&segment.to));
            sought.push(Sought { name: &segment.name, ends: segment.ends.clone(), lines, is_input: false });
        }
        let reader = Watch::new(format, 0, std::iter::empty());
        for Start { name, frontier, .. } in starts.iter().filter(|_| seeks && starts.len() > 1) {
            let mut lines = Lines(if frontier.point.bytes == 0 { whole_lines(&frontier.probe) } else { b"" });
            (0..header_lines).map_while(|_| lines.next()).for_each(drop);
            let count = if frontier.is_short { Lines(lines.0).count() as u64 } else { u64::MAX };
            sought.push(Sought { name, ends: reader.opening(lines), lines: count, is_input: true });
        }
        let watch = Watch::new(format, starts.len(), sought.iter().map(|source| &source.ends));
        let watch = Arc::new(watch.keeping_hits(job.repeats == Repeats::Skip));
        Self { sought, starts, header_lines, repeats: job.repeats, watch }
    }

    /// Stands in for the scan where other processes have read the file.
    pub fn show_ends(&self, input: usize, file: &InputFile, watcher: &dyn Watcher) -> Result<()> {
        let frontier = &self.starts[input].frontier;
        let mut opening = Lines(whole_lines(&frontier.probe[frontier.line_end.len()..]));
        (frontier.lines..self.header_lines).map_while(|_| opening.next()).for_each(drop);
        watcher.see(input, 0, opening.0);
        if !file.is_compressed()? {
            let after_opening = frontier.point.bytes + whole_lines(&frontier.probe).len() as u64;
            let from = file.found.len().saturating_sub(TAIL_BYTES).max(after_opening).min(file.found.len());
            let tail = file.read_at(from, usize::try_from(file.found.len() - from).unwrap_or_default())?;
            watcher.see(input, 1, whole_lines(&tail));
        }
        Ok(())
    }

    /// Refuses an input that has repeated another source, and else gives the ends that its own source now has.
    pub fn conclude(&self, input: usize, notes: &mut Vec<String>) -> Result<Ends> {
        let Start { name, shown, past, .. } = &self.starts[input];
        let (suspect, mut sighting) = (self.suspect(input), self.watch.sighting(input));
        sighting.sources.retain(|&index| match &self.sought[index] {
            other if other.is_input => other.name != name,
            _ => !past.may_repeat(index),
        });
        let overlaps = suspect.overlaps(&sighting, &self.sought);
        if let Some(it) = overlaps.iter().find(|overlap| overlap.is_sure) {
            return Err(suspect.refusal(shown, it, &self.sought[it.source], self.repeats != Repeats::Skip));
        }
        notes.extend(overlaps.first().map(|it| suspect.warning(shown, it, &self.sought[it.source])));
        Ok(if past.is_whole { past.ends.clone() } else { past.ends.then(&self.watch.ends(input)) })
    }

    /// Reads the only input ahead of its load. Gives the line up to which it is loaded, if that is past its frontier.
    pub fn read_ahead(&self, input: Input) -> Result<Option<u64>> {
        let (frontier, line) = (&self.starts[0].frontier, vec![Column::new("line", HiveType::Binary)]);
        let format = TextFormat { header_lines: self.header_lines, ..TextFormat::delimited("\x01") };
        let watcher = Some(self.watch.clone() as Arc<dyn Watcher>);
        let options = ReadOptions { projection: Some(Vec::new()), watcher, ..ReadOptions::new(format, line) };
        let input = input.resume(frontier.point.bytes + frontier.line_end.len() as u64, frontier.lines);
        TextScan::new(vec![input], options)?.worker().try_for_each(|batch| batch.map(drop))?;
        let (suspect, mut sighting) = (self.suspect(0), self.watch.sighting(0));
        let Start { shown, past, .. } = &self.starts[0];
        sighting.sources.retain(|&index| !past.may_repeat(index));
        let loaded = if suspect.overlaps(&sighting, &self.sought).iter().any(|overlap| overlap.is_all) {
            sighting.lines
        } else {
            loaded_lines(&sighting, &self.sought)
                .map_err(|it| suspect.refusal(shown, &it, &self.sought[it.source], false))?
        };
        Ok((loaded > 0).then_some(suspect.lines_before + loaded))
    }

    fn suspect(&self, input: usize) -> Suspect<'a> {
        let Start { name, frontier, past, .. } = &self.starts[input];
        Suspect {
            name,
            lines_before: frontier.lines.max(self.header_lines),
            has_grown: (past.segment.is_some() || past.is_whole) && frontier.point.bytes > 0,
            is_short: frontier.is_short,
        }
    }
}

fn whole_lines(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| is_line_end(byte)).map_or(0, |end| end + 1)]
}

pub(super) fn is_marked(head: &[u8]) -> bool {
    matches!(head, [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}
