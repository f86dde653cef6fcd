//! Decodes a few hundred elements at a time with vector instructions.
//!
//! One by one, each tag can be found only when the one before has been read, and that wait is most of the time. Here a
//! round finds all the tags of a kilobyte, then works out where each element comes from and goes to, then moves them.

#![expect(clippy::cast_possible_truncation, reason = "places within a round have 16 bits")]

mod avx2;
mod avx512;

use std::mem::MaybeUninit;
use std::ptr;

use super::LONGEST_COPY;

/// Most elements fit in a move of this size.
const HALF: usize = LONGEST_COPY / 2;

pub const ROUND_BYTES: usize = 1024;

/// With room for a literal whose tag is the last byte.
type Round = [u8; ROUND_BYTES + 2 * LONGEST_COPY];

/// An element has at least two bytes, and a vector is stored at the last one.
const SLOTS: usize = ROUND_BYTES / 2 + 32;

/// An entry for each element of a round.
#[repr(C, align(64))]
struct Lists {
    tags: [MaybeUninit<u16>; SLOTS],
    /// The two bytes after a copy's tag, or the place of a literal's tag in the round.
    operands: [MaybeUninit<u16>; SLOTS],
    /// Counted from the round's first byte of output. One more entry is the end of the last element.
    targets: [MaybeUninit<u16>; SLOTS],
    sources: [MaybeUninit<*const u8>; SLOTS],
}

/// What [`Finder::place`] found.
struct Placed {
    /// How many elements can be moved.
    count: usize,
    bytes: usize,
    /// Whether any is longer than [`HALF`].
    has_long: bool,
    /// Whether a copy overlaps its own output.
    has_overlap: bool,
}

/// The steps that each instruction set has its own way to take.
trait Finder {
    /// Lists the elements whose tags are in the first [`ROUND_BYTES`], and fills both lists for a vector beyond them.
    /// Returns their number, and the next tag's place.
    ///
    /// # Safety
    ///
    /// The processor must have the instructions.
    unsafe fn find_tags(lists: &mut Lists, round: &Round) -> (usize, usize);

    /// Works out the sources and targets of the elements up to the first long literal. `None` if a copy is of the
    /// fourth kind, or has an offset that is zero or reaches beyond `history` bytes before `target`.
    ///
    /// # Safety
    ///
    /// [`Self::find_tags`] must have returned `listed`.
    unsafe fn place(
        lists: &mut Lists,
        listed: usize,
        round: *const u8,
        target: *mut u8,
        history: usize,
    ) -> Option<Placed>;
}

/// Decodes rounds until `out` reaches `stop`, a long literal comes, or something is amiss. Copies may reach back to
/// `start`, and nothing is written beyond `end`. Returns the input that is left, which is all of it without AVX2.
pub fn elements<'a>(input: &'a [u8], out: &mut Vec<u8>, start: usize, stop: usize, end: usize) -> &'a [u8] {
    // SAFETY: the processor has the instructions.
    skep_simd::widely(
        #[inline(always)]
        || unsafe {
            match (skep_simd::has_avx512(), skep_simd::has_avx2()) {
                (true, _) => rounds::<avx512::Avx512>(input, out, start, stop, end),
                (_, true) => rounds::<avx2::Avx2>(input, out, start, stop, end),
                _ => input,
            }
        },
    )
}

