//! Rounding. A DOUBLE is rounded by the digits that it prints as, so `round(1.005, 2)` is 1.01.

use std::sync::Arc;

use arrow::array::Int32Array;
use arrow::datatypes::{Decimal128Type, Float64Type, Int32Type, Int64Type};
use skep_types::HiveType;
use skep_types::decimal::{EXACT_POWERS, MAX_PRECISION, fit, power_of_ten};

use crate::arithmetic::{integer_type, number_type, with_integer};
use crate::{Call, Result, Scalar, Value};

/// Added to a much smaller number, this leaves no bits for a fraction, and the whole part in the lowest bits.
const NO_FRACTION: f64 = (3_u64 << 51) as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    HalfUp,
    HalfEven,
    Down,
    Floor,
    Ceiling,
}

impl Rounding {
    /// `value` without its last `digits` digits.
    fn drop_digits(self, value: i128, digits: u8) -> i128 {
        if digits > MAX_PRECISION {
            return 0;
        }
        let unit = power_of_ten(digits);
        let (quotient, rest) = (value / unit, (value % unit).abs());
        let away = match self {
            Self::HalfUp => rest >= unit - rest,
            Self::HalfEven => rest > unit - rest || (rest == unit - rest && quotient % 2 != 0),
            Self::Down => false,
            Self::Floor => rest > 0 && value < 0,
            Self::Ceiling => rest > 0 && value > 0,
        };
        if away { quotient + value.signum() } else { quotient }
    }

