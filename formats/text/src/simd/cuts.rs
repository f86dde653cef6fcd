//! The one pass that finds every delimiter and line end in a block.

use std::mem;

use super::{Chunk, Kernel, Lanes, Level, Marks};

/// What parts the fields of a line.
#[derive(Clone, Copy, Default)]
pub(crate) struct Separator<'a> {
    /// Without line ends. If it is empty, each line is one field.
    pub delimiter: &'a [u8],
    /// A delimiter does not count after this byte, unless the byte is itself escaped. No delimiter has it.
    pub escape: Option<u8>,
    /// Neither a delimiter nor a line end counts at these places.
    pub quoted: Option<&'a Marks>,
}

impl Separator<'_> {
    /// Whether an odd number of escapes ends `before`.
    pub fn is_escaped_by(&self, before: &[u8]) -> bool {
        self.escape.is_some_and(|escape| before.iter().rev().take_while(|&&byte| byte == escape).count() % 2 == 1)
    }
}

/// Where the fields of a text end. Lines end with LF, CR or CRLF, or with the text.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Cuts {
    /// The offset of each delimiter and line end.
    pub offsets: Vec<u32>,
    /// For each line, the index in `offsets` of its end.
    pub line_ends: Vec<u32>,
}

impl Cuts {
    /// Replaces the cuts by those of `text`, which is shorter than 4 GB.
    #[expect(clippy::cast_possible_truncation, reason = "blocks are shorter than 4 GB")]
    pub fn find(&mut self, level: Level, text: &[u8], separator: Separator<'_>) {
        self.offsets.clear();
        self.line_ends.clear();
        let short = [0, 1].map(|at| separator.delimiter.get(at).copied().unwrap_or(0));
        match separator {
            Separator { delimiter: [], .. } => {
                level.run(Find::<0> { text, separator, short, cuts: self });
                self.line_ends.extend(0..self.offsets.len() as u32);
            }
            Separator { delimiter: [_], escape: None, quoted: None } => {
                level.run(Find::<1> { text, separator, short, cuts: self });
            }
            Separator { delimiter: [_], escape: None, quoted: Some(_) } => {
                level.run(Find::<1, true> { text, separator, short, cuts: self });
            }
            Separator { delimiter: [_, _], escape: None, quoted: None } => {
                level.run(Find::<2> { text, separator, short, cuts: self });
            }
            _ => level.run(Find::<ANY, true> { text, separator, short, cuts: self }),
        }
        if text.last().is_some_and(|last| !matches!(last, b'\n' | b'\r')) {
            self.line_ends.push(self.offsets.len() as u32);
            self.offsets.push(text.len() as u32);
        }
    }
}

/// In place of a delimiter's length: any separator at all.
const ANY: usize = usize::MAX;

/// The kernel for a plain delimiter of `LENGTH` bytes, in a text that may be `QUOTED`.
struct Find<'a, const LENGTH: usize, const QUOTED: bool = false> {
    text: &'a [u8],
    separator: Separator<'a>,
    /// A copy of a short delimiter, which can stay in registers.
    short: [u8; 2],
    cuts: &'a mut Cuts,
}

/// What one chunk tells the next.
#[derive(Default)]
struct Carry {
    /// 1 if the chunk ended with CR.
    cr: u64,
    /// How far its last delimiter reaches into the next.
    overhang: usize,
}

/// Room is made for this many bytes at a time.
const STRIPE: usize = 8192;

impl<const LENGTH: usize, const QUOTED: bool> Kernel for Find<'_, LENGTH, QUOTED> {
    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let (mut cuts, mut carry) = (mem::take(self.cuts), Carry::default());
        let overhang = self.length().saturating_sub(1);
        for base in (0..self.text.len()).step_by(STRIPE) {
            let (rest, mut padded) = (&self.text[base..], Vec::new());
            let stripe = rest.get(..STRIPE + overhang).unwrap_or_else(|| {
                // No delimiter has a line end, so none can reach into this padding.
                padded.extend_from_slice(rest);
                padded.resize(rest.len().min(STRIPE).next_multiple_of(64) + overhang, b'\n');
                &padded
            });
            self.stripe(lanes, stripe, base, &mut carry, &mut cuts);
        }
        // The padding's own line ends.
        let beyond = cuts.offsets.iter().rev().take_while(|&&offset| offset as usize >= self.text.len()).count();
        cuts.offsets.truncate(cuts.offsets.len() - beyond);
        cuts.line_ends.truncate(cuts.line_ends.len().saturating_sub(beyond));
        *self.cuts = cuts;
    }
}