/// # Safety
///
/// The processor must have the instructions of `F`.
#[inline(always)]
unsafe fn rounds<'a, F: Finder>(
    mut input: &'a [u8],
    out: &mut Vec<u8>,
    start: usize,
    stop: usize,
    end: usize,
) -> &'a [u8] {
    assert!(end <= out.capacity());
    let blank = [MaybeUninit::uninit(); SLOTS];
    let mut lists = Lists { tags: blank, operands: blank, targets: blank, sources: [MaybeUninit::uninit(); SLOTS] };
    while let Some(round) = input.first_chunk()
        && out.len() < stop
    {
        // SAFETY: the caller vouches for the instructions.
        let (count, round_end) = unsafe { F::find_tags(&mut lists, round) };
        let (written, target) = (out.len(), out.as_mut_ptr().wrapping_add(out.len()));
        // SAFETY: `find_tags` listed `count` elements.
        let Some(placed) = (unsafe { F::place(&mut lists, count, round.as_ptr(), target, written - start) }) else {
            break;
        };
        if written + placed.bytes + LONGEST_COPY > end {
            break;
        }
        // SAFETY: there is room for the elements and for a longest move beyond them, and they are all then written.
        unsafe {
            lists.move_all(&placed, target);
            out.set_len(written + placed.bytes);
        }
        if placed.count < count {
            // SAFETY: the long literal is among those listed.
            return &input[usize::from(unsafe { lists.operands[placed.count].assume_init() })..];
        }
        input = &input[round_end..];
    }
    input
}

/// Writes a vector to a list.
#[inline(always)]
fn store<T, V>(list: &mut [MaybeUninit<T>], at: usize, lanes: V) {
    // SAFETY: the slice has the size of the vector.
    unsafe { list[at..at + size_of::<V>() / size_of::<T>()].as_mut_ptr().cast::<V>().write_unaligned(lanes) }
}

/// Moves `SIZE` bytes, or 64 if `is_long`. All are read first, as a read of what was just written must wait for it.
///
/// # Safety
///
/// Both pointers must have 64 bytes.
#[inline(always)]
unsafe fn carry<const SIZE: usize>(from: *const u8, to: *mut u8, is_long: bool) {
    // SAFETY: the caller says so.
    unsafe {
        if is_long {
            ptr::copy(from, to, LONGEST_COPY);
        } else {
            ptr::copy(from, to, SIZE);
        }
    }
}

impl Lists {
    /// Moves each element as 16, 32 or 64 bytes, and the next overwrites the excess.
    ///
    /// # Safety
    ///
    /// [`Finder::place`] must have returned `placed` for `target`, which has room for 64 bytes more than the elements.
    #[inline(always)]
    unsafe fn move_all(&self, placed: &Placed, target: *mut u8) {
        const QUARTER: usize = HALF / 2;
        // A move that straddles two lines of the cache costs double on some processors.
        let are_short = placed.bytes < placed.count * (QUARTER / 2 - 1);
        // SAFETY: the caller says so, and the checks that are left out would not pass.
        unsafe {
            match (are_short, placed.has_long, placed.has_overlap) {
                (true, _, true) => self.move_each::<QUARTER, true, true>(placed.count, target),
                (true, _, false) => self.move_each::<QUARTER, true, false>(placed.count, target),
                (false, _, true) => self.move_each::<HALF, true, true>(placed.count, target),
                (false, true, false) => self.move_each::<HALF, true, false>(placed.count, target),
                (false, false, false) => self.move_each::<HALF, false, false>(placed.count, target),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::move_all`]. No element has more than `SIZE` bytes unless `LONG`, or overlaps unless `OVERLAP`.
    #[inline(always)]
    unsafe fn move_each<const SIZE: usize, const LONG: bool, const OVERLAP: bool>(
        &self,
        count: usize,
        target: *mut u8,
    ) {
        // SAFETY: `place` filled these entries. A literal starts within the round, which has 128 bytes to spare, and
        // a copy within the history or the output so far.
        unsafe {
            let target_of = |index: usize| target.add(self.targets.get_unchecked(index).assume_init().into());
            for (index, source) in self.sources[..count].iter().enumerate() {
                let (from, mut to, end) = (source.assume_init(), target_of(index), target_of(index + 1));
                let mut supply = to.addr().wrapping_sub(from.addr());
                // A copy that overlaps itself repeats a pattern, of which each step doubles the supply.
                while OVERLAP && supply < end.offset_from_unsigned(to) {
                    carry::<HALF>(from, to, supply > HALF);
                    (to, supply) = (to.add(supply), supply * 2);
                }
                carry::<SIZE>(from, to, LONG && end.offset_from_unsigned(to) > SIZE);
            }
        }
    }
}
