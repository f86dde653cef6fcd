//! Hive's two hashes of values, which choose a row's bucket and answer `hash` and `murmur_hash`.
//!
//! Both are Hive's to the bit, oddities included, or its readers would look for a key in the wrong file.

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};

use crate::HiveType;
use crate::calendar::NANOS_PER_SECOND;

const NANOS: i128 = NANOS_PER_SECOND as i128;

/// The hash of each row of `arrays`, which are of one length and in the layouts of `types`.
///
/// `version` is a table's `bucketing_version`: 2 is Murmur3, and anything else Java's `hashCode`. A row's bucket is
/// `(hash & i32::MAX) % buckets`.
pub fn bucket_hashes(arrays: &[ArrayRef], types: &[HiveType], version: u8) -> Vec<i32> {
    combine(arrays, types.iter(), arrays.first().map_or(0, |array| array.len()), version == 2)
}

fn combine<'a>(arrays: &[ArrayRef], types: impl Iterator<Item = &'a HiveType>, rows: usize, murmur: bool) -> Vec<i32> {
    let mut hashes = vec![0; rows];
    for (array, ty) in arrays.iter().zip(types) {
        hashes = skep_simd::map(hashes.iter().zip(&column(array, ty, murmur)), |(hash, next)| step(*hash, *next));
    }
    hashes
}

fn step(hash: i32, next: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(next)
}

fn column(array: &dyn Array, ty: &HiveType, murmur: bool) -> Vec<i32> {
    let mut hashes = match ty {
        HiveType::Void => vec![0; array.len()],
        HiveType::Boolean => array.as_boolean().values().iter().map(i32::from).collect(),
        HiveType::TinyInt => each::<Int8Type>(array, i32::from),
        _ if ty.is_nested() => nested(array, ty, murmur),
        _ if murmur => murmur_codes(array, ty),
        _ => java_codes(array, ty),
    };
    if let Some(nulls) = array.nulls() {
        hashes.iter_mut().zip(nulls).filter(|(_, valid)| !valid).for_each(|(hash, _)| *hash = 0);
    }
    hashes
}

fn nested(array: &dyn Array, ty: &HiveType, murmur: bool) -> Vec<i32> {
    let fold = |offsets: &[i32], items: Vec<i32>, step: fn(i32, i32) -> i32| {
        let lists = offsets.windows(2).map(|ends| &items[ends[0] as usize..ends[1] as usize]);
        lists.map(|list| list.iter().copied().fold(0, step)).collect()
    };
    match ty {
        HiveType::Array(item) => {
            let lists = array.as_list::<i32>();
            fold(lists.value_offsets(), column(lists.values(), item, murmur), step)
        }
        HiveType::Map(key, value) => {
            let maps = array.as_map();
            // Hive takes the old hash of a map's values in either version.
            let entries = column(maps.keys(), key, murmur).into_iter().zip(column(maps.values(), value, false));
            fold(maps.value_offsets(), entries.map(|(key, value)| key ^ value).collect(), i32::wrapping_add)
        }
        HiveType::Struct(fields) => {
            combine(array.as_struct().columns(), fields.iter().map(|field| &field.ty), array.len(), murmur)
        }
        HiveType::Union(choices) => {
            // All the choices but one are NULL, and so hash to zero.
            let choices = array.as_struct().columns()[1..].iter().zip(choices).map(|(a, ty)| column(a, ty, murmur));
            choices.fold(vec![0; array.len()], |all, one| all.iter().zip(one).map(|(a, b)| a | b).collect())
        }
        _ => column(array, ty, murmur),
    }
}

fn each<T: ArrowPrimitiveType>(array: &dyn Array, hash: impl Fn(T::Native) -> i32) -> Vec<i32> {
    array.as_primitive::<T>().values().iter().map(|&value| hash(value)).collect()
}

fn each_bytes(array: &dyn Array, hash: impl Fn(&[u8]) -> i32) -> Vec<i32> {
    let strings = array.as_string_view_opt().map(|strings| strings.clone().to_binary_view());
    let values = strings.as_ref().unwrap_or_else(|| array.as_binary_view());
    skep_simd::map(
        0..values.len(),
        #[inline(always)]
        move |row| hash(values.value(row)),
    )
}

