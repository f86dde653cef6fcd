//! Matches a [simple](super::simple) pattern on all the strings of a tile at once, without backtracking.
//!
//! A pass from the last step to the first finds the places from which the rest of the pattern matches. A pass forward
//! then takes, at each step, the choice that Java would try first among those that lead to such a place.

use super::simple::{Run, Simple, Step};
use crate::kernel::tile::{Bits, Masks, ROWS, Tile, WIDTH, before, each, every, first, from, last, update};

/// Past so many passes over a tile, the other engines are quicker.
const MAX_PASSES: usize = 96;

impl Simple {
    /// Whether the pattern may be given to a [`Matcher`].
    pub fn suits_tiles(&self) -> bool {
        let text = |text: &[u8]| if text.len() < WIDTH { text.len() + 1 } else { MAX_PASSES };
        let passes = |step: &Step| match step {
            Step::Literal(literal) => text(literal.bytes()),
            Step::Words(words) => words.iter().map(|word| text(word)).sum(),
            Step::Run(run) if run.min >= WIDTH => MAX_PASSES,
            Step::Run(run) => run.class.len() + 1 + (run.min + run.optional().unwrap_or(0)) / 4,
            _ => 0,
        };
        self.steps.iter().map(passes).sum::<usize>() < MAX_PASSES
    }
}

impl Run {
    /// How many more than the least it may take, unless that is any number that a tile can hold.
    fn optional(&self) -> Option<usize> {
        (self.max < WIDTH - 1).then(|| self.max - self.min)
    }

    /// Turns the places after a run of `members` into those before one.
    fn step_back(&self, members: &Bits, places: &mut Bits) {
        match self.optional() {
            Some(count) => (0..count).for_each(|_| update(places, |row, places| places | places >> 1 & members[row])),
            None => update(
                places,
                #[inline(always)]
                |row, mut places| {
                    let mut runs = members[row];
                    for length in [1, 2, 4, 8, 16, 32] {
                        places |= places >> length & runs;
                        runs &= runs >> length;
                    }
                    places
                },
            ),
        }
        (0..self.min).for_each(|_| update(places, |row, places| places >> 1 & members[row]));
    }

    /// Moves each place past the run, to one of the places in `rest`.
    fn step(&self, members: &Bits, rest: &Bits, places: &mut Bits) {
        let (min, max, greedy) = (self.min, self.max.min(WIDTH - 1), self.greedy);
        update(
            places,
            #[inline(always)]
            move |row, at| {
                let stop = first(!members[row] & from(at));
                let ends = rest[row] & from(at << min) & before(stop << 1) & before(at << max << 1);
                if greedy { last(ends) } else { first(ends) }
            },
        );
    }
}

/// The search of one pattern in one tile after another.
pub(super) struct Matcher<'a> {
    steps: &'a [Step],
    /// What the pass backward leaves for those forward: for a run its members and the places that may follow it, and
    /// for each word the places at which it may begin.
    notes: Vec<Masks>,
}

impl<'a> Matcher<'a> {
    pub fn new(pattern: &'a Simple) -> Self {
        Self { steps: &pattern.steps, notes: Vec::new() }
    }

    /// The places at which a match begins.
    pub fn starts(&mut self, tile: &mut Tile) -> Masks {
        if !self.steps.iter().all(|step| matches!(step, Step::Literal(_) | Step::Words(_))) {
            tile.keep_within(Simple::BYTES);
        }
        self.notes.clear();
        let mut places = each(|row| tile.ends[row] | tile.ends[row].saturating_sub(1));
        let step_back = |text: &[u8], places: &mut Bits| {
            let (starts, len) = (&*tile.starts_of(text), text.len());
            update(places, move |row, places| places >> len & starts[row]);
        };
        for step in self.steps.iter().rev() {
            match step {
                Step::Literal(literal) => step_back(literal.bytes(), &mut places),
                Step::Words(words) => {
                    let rest = std::mem::replace(&mut places, every(0));
                    for word in words {
                        let starts = &mut **self.notes.push_mut(each(|row| rest[row]));
                        step_back(word, starts);
                        update(&mut places, |row, places| places | starts[row]);
                    }
                }
                Step::Run(run) => {
                    self.notes.push(each(|row| places[row]));
                    run.step_back(self.notes.push_mut(tile.any_of(&run.class)), &mut places);
                }
                Step::Start => update(&mut places, |_, places| places & 1),
                Step::End => update(&mut places, |row, places| places & tile.ends[row]),
                Step::Open(_) | Step::Close(_) => {}
            }
        }
        places
    }

    /// Moves each of `places`, which is none or one of the [starts](Self::starts), on to the end of `group`, and
    /// returns where that group begins.
    pub fn follow(&self, places: &mut Bits, group: usize) -> Masks {
        let (mut starts, mut notes) = (each(|row| places[row]), &self.notes[..]);
        let mut take = |count: usize| notes.split_off(notes.len() - count..).unwrap_or_default();
        for step in self.steps {
            match step {
                Step::Literal(literal) => {
                    let len = literal.bytes().len();
                    update(places, move |_, at| at << len);
                }
                Step::Words(words) => {
                    let at = &*places;
                    let mut ends = every(0);
                    for (word, starts) in words.iter().zip(take(words.len())).rev() {
                        let (starts, len) = (&**starts, word.len());
                        update(
                            &mut ends,
                            move |row, end| if at[row] & starts[row] != 0 { at[row] << len } else { end },
                        );
                    }
                    *places = *ends;
                }
                Step::Run(run) => {
                    let notes = take(2);
                    run.step(&notes[1], &notes[0], places);
                }
                Step::Open(opened) if *opened == group => starts = each(|row| places[row]),
                Step::Close(closed) if *closed == group => break,
                _ => {}
            }
        }
        starts
    }

    /// The starts and the ends of all matches, of which none may be empty.
    pub fn all(&mut self, tile: &mut Tile) -> (Masks, Masks) {
        let (mut candidates, mut starts, mut ends) = (self.starts(tile), every(0), every(0));
        while *candidates != [0; ROWS] {
            let mut places = each(|row| first(candidates[row]));
            update(&mut starts, |row, starts| starts | places[row]);
            self.follow(&mut places, 0);
            update(&mut ends, |row, ends| ends | places[row]);
            update(&mut candidates, |row, candidates| candidates & from(places[row]));
        }
        (starts, ends)
    }
}
