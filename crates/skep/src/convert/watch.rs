//! Looks at the lines of a pass while they are in the cache: keeps each input's ends, and finds those of other sources.

use std::collections::{BTreeMap, HashMap};

use parking_lot::{Mutex, MutexGuard};
use skep_text::{Layout, TextFormat, Watcher};

use super::ends::{END_LINES, Ends, GLANCE_BITS, Lines, drop_middle, fingerprint, glance};

/// Of the sources that have one line, only the latest are compared, so that a common line costs no more than others.
const MAX_HOLDERS: usize = 8;

pub(super) struct Watch {
    /// The sources that have each of the lines sought.
    holders: HashMap<u64, Vec<usize>>,
    /// A bit for the glance of each.
    glances: Vec<u64>,
    /// A log's indented lines are stack traces, which recur from day to day.
    ignores_indented: bool,
    /// Whether every place of a line that recurs is wanted.
    keeps_hits: bool,
    inputs: Vec<Mutex<Seen>>,
}

/// A block's number, and a line's within it.
type Place = (u64, u64);

#[derive(Default)]
struct Seen {
    ends: Vec<(Place, u64)>,
    /// With their lengths. The place is `None` for a line that the input has more than once.
    found: HashMap<u64, (Option<Place>, usize)>,
    /// Each with its block, within which it is numbered.
    hits: Vec<(u64, Hit)>,
    /// How many lines each block has, and how many without the blank ones.
    block_lines: BTreeMap<u64, (u64, u64)>,
}

/// A line of an input that is sought.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub fingerprint: u64,
    /// Its number from 0.
    pub line: u64,
    /// And its number without the blank lines.
    pub rank: u64,
}

/// What an input has of the lines sought.
pub(super) struct Sighting {
    /// Those that it has just once, each with its number from 0 and its length. One that recurs proves nothing.
    pub found: HashMap<u64, (u64, usize)>,
    /// All of them, in order, if the watch keeps its hits.
    pub hits: Vec<Hit>,
    /// The sources that have any of them.
    pub sources: Vec<usize>,
    /// How many lines it has, without the blank ones.
    pub telling_lines: u64,
    /// And with them.
    pub lines: u64,
}

impl Watch {
    pub fn new<'a>(format: &TextFormat, inputs: usize, sought: impl Iterator<Item = &'a Ends>) -> Self {
        let (mut holders, mut glances) = (HashMap::<_, Vec<_>>::new(), vec![0; 1 << (GLANCE_BITS - 6)]);
        for (source, Ends(lines)) in sought.enumerate() {
            for &line in lines {
                let (word, bit) = bit_of(line >> (64 - GLANCE_BITS));
                glances[word] |= bit;
                let sources = holders.entry(line).or_default();
                sources.drain(..sources.len().saturating_sub(MAX_HOLDERS - 1));
                sources.push(source);
            }
        }
        let inputs = (0..inputs).map(|_| Mutex::default()).collect();
        Self { holders, glances, ignores_indented: matches!(format.layout, Layout::Log(_)), keeps_hits: false, inputs }
    }

    pub fn keeping_hits(self, keeps_hits: bool) -> Self {
        Self { keeps_hits, ..self }
    }

    /// The first lines of `text`, as they would be among its ends.
    pub fn opening(&self, lines: Lines<'_>) -> Ends {
        Ends(lines.filter(|line| self.is_telling(line)).take(END_LINES).map(fingerprint).collect())
    }

    pub fn ends(&self, input: usize) -> Ends {
        Ends(self.seen(input).ends.iter().map(|&(_, line)| line).collect())
    }

    pub fn sighting(&self, input: usize) -> Sighting {
        let seen = self.seen(input);
        let (mut lines, mut telling_lines, mut starts) = (0, 0, HashMap::new());
        for (&block, (all, telling)) in &seen.block_lines {
            starts.insert(block, (lines, telling_lines));
            lines += all;
            telling_lines += telling;
        }
        let in_input = |&(block, hit): &(u64, Hit)| {
            let (line, rank) = starts[&block];
            Hit { line: line + hit.line, rank: rank + hit.rank, ..hit }
        };
        let mut hits: Vec<_> = seen.hits.iter().map(in_input).collect();
        hits.sort_unstable_by_key(|hit| hit.line);
        let numbered = |(&line, &(place, length)): (&u64, &(Option<Place>, usize))| {
            place.map(|(block, number)| (line, (starts[&block].0 + number, length)))
        };
        let found: HashMap<_, _> = seen.found.iter().filter_map(numbered).collect();
        let mut sources: Vec<_> = seen.found.keys().flat_map(|line| &self.holders[line]).copied().collect();
        sources.sort_unstable();
        sources.dedup();
        Sighting { found, hits, sources, telling_lines, lines }
    }

    fn seen(&self, input: usize) -> MutexGuard<'_, Seen> {
        self.inputs[input].lock()
    }

    #[inline]
    fn is_telling(&self, line: &[u8]) -> bool {
        line.first().is_some_and(|first| !self.ignores_indented || !first.is_ascii_whitespace())
    }

    fn search(&self, input: usize, block: u64, text: &[u8]) {
        let (mut lines, mut telling_lines, mut found) = (0, 0, Vec::new());
        for line in Lines(text) {
            if self.is_telling(line) {
                let (word, bit) = bit_of(glance(line));
                let sought = (self.glances[word] & bit != 0).then(|| fingerprint(line));
                if let Some(fingerprint) = sought.filter(|it| self.holders.contains_key(it)) {
                    found.push((Hit { fingerprint, line: lines, rank: telling_lines }, line.len()));
                }
                telling_lines += 1;
            }
            lines += 1;
        }
        let mut seen = self.seen(input);
        seen.block_lines.insert(block, (lines, telling_lines));
        for (hit, length) in found {
            let first = (Some((block, hit.line)), length);
            seen.found.entry(hit.fingerprint).and_modify(|again| again.0 = None).or_insert(first);
            seen.hits.extend(self.keeps_hits.then_some((block, hit)));
        }
    }
}

impl Watcher for Watch {
    fn see(&self, input: usize, block: u64, text: &[u8]) {
        if !self.holders.is_empty() {
            self.search(input, block, text);
        }
        let mut lines = Lines(text).filter(|line| self.is_telling(line)).map(fingerprint);
        let mut ends: Vec<_> = (0..).map(|number| (block, number)).zip(lines.by_ref().take(END_LINES)).collect();
        ends.extend((0..).map(|number| (block, u64::MAX - number)).zip(lines.rev().take(END_LINES)));
        let mut seen = self.seen(input);
        seen.ends.extend(ends);
        seen.ends.sort_unstable();
        drop_middle(&mut seen.ends);
    }
}

#[inline]
fn bit_of(glance: u64) -> (usize, u64) {
    ((glance >> 6) as usize, 1 << (glance & 63))
}