/// Powers of 31, falling to 1 in the last place.
const POWERS: [i32; 33] = {
    let (mut powers, mut at) = ([1_i32; 33], 32);
    while at > 0 {
        (powers[at - 1], at) = (powers[at].wrapping_mul(31), at - 1);
    }
    powers
};

#[inline(always)]
fn java_bytes(seed: i32, bytes: &[u8]) -> i32 {
    match bytes.len() {
        16.. => java_blocks::<16>(seed, bytes),
        8.. => java_blocks::<8>(seed, bytes),
        _ => bytes.iter().fold(seed, |hash, byte| step(hash, byte.cast_signed().into())),
    }
}

/// Each byte counts by a power of 31, so those of a block need not wait for each other. The bytes that are left over
/// are taken from the start of the first block, where the others then count for nothing.
#[inline(always)]
fn java_blocks<const N: usize>(seed: i32, bytes: &[u8]) -> i32 {
    const WEIGHTS: [i32; 32] = {
        let (mut weights, mut at) = ([0; 32], 0);
        while at < 16 {
            (weights[at], at) = (POWERS[17 + at], at + 1);
        }
        weights
    };
    let (odd, blocks) = bytes.as_rchunks::<N>();
    let (mut sums, weights) = ([0_i32; N], &WEIGHTS[16 - bytes.len() % N..][..N]);
    for ((sum, byte), weight) in sums.iter_mut().zip(&bytes[..N]).zip(weights) {
        *sum = weight.wrapping_mul(byte.cast_signed().into());
    }
    let mut seed = seed.wrapping_mul(POWERS[32 - odd.len()]);
    for block in blocks {
        for ((sum, byte), weight) in sums.iter_mut().zip(block).zip(&WEIGHTS[16 - N..]) {
            *sum = sum.wrapping_mul(POWERS[32 - N]).wrapping_add(weight.wrapping_mul(byte.cast_signed().into()));
        }
        seed = seed.wrapping_mul(POWERS[32 - N]);
    }
    sums.into_iter().fold(seed, i32::wrapping_add)
}

fn java_codes(array: &dyn Array, ty: &HiveType) -> Vec<i32> {
    match ty {
        HiveType::SmallInt => each::<Int16Type>(array, i32::from),
        HiveType::Int | HiveType::IntervalYearMonth => each::<Int32Type>(array, |value| value),
        HiveType::Date => each::<Date32Type>(array, |days| days),
        HiveType::BigInt => each::<Int64Type>(array, |value| fold_long(value.into())),
        HiveType::Float => each::<Float32Type>(array, float_bits),
        HiveType::Double => each::<Float64Type>(array, |value| fold_long(double_bits(value).into())),
        HiveType::Decimal(_, scale) => each::<Decimal128Type>(array, |value| big_decimal_code(value, *scale)),
        HiveType::Timestamp => {
            each::<Decimal128Type>(array, |nanos| fold_long(nanos.div_euclid(NANOS) << 30 | nanos.rem_euclid(NANOS)))
        }
        HiveType::IntervalDayTime => each::<Decimal128Type>(array, interval_code),
        _ => {
            let seed = i32::from(*ty != HiveType::String);
            each_bytes(
                array,
                #[inline(always)]
                move |bytes| java_bytes(seed, bytes),
            )
        }
    }
}

fn murmur_codes(array: &dyn Array, ty: &HiveType) -> Vec<i32> {
    match ty {
        HiveType::SmallInt => each::<Int16Type>(array, |value| murmur3(&value.to_be_bytes())),
        HiveType::Int | HiveType::IntervalYearMonth | HiveType::Date | HiveType::IntervalDayTime => {
            java_codes(array, ty).into_iter().map(|code| murmur3(&code.to_be_bytes())).collect()
        }
        HiveType::BigInt => each::<Int64Type>(array, |value| murmur3(&value.to_be_bytes())),
        // Hive reads the bits as an integer, and then hashes the float nearest to that integer.
        HiveType::Float => each::<Float32Type>(array, |value| murmur3(&(float_bits(value) as f32).to_be_bytes())),
        HiveType::Double => each::<Float64Type>(array, |value| murmur3(&(double_bits(value) as f64).to_be_bytes())),
        HiveType::Decimal(_, scale) => each::<Decimal128Type>(array, |value| {
            let (digits, _) = trim_zeros(value, *scale);
            let sign_bits = if digits < 0 { digits.leading_ones() } else { digits.leading_zeros() };
            murmur3(&digits.to_be_bytes()[(sign_bits as usize - 1) / 8..])
        }),
        HiveType::Timestamp => each::<Decimal128Type>(array, |nanos| murmur3(&writable_timestamp(nanos))),
        _ => each_bytes(array, murmur3),
    }
}

