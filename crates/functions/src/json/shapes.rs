//! Skips the walk over a text that has the outline and the keys of one that was walked before, as most log lines have.
//!
//! Such a text is well formed too, and its values lie at the same quotes.

use super::extractor::Place;
use super::outline::Outline;

const SLOTS: usize = 256;
const SHAPES_A_SLOT: usize = 8;

/// Each text that is recognized earns one, and each other costs [`MISS_COST`]. Shapes are given up when none is left.
const CREDIT: usize = 512;
const MISS_COST: usize = 4;

/// The shapes of the texts of one batch.
pub(super) struct Shapes {
    outline: Box<Outline>,
    /// Whether `outline` is that of the latest text.
    is_traced: bool,
    slots: Vec<Vec<Shape>>,
    credit: usize,
}

struct Shape {
    marks: Vec<u8>,
    keys: Vec<KeyWord>,
    /// For each node but the root.
    values: Vec<Value>,
    /// The white space after the root.
    trailing: usize,
}

/// Up to eight bytes of a key and its closing quote, which start `skip` bytes after its opening one.
struct KeyWord {
    quote: usize,
    skip: usize,
    mask: u64,
    word: u64,
}

#[derive(Clone, Copy)]
enum Value {
    Absent,
    /// Opens with this quote.
    String(usize),
    /// Starts `skip` bytes after the quote that closes its key.
    Other {
        quote: usize,
        skip: usize,
    },
}

/// The eight bytes from `at`, with zeros for those beyond the end.
#[inline(always)]
fn word(text: &[u8], at: usize) -> u64 {
    if let Some(bytes) = text.get(at..at + 8) {
        return u64::from_le_bytes(bytes.try_into().expect("eight bytes"));
    }
    text.iter().skip(at).rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl Shapes {
    pub(super) fn new() -> Option<Self> {
        let slots = std::iter::repeat_with(Vec::new).take(SLOTS).collect();
        Some(Self { outline: Outline::new()?, is_traced: false, slots, credit: CREDIT })
    }

    fn slot(&self) -> usize {
        (self.outline.marks().len() + 37 * self.outline.quotes().len()) % SLOTS
    }

    /// Fills in `places` and returns the end of the value, if `text` has a known shape.
    #[inline]
    pub(super) fn recognize(&mut self, text: &[u8], places: &mut [Place]) -> Option<usize> {
        self.is_traced = self.credit > 0 && self.outline.trace(text);
        let (marks, quotes) = (self.outline.marks(), self.outline.quotes());
        let quote = |number: usize| usize::from(quotes[number]);
        let differences = |key: &KeyWord| word(text, quote(key.quote) + key.skip) & key.mask ^ key.word;
        let fits =
            |shape: &&Shape| shape.marks == marks && shape.keys.iter().fold(0, |any, key| any | differences(key)) == 0;
        let alike = if self.is_traced { &self.slots[self.slot()][..] } else { &[] };
        let Some(shape) = alike.iter().find(fits) else {
            self.credit = self.credit.saturating_sub(MISS_COST);
            return None;
        };
        self.credit += 1;
        let end = text.len() - shape.trailing;
        places[0] = Place::of(0..end);
        for (place, value) in places[1..].iter_mut().zip(&shape.values) {
            *place = match *value {
                Value::Absent => Place::default(),
                Value::String(open) => Place { start: quote(open), end: Some(quote(open + 1) + 1), plain: true },
                Value::Other { quote: close, skip } => Place { start: quote(close) + skip, end: None, plain: false },
            };
        }
        Some(end)
    }

    /// Notes the shape of the text that was not recognized last. Its value is well formed up to `end`.
    pub(super) fn learn(&mut self, text: &[u8], end: usize, places: &[Place]) {
        let slot = self.slot();
        if !self.is_traced || !text[end..].trim_ascii().is_empty() || self.slots[slot].len() == SHAPES_A_SLOT {
            return;
        }
        let quotes: Vec<_> = self.outline.quotes().iter().map(|&at| usize::from(at)).collect();
        let mut keys = Vec::new();
        for (string, &[open, close]) in quotes.as_chunks().0.iter().enumerate() {
            if text[close + 1..].trim_ascii_start().starts_with(b":") {
                keys.extend((open + 1..=close).step_by(8).map(|at| {
                    let mask = u64::MAX >> (64 - 8 * (close + 1 - at).min(8));
                    KeyWord { quote: 2 * string, skip: at - open, mask, word: word(text, at) & mask }
                }));
            }
        }
        let values = places[1..].iter().map(|place| match quotes.binary_search(&place.start) {
            _ if place.start == 0 => Value::Absent,
            Ok(open) => Value::String(open),
            Err(next) => Value::Other { quote: next - 1, skip: place.start - quotes[next - 1] },
        });
        let (marks, values) = (self.outline.marks().to_vec(), values.collect());
        self.slots[slot].push(Shape { marks, keys, values, trailing: text.len() - end });
    }
}
