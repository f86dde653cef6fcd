//! Undoes the Burrows-Wheeler transform.
//!
//! Each row leads to the one with the next byte of the text, so a plain walk waits for a cache miss at each byte. Here
//! many walks go side by side, from rows that lie anywhere in the text, each until it reaches the start of another.
//! Their pieces are then put in order.

use super::symbols::Sorted;

const LANES: usize = 16;
const PARTS: usize = 4;
/// One row in so many starts a piece.
const SPACING: usize = 512;

#[derive(Default)]
pub(super) struct Unsorter {
    /// For each row, the next one times 256, plus its own first byte.
    links: Vec<u32>,
    /// The byte that each lane found at each step.
    steps: Vec<[u8; LANES]>,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Default)]
struct Piece {
    lane: usize,
    first_step: usize,
    end_step: usize,
    /// The one that follows in the text.
    next: usize,
}

impl Unsorter {
    /// Puts the text in the place of the sorted bytes.
    pub fn unsort<'a>(&mut self, Sorted { bytes, origin }: &'a mut Sorted) -> &'a [u8] {
        self.link(bytes);
        self.walk(*origin % SPACING);
        // A text that repeats itself comes round to its first piece again.
        let (mut rest, mut next) = (&mut bytes[..], *origin / SPACING);
        while !rest.is_empty() {
            let piece = self.pieces[next];
            let steps = &self.steps[piece.first_step..piece.end_step];
            let (now, later) = rest.split_at_mut(steps.len().min(rest.len()));
            now.iter_mut().zip(steps).for_each(|(byte, step)| *byte = step[piece.lane % LANES]);
            (rest, next) = (later, piece.next);
        }
        bytes
    }

    /// Sorts the bytes by counting.
    #[expect(clippy::cast_possible_truncation, reason = "rows have 20 bits")]
    fn link(&mut self, bytes: &[u8]) {
        let mut places = [[0_u32; 256]; PARTS];
        by_parts(bytes, |part, _, byte| places[part][usize::from(byte)] += 1);
        let mut total = 0;
        for byte in 0..256 {
            for part in &mut places {
                (part[byte], total) = (total, total + part[byte]);
            }
        }
        self.links.resize(bytes.len(), 0);
        let links = &mut self.links[..];
        by_parts(bytes, |part, row, byte| {
            let place = &mut places[part][usize::from(byte)];
            links[*place as usize] = (row as u32) << 8 | u32::from(byte);
            *place += 1;
        });
    }

    /// Finds the pieces that start at `first_row` and at each [`SPACING`] after it.
    fn walk(&mut self, first_row: usize) {
        let Self { links, steps, pieces } = self;
        let count = (links.len() - first_row).div_ceil(SPACING);
        steps.clear();
        pieces.resize(count, Piece::default());
        // A lane without a piece walks on to no purpose.
        let (mut rows, mut owned) = ([0; LANES], [None; LANES]);
        let (mut arrived, mut unstarted, mut unfinished) = ((1_u32 << LANES) - 1, 0..count, count);
        while unfinished > 0 {
            while arrived != 0 {
                let lane = arrived.trailing_zeros() as usize;
                arrived &= arrived - 1;
                if let Some((piece, first_step)) = owned[lane].take() {
                    pieces[piece] = Piece { lane, first_step, end_step: steps.len(), next: rows[lane] / SPACING };
                    unfinished -= 1;
                }
                if let Some(piece) = unstarted.next() {
                    (rows[lane], owned[lane]) = (first_row + piece * SPACING, Some((piece, steps.len())));
                }
            }
            let mut step = [0; LANES];
            for lane in 0..LANES {
                let link = links[rows[lane]];
                (step[lane], rows[lane]) = (link.to_le_bytes()[0], link as usize >> 8);
                arrived |= u32::from(rows[lane] % SPACING == first_row) << lane;
            }
            steps.push(step);
        }
    }
}

/// Visits each byte with its part and its row. The parts take turns, so that a run does not wait for one counter.
#[inline(always)]
fn by_parts(bytes: &[u8], mut visit: impl FnMut(usize, usize, u8)) {
    let length = bytes.len() / PARTS;
    let parts: [&[u8]; PARTS] = std::array::from_fn(|part| &bytes[part * length..][..length]);
    for at in 0..length {
        parts.iter().enumerate().for_each(|(part, bytes)| visit(part, part * length + at, bytes[at]));
    }
    (PARTS * length..bytes.len()).for_each(|row| visit(PARTS - 1, row, bytes[row]));
}