#[expect(clippy::cast_possible_truncation, reason = "Java's hashes keep the low bits")]
fn low_bits(value: i128) -> i32 {
    value as i32
}

/// `Long.hashCode`.
fn fold_long(value: i128) -> i32 {
    low_bits(value >> 32 ^ value)
}

fn float_bits(value: f32) -> i32 {
    if value.is_nan() { 0x7fc0_0000 } else { value.to_bits().cast_signed() }
}

fn double_bits(value: f64) -> i64 {
    if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits().cast_signed() }
}

fn trim_zeros(mut digits: i128, mut scale: u8) -> (i128, u8) {
    while scale > 0 && digits % 10 == 0 {
        (digits, scale) = (digits / 10, scale - 1);
    }
    (digits, scale)
}

fn big_decimal_code(value: i128, scale: u8) -> i32 {
    let (digits, scale) = trim_zeros(value, scale);
    let magnitude = [96, 64, 32, 0].map(|shift| low_bits(digits.wrapping_abs() >> shift)).into_iter().fold(0, step);
    step(magnitude.wrapping_mul(low_bits(digits.signum())), scale.into())
}

fn interval_code(nanos: i128) -> i32 {
    fold_long(nanos / NANOS).wrapping_add(17 * 37).wrapping_mul(37).wrapping_add(low_bits(nanos % NANOS))
}

/// The bytes of a `TimestampWritable`: 31 bits of seconds, then if needed the fraction's digits in reverse and the
/// seconds' other bits.
fn writable_timestamp(nanos: i128) -> Vec<u8> {
    let (seconds, fraction) = (nanos.div_euclid(NANOS), nanos.rem_euclid(NANOS));
    let reversed = (0..9).fold(0, |reversed, place| reversed * 10 + fraction / 10i128.pow(place) % 10);
    let has_high_bits = seconds >> 31 != 0;
    let flag = if has_high_bits || reversed != 0 { i32::MIN } else { 0 };
    let mut bytes = (low_bits(seconds) & i32::MAX | flag).to_be_bytes().to_vec();
    if has_high_bits {
        push_vlong(!reversed, &mut bytes);
        push_vlong(seconds >> 31, &mut bytes);
    } else if reversed != 0 {
        push_vlong(reversed, &mut bytes);
    }
    bytes
}

/// Hadoop's variable-length integer.
fn push_vlong(value: i128, out: &mut Vec<u8>) {
    if (-112..=127).contains(&value) {
        return out.push(value.to_le_bytes()[0]);
    }
    let (marker, magnitude) = if value < 0 { (-120, !value) } else { (-112, value) };
    let skipped = magnitude.leading_zeros() / 8;
    out.push((marker - i64::from(16 - skipped)).to_le_bytes()[0]);
    out.extend_from_slice(&magnitude.to_be_bytes()[skipped as usize..]);
}

/// 32-bit Murmur3 with Hive's seed. Unlike the original, Hive's takes the last bytes as signed.
fn murmur3(bytes: &[u8]) -> i32 {
    let mix = |word: u32| word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    let (blocks, tail) = bytes.as_chunks::<4>();
    let mut hash = blocks.iter().fold(104_729u32, |hash, block| {
        (hash ^ mix(u32::from_le_bytes(*block))).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    let last = tail.iter().zip([0, 8, 16]).fold(0, |word, (byte, shift)| word ^ i32::from(byte.cast_signed()) << shift);
    hash ^= mix(last.cast_unsigned()) ^ low_bits(bytes.len() as i128).cast_unsigned();
    hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    (hash ^ hash >> 16).cast_signed()
}