impl<const LENGTH: usize, const QUOTED: bool> Find<'_, LENGTH, QUOTED> {
    #[inline(always)]
    fn length(&self) -> usize {
        if LENGTH == ANY { self.separator.delimiter.len() } else { LENGTH }
    }

    /// The bytes of the chunk at `base` that lie outside quotes.
    #[inline(always)]
    fn unquoted(&self, base: usize) -> u64 {
        self.separator.quoted.filter(|_| QUOTED).map_or(u64::MAX, |quoted| !quoted.word(base / 64))
    }

    /// Adds the cuts that start in the whole chunks of `stripe`, after which it has the rest of a delimiter.
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "blocks are shorter than 4 GB")]
    fn stripe(&self, lanes: impl Lanes, stripe: &[u8], start: usize, carry: &mut Carry, cuts: &mut Cuts) {
        let (earlier, window) = (cuts.offsets.len(), 63 + self.length().max(1));
        let (mut offsets, mut line_ends) = (Appender::new(&mut cuts.offsets), Appender::new(&mut cuts.line_ends));
        let mut at = 0;
        while let Some(window) = stripe.get(at..at + window) {
            let (lf, cr) = (lanes.equal(chunk_at(window, 0), b'\n'), lanes.equal(chunk_at(window, 0), b'\r'));
            let (mut ends, base) = (cr | lf & !(cr << 1 | carry.cr), start + at);
            ends &= self.unquoted(base);
            carry.cr = cr >> 63;
            if LENGTH == 0 {
                offsets.add_few(ends, |ends| base as u32 + ends.trailing_zeros());
            } else {
                let (all, first) =
                    (ends | self.delimiters(lanes, window, base, carry), (earlier + offsets.added) as u32);
                line_ends.add_few(ends, |ends| first + (all & !ends & ends.wrapping_sub(1)).count_ones());
                offsets.add_offsets(lanes, all, base as u32);
            }
            at += 64;
        }
    }

    #[inline(always)]
    fn delimiters(&self, lanes: impl Lanes, window: &[u8], base: usize, carry: &mut Carry) -> u64 {
        let Separator { delimiter, escape, .. } = self.separator;
        let mut found = u64::MAX;
        for (at, &byte) in if LENGTH == ANY { delimiter } else { &self.short[..LENGTH] }.iter().enumerate() {
            found &= lanes.equal(chunk_at(window, at), byte);
        }
        if LENGTH == 1 {
            return found & self.unquoted(base);
        }
        // The matches that an earlier match or an escape may cancel.
        let mut doubtful =
            if LENGTH == 2 { carry.overhang as u64 } else { u64::from(carry.overhang > 0).wrapping_neg() };
        for shift in 1..self.length().min(64) {
            doubtful |= found << shift;
        }
        if LENGTH == ANY {
            found &= self.unquoted(base);
            if let Some(escape) = escape {
                doubtful |= lanes.equal(chunk_at(window, 0), escape) << 1 | 1;
            }
        }
        if found & doubtful != 0 {
            found = settle(self.text, self.separator, found, base, base + carry.overhang);
        }
        let reach = (self.length() - 1).saturating_sub(found.leading_zeros() as usize);
        carry.overhang = if LENGTH == ANY && found == 0 { carry.overhang.saturating_sub(64) } else { reach };
        found
    }
}

/// Keeps the matches that a reader going from left to right would take.
#[cold]
fn settle(text: &[u8], separator: Separator<'_>, mut found: u64, base: usize, mut free_from: usize) -> u64 {
    let mut kept = 0;
    while found != 0 {
        let at = base + found.trailing_zeros() as usize;
        if at >= free_from && !separator.is_escaped_by(&text[..at]) {
            kept |= 1 << (at - base);
            free_from = at + separator.delimiter.len();
        }
        found &= found - 1;
    }
    kept
}

#[inline(always)]
fn chunk_at(window: &[u8], at: usize) -> &Chunk {
    &window[at..at + 64].as_chunks().0[0]
}

/// Adds a value for each bit of a stripe to a vector, whose length it sets when it is dropped.
struct Appender<'a> {
    values: &'a mut Vec<u32>,
    room: *mut [mem::MaybeUninit<u32>; STRIPE + 64],
    added: usize,
}

impl<'a> Appender<'a> {
    #[inline(always)]
    fn new(values: &'a mut Vec<u32>) -> Self {
        values.reserve(STRIPE + 64);
        Self { room: values.spare_capacity_mut().as_mut_ptr().cast(), values, added: 0 }
    }

    #[inline(always)]
    fn next_slots(&mut self) -> &mut [mem::MaybeUninit<u32>; 64] {
        // SAFETY: `new` reserved this much, and `values` is borrowed, so it cannot move.
        let room = unsafe { &mut *self.room };
        &mut room[self.added..self.added + 64].as_chunks_mut().0[0]
    }

    #[inline(always)]
    fn add_offsets(&mut self, lanes: impl Lanes, bits: u64, base: u32) {
        lanes.offsets(bits, base, self.next_slots());
        self.added += bits.count_ones() as usize;
    }

    /// `value` is given the bits from its own on.
    #[inline(always)]
    fn add_few(&mut self, mut bits: u64, value: impl Fn(u64) -> u32) {
        let count = bits.count_ones() as usize;
        // The first is written whether or not there is one, which spares a branch that cannot be predicted.
        let slots = self.next_slots();
        slots[0].write(value(bits));
        if count > 1 {
            for slot in &mut slots[1..count] {
                bits &= bits - 1;
                slot.write(value(bits));
            }
        }
        self.added += count;
    }
}

impl Drop for Appender<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `added` counts only values that have been written.
        unsafe { self.values.set_len(self.values.len() + self.added) };
    }
}
