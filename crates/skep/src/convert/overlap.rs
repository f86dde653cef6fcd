//! Judges whether the lines that an input shares with another source make it a piece, an edited copy or a
//! concatenation of that, or whether they are a banner or chance.

use super::ends::{END_LINES, Ends};
use super::watch::Sighting;
use crate::Error;

/// So many lines in the same order are no chance, however short they are.
const SURE_LINES: usize = 12;
/// Nor are neighbouring lines of so many bytes.
const SURE_BYTES: usize = 64;
/// How many lines in a row may have been changed, added or removed within a repeat.
const MAX_GAP: usize = 4;

/// A source to look for.
pub(super) struct Sought<'a> {
    pub name: &'a str,
    pub ends: Ends,
    /// Whether it is another input of this run, of which only the first lines are known.
    pub is_input: bool,
}

/// The new part of an input.
pub(super) struct Suspect<'a> {
    pub name: &'a str,
    /// The lines above that part.
    pub lines_before: u64,
    /// Whether that part follows lines that are loaded.
    pub has_grown: bool,
    /// Whether it is too short for its probe to have shown that it goes on differently from a source.
    pub is_short: bool,
}

/// Lines of an input, counted from 0 in its new part, that another source has too.
pub(super) struct Overlap {
    pub source: usize,
    pub first: u64,
    pub last: u64,
    /// Whether `first` is the source's first line, so that the lines above are not from it.
    pub has_start: bool,
    /// Whether `last` is its last.
    pub has_end: bool,
}

#[derive(Clone, Copy)]
struct Shared {
    /// Its place in the source's ends.
    index: usize,
    line: u64,
    bytes: usize,
}

impl Suspect<'_> {
    /// In the order of their lines.
    pub fn overlaps(&self, sighting: &Sighting, sought: &[Sought<'_>]) -> Vec<Overlap> {
        let mut overlaps = Vec::new();
        for &source in &sighting.sources {
            let ends = &sought[source].ends.0;
            let shared = |(index, line)| sighting.found.get(line).map(|&(line, bytes)| Shared { index, line, bytes });
            let shared: Vec<_> = ends.iter().enumerate().filter_map(shared).collect();
            for run in shared.chunk_by(|one, next| follows(one, next, ends.len())) {
                let (first, last) = (run[0], run[run.len() - 1]);
                overlaps.extend(self.is_repeat(run, &sought[source], sighting.telling_lines).then_some(Overlap {
                    source,
                    first: first.line,
                    last: last.line,
                    has_start: first.index == 0,
                    // The very last may have been half written.
                    has_end: last.index + 2 >= ends.len(),
                }));
            }
        }
        overlaps.sort_by_key(|overlap| overlap.first);
        overlaps
    }

    fn is_repeat(&self, run: &[Shared], source: &Sought<'_>, lines: u64) -> bool {
        let (first, last, count, known) = (run[0], run[run.len() - 1], run.len(), source.ends.0.len());
        let is_long = run.iter().map(|line| line.bytes).sum::<usize>() >= SURE_BYTES;
        let is_all = count as u64 == lines;
        if source.is_input {
            let is_sure = count >= SURE_LINES || count == known && count > 1 && is_long;
            return is_sure && !self.has_grown && (first.line > 0 || first.index > 0);
        }
        if self.has_grown {
            // A program that starts again writes its banner again.
            return count >= SURE_LINES && last.index >= END_LINES
                || count == known && (is_all || count > 1 && is_long);
        }
        let only_opens_alike = (first.line, first.index) == (0, 0) && last.index < END_LINES && last.index + 1 < known;
        if only_opens_alike && !(self.name == source.name && count <= last.index) {
            return is_all || count == END_LINES && self.is_short;
        }
        let is_most_of_source = 2 * count > known || 2 * count == known && self.name == source.name;
        let is_tail = first.line == 0 && last.index + 1 == known;
        is_all
            || count >= SURE_LINES
            || is_most_of_source && (is_long || 2 * count as u64 >= lines)
            || is_tail && (is_long || count > 1)
    }

    pub fn refusal(&self, shown: &str, overlap: &Overlap, source: &Sought<'_>, may_skip: bool) -> Error {
        let (first, last) = (self.lines_before + overlap.first + 1, self.lines_before + overlap.last + 1);
        let lines = if first == last { "this line repeats".into() } else { format!("lines {first} to {last} repeat") };
        let (cause, remedy) = if source.is_input {
            ("is an input too", "leave out one of the two")
        } else if self.name == source.name && !self.has_grown {
            ("was loaded before", "if the file was edited, replace its rows with --overwrite --force")
        } else {
            ("was loaded before", "if it is a piece, an edited copy or a concatenation, give only what is new")
        };
        let skip = if may_skip && !source.is_input {
            "\nhelp: if it starts with loaded lines, as a tail does, --repeats skip loads only those after them"
        } else {
            ""
        };
        Error::invalid(format!(
            "{shown}:{first}: {lines} {}, which {cause}, so nothing was written\n\
             help: {remedy}{skip}\n\
             help: if these are other events with the same text, --repeats load loads them",
            source.name
        ))
    }
}

/// Between the two ends of a long source lies any number of lines.
fn follows(one: &Shared, next: &Shared, known: usize) -> bool {
    let spans_middle = known == 2 * END_LINES && one.index < END_LINES && next.index >= END_LINES;
    next.line > one.line
        && next.index - one.index <= MAX_GAP
        && (spans_middle || next.line - one.line <= MAX_GAP as u64)
}

/// How many of its `lines` at the start of an input are loaded, given that it does start with loaded ones.
pub(super) fn loaded_lines(overlaps: &[Overlap], lines: u64, header_lines: u64) -> u64 {
    let (mut loaded, mut is_within) = (0, false);
    for overlap in overlaps {
        if overlap.has_start && !is_within && overlap.first > loaded + header_lines {
            break;
        }
        if overlap.last >= loaded {
            (loaded, is_within) = (overlap.last + 1, !overlap.has_end);
        }
    }
    // It stops before its source does, as a head does.
    if is_within { lines } else { loaded }
}
