//! Parquet's hybrid of run lengths and bit-packing, for levels and dictionary ids.

use std::ops::{BitOr, BitXor};

use skep_codec::varint;

/// A level or an id.
pub trait Small: Copy + Default + Eq + Into<u32> + BitOr<Output = Self> + BitXor<Output = Self> {}
impl Small for u8 {}
impl Small for u32 {}

/// Appends `values`, none of which needs more than `width` bits.
pub fn encode<T: Small>(values: &[T], width: u32, out: &mut Vec<u8>) {
    // A short run of narrow values saves nothing, and costs a mispredicted branch here and in every reader.
    if width < 8 { encode_runs::<T, 32>(values, width, out) } else { encode_runs::<T, 8>(values, width, out) }
}

/// Looks for runs only in whole groups of `RUN` values, which vectorizes and keeps the packed parts aligned.
fn encode_runs<T: Small, const RUN: usize>(mut values: &[T], width: u32, out: &mut Vec<u8>) {
    let all_are =
        |group: &[T; RUN], value: T| group.iter().fold(T::default(), |bits, &v| bits | (v ^ value)).into() == 0;
    while let Some(group) = values.as_chunks::<RUN>().0.iter().position(|group| all_are(group, group[0])) {
        let (mixed, rest) = values.split_at(group * RUN);
        pack(mixed, width, out);
        let value = rest[0];
        let whole = RUN * rest.as_chunks::<RUN>().0.iter().take_while(|group| all_are(group, value)).count();
        let run = whole + rest[whole..].iter().take_while(|&&next| next == value).count();
        varint::push(out, (run as u64) << 1);
        out.extend_from_slice(&value.into().to_le_bytes()[..width.div_ceil(8) as usize]);
        values = &rest[run..];
    }
    pack(values, width, out);
}

/// Appends one bit-packed run, padded to a multiple of eight values.
fn pack<T: Small>(values: &[T], width: u32, out: &mut Vec<u8>) {
    if values.is_empty() {
        return;
    }
    let groups = values.len().div_ceil(8);
    varint::push(out, (groups as u64) << 1 | 1);
    let start = out.len();
    out.resize(start + groups * width as usize, 0);
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width if $width <= 8 * size_of::<T>() => pack_groups::<T, $width>(values, &mut out[start..]),)*
                _ => unreachable!("a width of {width} bits"),
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
}

fn pack_groups<T: Small, const WIDTH: usize>(values: &[T], out: &mut [u8]) {
    let (groups, rest) = values.as_chunks::<8>();
    let packed = out.as_chunks_mut::<WIDTH>().0;
    groups.iter().zip(packed.iter_mut()).for_each(|(group, packed)| pack_group(group, packed));
    if let Some(packed) = packed.get_mut(groups.len()) {
        pack_group(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or_default()), packed);
    }
}

#[inline(always)]
fn pack_group<T: Small, const WIDTH: usize>(group: &[T; 8], packed: &mut [u8; WIDTH]) {
    let mut words = [0_u64; 4];
    for (at, &value) in group.iter().enumerate() {
        let (value, word, shift) = (u64::from(value.into()), at * WIDTH / 64, at * WIDTH % 64);
        words[word] |= value << shift;
        if shift + WIDTH > 64 {
            words[word + 1] |= value >> (64 - shift);
        }
    }
    packed.copy_from_slice(&words.map(u64::to_le_bytes).as_flattened()[..WIDTH]);
}
