//! Matches the patterns that are a row of literals, classes and lists of words, on lines of ASCII.
//!
//! On the short strings of a log, starting a general engine and finding its groups costs several times the match.
//! This one backtracks, as Java's does, takes a run of a class in one step, and gives up where that gets slow.

use std::ops::{Range, RangeInclusive};

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::kernel::{BLOCK, Needle, Piece};

/// Each step may recurse.
const MAX_STEPS: usize = 64;
/// Each range of a class costs a comparison of the block.
const MAX_RANGES: usize = 6;

pub(super) enum Step {
    Literal(Needle),
    /// The first that lets the rest match.
    Words(Vec<Box<[u8]>>),
    Run(Run),
    Open(usize),
    Close(usize),
    Start,
    End,
}

pub(super) struct Run {
    pub class: Vec<RangeInclusive<u8>>,
    pub min: usize,
    pub max: usize,
    pub greedy: bool,
}

pub(super) struct Simple {
    pub steps: Vec<Step>,
    pub groups: usize,
    pub may_be_empty: bool,
}

/// The search took too long, and is left to the general engine.
pub(super) struct GaveUp;

/// Where a match lies, and one of its groups.
pub(super) struct Found {
    pub whole: Range<usize>,
    pub group: Range<usize>,
}

impl Simple {
    /// ASCII without line ends or other control characters.
    pub const BYTES: RangeInclusive<u8> = b' '..=0x7f;

    pub fn new(hir: &Hir) -> Option<Self> {
        let mut steps = Vec::new();
        compile(hir, &mut steps)?;
        let groups = hir.properties().explicit_captures_len();
        let may_be_empty = hir.properties().minimum_len().is_none_or(|least| least == 0);
        (steps.len() <= MAX_STEPS).then_some(Self { steps, groups, may_be_empty })
    }

    #[inline]
    pub fn takes(text: Piece) -> bool {
        text.is_all(Self::BYTES)
    }

    /// The first match from `start` on, in a text that it [takes](Self::takes).
    #[inline]
    pub fn find(&self, text: Piece, mut start: usize, group: usize) -> Result<Option<Found>, GaveUp> {
        let mut attempt = Attempt { text, group, found: 0..0, fuel: 4 * (text.len() - start) + 64 };
        while let Some(at) = self.candidate(text, start) {
            if let Some(end) = attempt.end_of(&self.steps, at)? {
                return Ok(Some(Found { whole: at..end, group: if group == 0 { at..end } else { attempt.found } }));
            }
            start = at + 1;
        }
        Ok(None)
    }

    /// The first place from `start` on at which the first step could match.
    #[inline]
    fn candidate(&self, text: Piece, start: usize) -> Option<usize> {
        match self.steps.iter().find(|step| !matches!(step, Step::Open(_))) {
            _ if start > text.len() => None,
            Some(Step::Start) => (start == 0).then_some(0),
            Some(Step::Literal(literal)) => literal.find(text, start),
            Some(Step::Run(run @ Run { min: 1.., .. })) => (start..text.len()).step_by(BLOCK).find_map(|at| {
                let marks = run.marks(text, at);
                (marks != 0).then(|| at + marks.trailing_zeros() as usize)
            }),
            _ => Some(start),
        }
    }
}

fn compile(hir: &Hir, steps: &mut Vec<Step>) -> Option<()> {
    let word = |way: &Hir| match way.kind() {
        HirKind::Literal(literal) => Some(literal.0.clone()),
        HirKind::Empty => Some(Box::default()),
        _ => None,
    };
    match hir.kind() {
        HirKind::Empty => {}
        HirKind::Literal(literal) => steps.push(Step::Literal(Needle::new(&literal.0))),
        HirKind::Class(_) => steps.push(Step::Run(Run { class: class_of(hir)?, min: 1, max: 1, greedy: true })),
        HirKind::Look(Look::Start) => steps.push(Step::Start),
        HirKind::Look(Look::End) => steps.push(Step::End),
        HirKind::Look(_) => return None,
        HirKind::Repetition(repeated) => steps.push(Step::Run(Run {
            class: class_of(&repeated.sub)?,
            min: repeated.min as usize,
            max: repeated.max.map_or(usize::MAX, |max| max as usize),
            greedy: repeated.greedy,
        })),
        HirKind::Capture(group) => {
            steps.push(Step::Open(group.index as usize));
            compile(&group.sub, steps)?;
            steps.push(Step::Close(group.index as usize));
        }
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| compile(part, steps))?,
        HirKind::Alternation(ways) => steps.push(Step::Words(ways.iter().map(word).collect::<Option<_>>()?)),
    }
    Some(())
}

