//! Follows an input along the source list, to find how much of it has been loaded.

use std::collections::{BTreeSet, HashMap};
use std::io;

use super::content::{Content, PROBE_BYTES};
use super::kinship::is_rotation;
use super::sources::{Point, Probe, Segment};

/// The source list, arranged for following.
pub(super) struct Chains<'a> {
    segments: &'a [Segment],
    starting: HashMap<Point, Branches>,
    header_lines: u64,
}

/// The segments that start at one point.
#[derive(Default)]
struct Branches {
    probe_lengths: BTreeSet<usize>,
    by_probe: HashMap<Probe, Vec<usize>>,
}

/// Where an input's new lines begin.
#[derive(Clone, Default)]
pub(super) struct Frontier {
    pub point: Point,
    pub lines: u64,
    /// The end of the last loaded line, if that was loaded without it.
    pub line_end: &'static [u8],
    /// The bytes after `point`. There are none if all is loaded.
    pub probe: Vec<u8>,
    /// Whether those are all that is left.
    pub is_short: bool,
}

#[derive(Default)]
pub(super) struct Recognized {
    pub frontier: Frontier,
    /// The segments that the input has.
    pub own: Vec<usize>,
    /// Those that held a half-written line which has since gone on.
    pub retracted: Vec<usize>,
    /// A segment that begins at the frontier as the input does, but of which the input is a cut or changed copy.
    pub diverged: Option<usize>,
}

impl Frontier {
    pub fn has_more(&self) -> bool {
        self.probe.len() > self.line_end.len()
    }
}

impl Recognized {
    /// Where several sources had the same text and the input is one of them, the others' segments are not its own.
    pub fn leave_out_twins(&mut self, segments: &[Segment], is_kin: impl Fn(&Segment) -> bool) {
        for indices in [&mut self.own, &mut self.retracted] {
            for twins in indices.clone().chunk_by(|&one, &next| segments[one].to == segments[next].to) {
                if twins.len() > 1 && twins.iter().any(|&index| is_kin(&segments[index])) {
                    indices.retain(|index| !twins.contains(index) || is_kin(&segments[*index]));
                }
            }
        }
    }

    /// The segment on whose account lines are passed over; of several that end at the frontier, the closest.
    pub fn last_source<'a, K: Ord>(
        &self,
        segments: &'a [Segment],
        distance: impl Fn(&Segment) -> K,
    ) -> Option<&'a Segment> {
        let own = self.own.iter().map(|&index| &segments[index]);
        own.filter(|segment| segment.to == self.frontier.point).min_by_key(|segment| distance(segment))
    }
}

impl<'a> Chains<'a> {
    pub fn new(segments: &'a [Segment], header_lines: u64) -> Self {
        let mut starting = HashMap::<_, Branches>::new();
        for (index, segment) in segments.iter().enumerate() {
            let branches = starting.entry(segment.from).or_default();
            branches.probe_lengths.insert(segment.probe.0);
            branches.by_probe.entry(segment.probe).or_default().push(index);
        }
        Self { segments, starting, header_lines }
    }

    /// The segments that start where `content` is, and begin as it goes on.
    pub fn candidates(&self, content: &mut Content) -> io::Result<Vec<usize>> {
        let Some(Branches { probe_lengths, by_probe }) = self.starting.get(&content.point) else {
            return Ok(Vec::new());
        };
        let ahead = content.peek(probe_lengths.last().copied().unwrap_or_default())?;
        let probes = probe_lengths.range(..=ahead.len()).map(|&length| Probe::of(&ahead[..length]));
        Ok(probes.filter_map(|probe| by_probe.get(&probe)).flatten().copied().collect())
    }

    pub fn frontier(&self, content: &mut Content, lines: u64) -> io::Result<Frontier> {
        let probe = content.probe(self.header_lines.saturating_sub(lines))?;
        let is_short = content.peek(probe.len() + 1)?.len() == probe.len();
        Ok(Frontier { point: content.point, lines, line_end: content.pending_line_end()?, probe, is_short })
    }

    /// Reads no more of the input than some segment may cover. Without `by_lines`, bytes cannot tell where lines end.
    /// Only the segments that `counts` are followed.
    pub fn follow(
        &self,
        content: &mut Content,
        name: &str,
        by_lines: bool,
        counts: &dyn Fn(&Segment) -> bool,
    ) -> io::Result<Recognized> {
        let mut found = Recognized { frontier: self.frontier(content, 0)?, ..Recognized::default() };
        let by_end = |index: usize| (self.segments[index].to.bytes, index);
        let mut waiting: BTreeSet<_> = self.candidates(content)?.into_iter().map(by_end).collect();
        let mut suspects = Vec::new();
        while let Some((end, index)) = waiting.pop_first() {
            let segment = &self.segments[index];
            if !counts(segment) {
                continue;
            }
            content.pass_to(end)?;
            if content.point != segment.to {
                let is_long = segment.probe.0 >= PROBE_BYTES;
                suspects.extend(
                    (by_lines && is_long && (content.point.bytes < end || segment.name == name)).then_some(index),
                );
                continue;
            }
            let rejected = segment.unended.as_ref().is_some_and(|line| line.rejected);
            // A CSV record with an open quote is unended even after a line end.
            let goes_on = by_lines && (content.is_in_line() || rejected) && !content.is_at_end()?;
            if goes_on && (rejected || content.pending_line_end()?.is_empty()) {
                // Part of a first line is too little to know a file by.
                if is_rotation(name, &segment.name) || segment.lines > self.header_lines + 1 {
                    if segment.unended.is_some() { &mut found.retracted } else { &mut suspects }.push(index);
                }
                continue;
            }
            found.own.push(index);
            found.frontier = self.frontier(content, segment.lines)?;
            waiting.extend(self.candidates(content)?.into_iter().map(by_end));
        }
        if !by_lines {
            found.frontier.line_end = b"";
        }
        suspects.extend(self.longer_sequel(&found.frontier).filter(|_| by_lines));
        suspects.retain(|&index| counts(&self.segments[index]));
        let is_at_frontier = |index: &usize| self.segments[*index].from == found.frontier.point;
        found.diverged = suspects.into_iter().find(is_at_frontier).filter(|_| !found.frontier.probe.is_empty());
        Ok(found)
    }

    /// A segment that goes on from the input's loaded rows, where too little of the input is left to match its probe.
    /// The input is then most likely a copy that was taken between two runs.
    fn longer_sequel(&self, frontier: &Frontier) -> Option<usize> {
        let has_more = frontier.lines > self.header_lines && frontier.probe.len() > frontier.line_end.len();
        let branches = self.starting.get(&frontier.point).filter(|_| has_more)?;
        let longer = branches.by_probe.iter().filter(|(probe, _)| probe.0 > frontier.probe.len());
        longer.flat_map(|(_, segments)| segments).copied().min()
    }
}
