//! Finds where the new lines begin in an input that is known to start with loaded ones, as a tail of a log does.

use super::ends::END_LINES;
use super::overlap::{Overlap, SURE_LINES, Sought};
use super::watch::{Hit, Sighting};

/// A place where the input has a source's last lines, one after the other.
struct Seam<'a> {
    source: usize,
    hits: &'a [Hit],
    /// Whether they cannot as well be later lines with the same text.
    is_certain: bool,
}

impl Seam<'_> {
    fn last(&self) -> Hit {
        self.hits[self.hits.len() - 1]
    }

    fn overlap(&self) -> Overlap {
        Overlap { source: self.source, first: self.hits[0].line, last: self.last().line, is_sure: true, is_all: false }
    }
}

/// How many lines at the start of the input are loaded, or the repeated lines that leave this unclear.
pub(super) fn loaded_lines(sighting: &Sighting, sought: &[Sought<'_>]) -> Result<u64, Overlap> {
    let mut seams: Vec<_> = sighting.sources.iter().filter_map(|&it| seam(sighting, it, &sought[it].ends.0)).collect();
    seams.sort_by_key(|seam| seam.last().line);
    let (mut loaded, mut latest, mut doubted) = (0, None, None);
    for seam in &seams {
        let (end, count) = (seam.last().line + 1, seam.hits.len() as u64);
        // A source accounts for no more lines than it had.
        let fits = end - loaded <= sought[seam.source].lines;
        // With nothing after them, they may be the footer of a file that is new.
        let is_footer = seam.last().rank + 1 == sighting.telling_lines && count < sighting.telling_lines;
        if seam.is_certain && fits && !is_footer {
            (loaded, latest, doubted) = (end, latest.max(Some(seam.source)), None);
        } else if seam.hits.len() >= SURE_LINES && end > loaded && (seam.is_certain || Some(seam.source) > latest) {
            doubted = Some(seam.overlap());
        }
    }
    doubted.map_or(Ok(loaded), Err)
}

fn seam<'a>(sighting: &'a Sighting, source: usize, ends: &[u64]) -> Option<Seam<'a>> {
    let closing = &ends[ends.len().saturating_sub(END_LINES)..];
    // The very last may have been half written.
    [(closing, 1), (closing.split_last()?.1, 2)].into_iter().find_map(|(closing, least)| {
        let places: Vec<_> = places(&sighting.hits, closing).filter(|hits| hits.len() >= least).collect();
        let has_unique_line = |hits: &&[Hit]| hits.iter().any(|hit| sighting.found.contains_key(&hit.fingerprint));
        if let Some(hits) = places.iter().copied().find(has_unique_line) {
            return Some(Seam { source, hits, is_certain: true });
        }
        let mut long = places.into_iter().filter(|hits| hits.len() >= SURE_LINES);
        let hits = long.next_back()?;
        let varies = hits.iter().any(|hit| hit.fingerprint != hits[0].fingerprint);
        Some(Seam { source, hits, is_certain: varies && long.next().is_none() })
    })
}

/// Wherever the input has all of `closing`, or starts with the end of that.
fn places<'a>(hits: &'a [Hit], closing: &[u64]) -> impl Iterator<Item = &'a [Hit]> {
    hits.iter().enumerate().filter_map(move |(at, last)| {
        let count = usize::try_from(last.rank + 1).unwrap_or(usize::MAX).min(closing.len());
        let run = &hits[(at + 1).checked_sub(count)?..=at];
        let is_unbroken = run.first()?.rank + count as u64 == last.rank + 1;
        let lines = run.iter().map(|hit| &hit.fingerprint);
        (is_unbroken && lines.eq(&closing[closing.len() - count..])).then_some(run)
    })
}
