//! From a block's Huffman codes to its bytes, still in the order that the sorting gave them.

use std::io;

use super::bits::Bits;
use super::damaged;

/// So many symbols in a row use one table.
const GROUP: usize = 50;
const LONGEST_CODE: u32 = 20;
/// Codes up to this long are found by one look.
const QUICK_BITS: u32 = 11;
/// A run is written this many bytes at a time.
const SPLAT: usize = 16;

/// The last column of a block's sorted rotations.
#[derive(Default)]
pub(super) struct Sorted {
    pub bytes: Vec<u8>,
    /// The row of the text itself.
    pub origin: usize,
}

impl Sorted {
    /// Reads a block of at most `limit` bytes, from its origin on.
    pub fn read(&mut self, bits: &mut Bits<'_>, limit: usize) -> io::Result<()> {
        self.origin = bits.take(24) as usize;
        let alphabet = alphabet(bits);
        let (tables, groups) = (bits.take(3) as usize, bits.take(15));
        if alphabet.is_empty() || !(2..=6).contains(&tables) {
            return Err(damaged("a block has no tables"));
        }
        let choices = choices(bits, tables, groups)?;
        let tables = (0..tables).map(|_| Table::read(bits, alphabet.len() + 2)).collect::<io::Result<Vec<_>>>()?;
        let length = self.decode(bits, choices.iter().map(|&choice| &tables[choice]), &alphabet, limit)?;
        self.bytes.truncate(length);
        if self.origin < length { Ok(()) } else { Err(damaged("a block starts past its end")) }
    }

    /// Symbols 0 and 1 are the digits of a run of the latest byte, the last ends the block, and each other is a byte's
    /// rank. All take the same steps, as their order cannot be predicted.
    fn decode<'t>(
        &mut self,
        source: &mut Bits<'_>,
        tables: impl Iterator<Item = &'t Table>,
        alphabet: &[u8],
        limit: usize,
    ) -> io::Result<usize> {
        let (mut bits, mut recent, out) = (*source, Recent::new(alphabet), &mut self.bytes);
        let (mut length, mut digits) = (0, 0);
        let outcome = 'block: {
            for table in tables {
                for _ in 0..GROUP {
                    let symbol = table.next(&mut bits);
                    if symbol > alphabet.len() {
                        break 'block (symbol == alphabet.len() + 1 && length <= limit).then_some(length);
                    }
                    let is_run = symbol < 2;
                    let count = std::hint::select_unpredictable(is_run, (symbol + 1) << digits, 1);
                    digits = (digits + 1) * usize::from(is_run);
                    let byte = recent.take(symbol.saturating_sub(1));
                    match out.get_mut(length..length + SPLAT) {
                        Some(room) if count <= SPLAT => room.fill(byte),
                        _ if length + count > limit => break 'block None,
                        _ => write_run(out, length, count, byte),
                    }
                    length += count;
                }
            }
            None
        };
        *source = bits;
        outcome.ok_or_else(|| damaged("a block has a wrong code, or no end"))
    }
}

#[inline(never)]
fn write_run(out: &mut Vec<u8>, start: usize, count: usize, byte: u8) {
    if out.len() < start + count + SPLAT {
        out.resize(start + count + (32 << 10), 0);
    }
    out[start..start + count].fill(byte);
}

/// The bytes by how lately they came. The first 16 stay in registers.
struct Recent {
    near: u128,
    far: [u8; 240],
}

impl Recent {
    fn new(alphabet: &[u8]) -> Self {
        let at = |at: usize| alphabet.get(at).copied().unwrap_or(0);
        Self { near: u128::from_le_bytes(std::array::from_fn(at)), far: std::array::from_fn(|far| at(far + 16)) }
    }

    /// Moves the byte of this rank to the front.
    #[inline(always)]
    fn take(&mut self, rank: usize) -> u8 {
        let byte = match rank.checked_sub(16) {
            None => (self.near >> (8 * rank)).to_le_bytes()[0],
            Some(far) => {
                let byte = self.far[far];
                self.far.copy_within(..far, 1);
                self.far[0] = self.near.to_le_bytes()[15];
                byte
            }
        };
        let moved = u128::MAX >> (120 - 8 * rank.min(15));
        self.near = self.near & !moved | (self.near << 8 | u128::from(byte)) & moved;
        byte
    }
}

/// The bytes that the block has.
fn alphabet(bits: &mut Bits<'_>) -> Vec<u8> {
    let set = |mask: u32| (0..16_u8).filter(move |at| mask << at & 0x8000 != 0);
    set(bits.take(16)).flat_map(|high| set(bits.take(16)).map(move |low| 16 * high + low)).collect()
}

/// The table of each group.
fn choices(bits: &mut Bits<'_>, tables: usize, groups: u32) -> io::Result<Vec<usize>> {
    let mut recent = Recent::new(&[0, 1, 2, 3, 4, 5]);
    let choice = |_| {
        let rank = bits.peek().leading_ones();
        bits.skip(rank + 1);
        if (rank as usize) < tables {
            Ok(recent.take(rank as usize).into())
        } else {
            Err(damaged("a table is missing"))
        }
    };
    (0..groups).map(choice).collect()
}

struct Table {
    /// By the next bits, a symbol times 32 plus the length of its code, or 0 for a long code.
    quick: [u16; 1 << QUICK_BITS],
    /// The long codes in order, each with the first value of [`LONGEST_CODE`] bits that lies past it.
    long: Vec<(u32, u16)>,
}

impl Table {
    fn read(bits: &mut Bits<'_>, symbols: usize) -> io::Result<Self> {
        let (mut length, mut codes) = (bits.take(5), Vec::with_capacity(symbols));
        for symbol in (0..).take(symbols) {
            while (1..=LONGEST_CODE).contains(&length) && bits.take(1) == 1 {
                length = length + 1 - 2 * bits.take(1);
            }
            match u16::try_from(length) {
                Ok(short) if (1..=LONGEST_CODE).contains(&length) => codes.push((short, symbol)),
                _ => return Err(damaged("a code has an impossible length")),
            }
        }
        codes.sort_unstable();
        Ok(Self::new(&codes))
    }

    /// Of the lengths and symbols, in order. Codes for which the shorter ones leave no room never match.
    fn new(codes: &[(u16, u16)]) -> Self {
        let (mut table, mut start) = (Self { quick: [0; _], long: Vec::new() }, 0_u32);
        let place = |code: u32| (code >> (LONGEST_CODE - QUICK_BITS)).min(1 << QUICK_BITS) as usize;
        for &(length, symbol) in codes {
            let (end, entry) = (start + (1 << LONGEST_CODE >> length), symbol << 5 | length);
            if u32::from(length) <= QUICK_BITS {
                table.quick[place(start)..place(end)].fill(entry);
            } else {
                table.long.push((end, entry));
            }
            start = end;
        }
        table
    }

    /// Bits that are no code give a number past all symbols.
    #[inline(always)]
    fn next(&self, bits: &mut Bits<'_>) -> usize {
        let word = bits.peek();
        let entry = match self.quick[(word >> (64 - QUICK_BITS)) as usize] {
            0 => self.long_entry(word),
            entry => entry,
        };
        bits.skip(u32::from(entry % 32));
        usize::from(entry / 32)
    }

    #[cold]
    fn long_entry(&self, word: u64) -> u16 {
        let place = self.long.partition_point(|&(end, _)| u64::from(end) <= word >> (64 - LONGEST_CODE));
        self.long.get(place).map_or(u16::MAX, |&(_, entry)| entry)
    }
}
