//! Judges whether the lines that an input shares with another source make it a piece, an edited copy or a
//! concatenation of that, or whether they are a banner or chance.

use super::ends::{END_LINES, Ends};
use super::watch::Sighting;
use crate::Error;

/// So many lines in the same order are no chance, however short they are.
pub(super) const SURE_LINES: usize = 12;
/// Nor are neighbouring lines of so many bytes.
const SURE_BYTES: usize = 64;
/// How many lines in a row may have been changed, added or removed within a repeat.
const MAX_GAP: usize = 4;

/// A source to look for.
pub(super) struct Sought<'a> {
    pub name: &'a str,
    pub ends: Ends,
    /// How many lines it has, or `u64::MAX` if that is not known yet.
    pub lines: u64,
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
    /// Whether that is enough to refuse the input. If not, it is loaded with a warning.
    pub is_sure: bool,
    /// Whether the input has no other lines.
    pub is_all: bool,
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
                let (first, last) = (run[0].line, run[run.len() - 1].line);
                let is_all = run.len() as u64 == sighting.telling_lines;
                let judged = self.judge(run, &sought[source], sighting);
                overlaps.extend(judged.map(|is_sure| Overlap { source, first, last, is_sure, is_all }));
            }
        }
        overlaps.sort_by_key(|overlap| overlap.first);
        overlaps
    }

    /// Whether the run is a repeat for sure, or `None` if there is no reason to think so.
    fn judge(&self, run: &[Shared], source: &Sought<'_>, sighting: &Sighting) -> Option<bool> {
        let (first, last, count, known) = (run[0], run[run.len() - 1], run.len(), source.ends.0.len());
        let is_long = run.iter().map(|line| line.bytes).sum::<usize>() >= SURE_BYTES;
        let (is_many, is_all) = (count >= SURE_LINES, count as u64 == sighting.telling_lines);
        let is_much = is_many || count > 1 && is_long;
        let opens_alike = (first.line, first.index) == (0, 0);
        if source.is_input {
            let is_sure = is_many && last.line + 1 == sighting.lines || count as u64 == source.lines;
            return (is_much && (is_sure || count == known) && !self.has_grown && !opens_alike).then_some(is_sure);
        }
        let is_namesake = self.name == source.name;
        // A program writes its banner whenever it starts, and its footer whenever it stops.
        let is_banner = last.index < END_LINES && last.index + 1 < known;
        let is_footer = first.index > END_LINES && (first.line > 0 || self.has_grown);
        let is_most_of_source = 2 * count > known || 2 * count == known && is_namesake;
        let is_repeat = if self.has_grown {
            is_many && !is_banner || count == known && (is_all || is_much)
        } else if is_banner {
            let is_head = is_all || opens_alike && count == END_LINES && self.is_short;
            let may_be_edited = is_namesake && is_most_of_source && count <= last.index;
            return (is_head || may_be_edited).then_some(is_head && is_much);
        } else {
            let is_tail = first.line == 0 && last.index + 1 == known;
            is_all
                || is_many
                || is_most_of_source && (is_long || 2 * count as u64 >= sighting.telling_lines)
                || is_tail && (is_long || count > 1)
        };
        is_repeat.then_some(is_much && !is_footer)
    }

    fn finding(&self, shown: &str, overlap: &Overlap, source: &Sought<'_>) -> String {
        let (first, last) = (self.lines_before + overlap.first + 1, self.lines_before + overlap.last + 1);
        let lines = if first == last { "this line repeats".into() } else { format!("lines {first} to {last} repeat") };
        let cause = if source.is_input { "is an input too" } else { "was loaded before" };
        format!("{shown}:{first}: {lines} {}, which {cause}", source.name)
    }

    pub fn warning(&self, shown: &str, overlap: &Overlap, source: &Sought<'_>) -> String {
        let finding = self.finding(shown, overlap, source);
        format!("{finding}; that may be chance, so all is loaded, as --repeats load does without this warning")
    }

    pub fn refusal(&self, shown: &str, overlap: &Overlap, source: &Sought<'_>, may_skip: bool) -> Error {
        let remedy = if source.is_input {
            "leave out one of the two"
        } else if self.name == source.name && !self.has_grown && !self.name.starts_with('<') {
            "if the file was edited, replace its rows with --overwrite --force"
        } else {
            "if it is a piece, an edited copy or a concatenation, give only what is new"
        };
        let skip = if may_skip && !source.is_input {
            "\nhelp: if it starts with loaded lines, as a tail does, --repeats skip loads only those after them"
        } else {
            ""
        };
        Error::invalid(format!(
            "{}, so nothing was written\n\
             help: {remedy}{skip}\n\
             help: if these are other events with the same text, --repeats load loads them",
            self.finding(shown, overlap, source)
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