    /// Rounds an unscaled decimal to `places`, and returns it at `new_scale`, which is at least that.
    fn decimal(self, value: i128, scale: u8, places: i32, new_scale: u8) -> Option<i128> {
        let places = places.clamp(-100, scale.into());
        let kept = self.drop_digits(value, u8::try_from(i32::from(scale) - places).ok()?);
        if kept == 0 {
            return Some(0);
        }
        kept.checked_mul(10_i128.checked_pow(u32::try_from(i32::from(new_scale) - places).ok()?)?)
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the size is checked first")]
pub(crate) fn round_double(value: f64, places: i32, rounding: Rounding) -> f64 {
    if let Ok(places @ 0..=18) = u8::try_from(places) {
        let unit = power_of_ten(places) as i64 as f64;
        let scaled = value.abs() * unit;
        let whole = scaled as i64 as f64;
        let signed = |size: f64| (size / unit).copysign(value) + 0.0;
        match rounding {
            // Hive cuts the binary value, not its digits, and the product may have been rounded up to a whole number.
            Rounding::Down if scaled < 1e15 => {
                return signed(whole - f64::from(value.abs().mul_add(unit, -whole) < 0.0));
            }
            // The tie has at most 15 digits, so only the DOUBLE nearest to it prints as it, and the rest keep their side.
            Rounding::HalfUp | Rounding::HalfEven if scaled < 1e13 => {
                let (tie, goes_up) = ((whole + 0.5) / unit, rounding == Rounding::HalfUp || whole as i64 % 2 == 1);
                return signed(whole + f64::from(value.abs() > tie || (value.abs() == tie && goes_up)));
            }
            Rounding::HalfUp if places == 0 => return signed(scaled.round()),
            _ => {}
        }
    }
    round_digits(value, places, rounding).unwrap_or(value + 0.0)
}

/// `None` if there is nothing to round.
#[inline(never)]
fn round_digits(value: f64, places: i32, rounding: Rounding) -> Option<f64> {
    let text = format!("{value:e}");
    let (mantissa, exponent) = text.split_once('e')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let scale = i32::try_from(fraction.len()).ok()? - exponent.parse::<i32>().ok()?;
    let places = places.max(-400);
    let dropped = u8::try_from(scale.checked_sub(places)?.min(100)).ok()?;
    let kept = rounding.drop_digits([whole, fraction].concat().parse().ok()?, dropped);
    format!("{kept}e{}", -places).parse().ok()
}

/// `round`, `bround` and `trunc`, which keep the type of their argument.
pub(super) fn round(call: &Call, rounding: Rounding) -> Result<Scalar> {
    let has_places = call.arity(1..=2)? == 2;
    let ty = number_type(call, 0)?;
    integer_type(call, 1)?;
    let rounded = match ty {
        HiveType::Decimal(precision, scale) => decimal(call, precision, scale, rounding)?,
        HiveType::Float | HiveType::Double => doubles(call, rounding).then_cast(ty),
        _ => with_integer!(ty, T => Scalar::binary::<T, Int32Type, T>([ty.clone(), HiveType::Int], ty, move |value, places| {
            if places >= 0 { Some(value) } else { rounding.decimal(value.into(), 0, places, 0)?.try_into().ok() }
        }))
        .refusing_overflow(call.name),
    };
    Ok(if has_places { rounded } else { with_zero_places(rounded) })
}

fn doubles(call: &Call, rounding: Rounding) -> Scalar {
    let (parameters, round) = ([HiveType::Double, HiveType::Int], move |x, places| round_double(x, places, rounding));
    let places = if call.arguments.len() == 1 { Some(0) } else { call.constant_integer(1) };
    let Some(places @ 0..=18) =
        places.and_then(|places| u8::try_from(places).ok()).filter(|_| rounding != Rounding::Down)
    else {
        return Scalar::binary::<Float64Type, Int32Type, Float64Type>(
            parameters,
            HiveType::Double,
            move |x, places| Some(round(x, places)),
        );
    };
    let unit = EXACT_POWERS[usize::from(places)];
    // Clear of a tie by more than the product's error, the binary value rounds as its digits do.
    let quick = move |value: f64| {
        let (scaled, nearest) = (value * unit, value * unit + NO_FRACTION - NO_FRACTION);
        (nearest / unit, (scaled.abs() < 1e13) & ((scaled - nearest).abs() < 0.49))
    };
    let plain = move |value| Some(round(value, places.into()));
    Scalar::mostly::<Float64Type, Float64Type>(HiveType::Double, HiveType::Double, quick, plain).ignoring(HiveType::Int)
}

fn with_zero_places(Scalar { mut parameters, returns, kernel, .. }: Scalar) -> Scalar {
    parameters.truncate(1);
    let zero = Value::Constant(Arc::new(Int32Array::from(vec![0])));
    Scalar::new(parameters, returns, move |arguments, rows| {
        kernel.evaluate(&[arguments[0].clone(), zero.clone()], rows)
    })
}

fn decimal(call: &Call, precision: u8, scale: u8, rounding: Rounding) -> Result<Scalar> {
    let (new_precision, new_scale) = if rounding == Rounding::Down {
        // Hive's `trunc` gives DECIMAL(38,18), which here gives way to a longer whole part.
        (MAX_PRECISION, (MAX_PRECISION - (precision - scale)).min(scale.max(18)))
    } else if call.arguments.get(1).is_some_and(|places| places.constant.is_none()) {
        return Err(call.error("takes a constant number of places for a DECIMAL, as that is the scale of the result"));
    } else {
        let places = call.constant_integer(1).unwrap_or(0);
        let new_scale = u8::try_from(places.clamp(0, MAX_PRECISION.into())).unwrap_or(0);
        let whole = precision - scale + u8::from(places < scale.into());
        ((whole + new_scale).clamp(1, MAX_PRECISION), new_scale)
    };
    Ok(Scalar::binary::<Decimal128Type, Int32Type, Decimal128Type>(
        [HiveType::Decimal(precision, scale), HiveType::Int],
        HiveType::Decimal(new_precision, new_scale),
        move |value, places| fit(rounding.decimal(value, scale, places, new_scale)?, new_precision),
    ))
}

/// `floor` and `ceil`, which give a BIGINT, or a DECIMAL for a DECIMAL.
pub(super) fn whole(call: &Call, rounding: Rounding) -> Result<Scalar> {
    call.arity(1..=1)?;
    Ok(match number_type(call, 0)? {
        ty @ HiveType::Decimal(precision, scale) => {
            let returns = HiveType::Decimal((precision - scale + 1).min(MAX_PRECISION), 0);
            Scalar::unary::<Decimal128Type, Decimal128Type>(ty, returns, move |x| Some(rounding.drop_digits(x, scale)))
        }
        ty if ty.is_integer() => Scalar::identity(HiveType::BigInt),
        _ if rounding == Rounding::Floor => to_bigint(f64::floor),
        _ => to_bigint(f64::ceil),
    })
}

#[expect(clippy::cast_possible_truncation, reason = "saturates, as in Hive")]
fn to_bigint(whole: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static) -> Scalar {
    let quick = move |x: f64| {
        let bits = (whole(x) + NO_FRACTION).to_bits().wrapping_sub(NO_FRACTION.to_bits());
        (bits.cast_signed(), x.abs() < 1e15)
    };
    Scalar::mostly::<Float64Type, Int64Type>(HiveType::Double, HiveType::BigInt, quick, move |x| Some(whole(x) as i64))
}