/// The ASCII members of a class or of a single character.
fn class_of(hir: &Hir) -> Option<Vec<RangeInclusive<u8>>> {
    let ranges: Vec<_> = match hir.kind() {
        HirKind::Literal(literal) if let [byte] = *literal.0 => vec![byte..=byte],
        HirKind::Class(Class::Unicode(class)) => {
            let ascii = |c: char| u8::try_from(c).ok().filter(u8::is_ascii);
            class.iter().map_while(|range| Some(ascii(range.start())?..=ascii(range.end()).unwrap_or(0x7f))).collect()
        }
        _ => return None,
    };
    (ranges.len() <= MAX_RANGES).then_some(ranges)
}

impl Run {
    #[inline]
    fn marks(&self, text: Piece, at: usize) -> u32 {
        self.class.iter().fold(0, |marks, range| marks | text.marks(at, range.clone()))
    }

    /// How many members there are from `at` on, up to the most that it takes.
    #[inline]
    fn longest(&self, text: Piece, at: usize) -> usize {
        let mut length = 0;
        loop {
            let more = self.marks(text, at + length).trailing_ones() as usize;
            length += more;
            if more < BLOCK || length >= self.max {
                return length.min(self.max);
            }
        }
    }
}

struct Attempt<'a> {
    text: Piece<'a>,
    /// Every group lies on the one path, so the last marks are those of the match.
    group: usize,
    found: Range<usize>,
    fuel: usize,
}

impl Attempt<'_> {
    /// Where a match of `steps` from `at` ends.
    fn end_of(&mut self, mut steps: &[Step], mut at: usize) -> Result<Option<usize>, GaveUp> {
        let bytes = self.text.as_str().as_bytes();
        let is_at =
            |word: &[u8], at: usize| word.len() <= bytes.len() - at && word.iter().eq(&bytes[at..][..word.len()]);
        self.burn(1)?;
        while let Some(step) = steps.split_off_first() {
            match step {
                Step::Literal(literal) if is_at(literal.bytes(), at) => at += literal.bytes().len(),
                Step::Words(words) => {
                    let ends = words.iter().filter(|word| is_at(word, at)).map(|word| at + word.len());
                    return self.first_of(ends, steps);
                }
                Step::Run(run) => {
                    let longest = run.longest(self.text, at);
                    self.burn(longest / BLOCK)?;
                    match at + run.min..at + longest + 1 {
                        ends if ends.is_empty() => return Ok(None),
                        ends if ends.len() == 1 || (run.greedy && steps.is_empty()) => at += longest,
                        ends if run.greedy => return self.first_of(ends.rev(), steps),
                        ends => return self.first_of(ends, steps),
                    }
                }
                Step::Open(group) if *group == self.group => self.found.start = at,
                Step::Close(group) if *group == self.group => self.found.end = at,
                Step::Open(_) | Step::Close(_) => {}
                Step::Start if at == 0 => {}
                Step::End if at == bytes.len() => {}
                Step::Literal(_) | Step::Start | Step::End => return Ok(None),
            }
        }
        Ok(Some(at))
    }

    #[inline]
    fn first_of(&mut self, mut places: impl Iterator<Item = usize>, rest: &[Step]) -> Result<Option<usize>, GaveUp> {
        places.find_map(|at| self.end_of(rest, at).transpose()).transpose()
    }

    #[inline]
    fn burn(&mut self, fuel: usize) -> Result<(), GaveUp> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(GaveUp)?;
        Ok(())
    }
}
