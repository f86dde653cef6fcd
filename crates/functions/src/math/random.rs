//! `rand`.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::Int64Type;
use parking_lot::Mutex;
use skep_types::HiveType;

use crate::arithmetic::integer_type;
use crate::{Call, Result, Scalar};

pub(super) fn rand(call: &Call) -> Result<Scalar> {
    let scalar = if call.arity(0..=1)? == 0 {
        Scalar::new(Vec::new(), HiveType::Double, |_, rows| {
            let mut generator = fastrand::Rng::new();
            Ok(doubles(rows, || generator.f64()))
        })
    } else {
        integer_type(call, 0)?;
        let shared = Mutex::new(None);
        Scalar::new(vec![HiveType::BigInt], HiveType::Double, move |arguments, rows| {
            let Some(seed) = arguments[0].array().as_primitive::<Int64Type>().iter().next() else {
                return Ok(doubles(0, f64::default));
            };
            let mut shared = shared.lock();
            let generator = shared.get_or_insert_with(|| JavaRandom::new(seed.unwrap_or(0)));
            Ok(doubles(rows, || generator.next_double()))
        })
    };
    Ok(Scalar { volatile: true, ..scalar })
}

fn doubles(rows: usize, next: impl FnMut() -> f64) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(std::iter::repeat_with(next).take(rows)))
}

/// The linear congruential generator that the specification of `java.util.Random` fixes.
struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;

    fn new(seed: i64) -> Self {
        Self(seed.cast_unsigned() ^ Self::MULTIPLIER)
    }

    fn next_bits(&mut self, bits: u32) -> u64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
        self.0 >> (48 - bits)
    }

    fn next_double(&mut self) -> f64 {
        (self.next_bits(26) << 27 | self.next_bits(27)) as f64 / (1_u64 << 53) as f64
    }
}
