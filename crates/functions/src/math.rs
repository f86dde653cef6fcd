//! Mathematical functions. A string is read as a DOUBLE.

mod bits;
mod random;
mod round;

use std::f64::consts;
use std::sync::Arc;

use arrow::array::Float64Array;
use arrow::datatypes::{Decimal128Type, Float64Type, Int32Type, Int64Type};
use skep_types::HiveType;

pub(crate) use round::{Rounding, round_double};

use crate::arithmetic::number_type;
use crate::function::Builtin;
use crate::kernel::Inputs;
use crate::{Call, Error, Result, Scalar, dates};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("round", "round(x[, places])", "x rounded half away from zero.", |call| {
        round::round(call, Rounding::HalfUp)
    }),
    Builtin::scalar("bround", "bround(x[, places])", "x rounded half to even.", |call| {
        round::round(call, Rounding::HalfEven)
    }),
    Builtin::scalar("floor", "floor(x)", "The largest whole number that is at most x.", |call| {
        round::whole(call, Rounding::Floor)
    }),
    Builtin::scalar("ceil", "ceil(x)", "The smallest whole number that is at least x.", |call| {
        round::whole(call, Rounding::Ceiling)
    })
    .aliases(&["ceiling"]),
    Builtin::scalar(
        "trunc",
        "trunc(x[, places]) or trunc(date, unit)",
        "x rounded toward zero, or the first day of the date's 'MM', 'Q' or 'YY' as a string.",
        |call| if call.ty(0).is_numeric() { round::round(call, Rounding::Down) } else { dates::trunc(call) },
    ),
    Builtin::scalar("abs", "abs(x)", "x without its sign.", abs),
    Builtin::scalar("sign", "sign(x)", "-1, 0 or 1.", sign),
    Builtin::scalar("pow", "pow(x, y)", "x to the power of y.", pow).aliases(&["power"]),
    Builtin::scalar("sqrt", "sqrt(x)", "The square root; NULL below 0.", |call| {
        real(call, |x| if x < 0.0 { None } else { Some(x.sqrt()) })
    }),
    Builtin::scalar("cbrt", "cbrt(x)", "The cube root.", |call| total(call, f64::cbrt)),
    Builtin::scalar("exp", "exp(x)", "e to the power of x.", |call| total(call, f64::exp)),
    Builtin::scalar("ln", "ln(x)", "The natural logarithm; NULL unless x is above 0.", |call| logarithm(call, 1.0)),
    Builtin::scalar(
        "log",
        "log([base, ]x)",
        "The logarithm, natural by default; NULL unless the base is above 1.",
        log,
    ),
    Builtin::scalar("log2", "log2(x)", "The logarithm to base 2.", |call| logarithm(call, consts::LN_2)),
    Builtin::scalar("log10", "log10(x)", "The logarithm to base 10.", |call| {
        real(call, |x| if x <= 0.0 { None } else { Some(x.log10()) })
    }),
    Builtin::scalar("sin", "sin(radians)", "The sine.", |call| total(call, f64::sin)),
    Builtin::scalar("cos", "cos(radians)", "The cosine.", |call| total(call, f64::cos)),
    Builtin::scalar("tan", "tan(radians)", "The tangent.", |call| total(call, f64::tan)),
    Builtin::scalar("asin", "asin(x)", "The arc sine, in radians.", |call| total(call, f64::asin)),
    Builtin::scalar("acos", "acos(x)", "The arc cosine, in radians.", |call| total(call, f64::acos)),
    Builtin::scalar("atan", "atan(x)", "The arc tangent, in radians.", |call| total(call, f64::atan)),
    Builtin::scalar("degrees", "degrees(radians)", "The angle in degrees.", |call| {
        total(call, |x| x * 180.0 / consts::PI)
    }),
    Builtin::scalar("radians", "radians(degrees)", "The angle in radians.", |call| {
        total(call, |x| x / 180.0 * consts::PI)
    }),
    Builtin::scalar("pi", "pi()", "π.", |call| constant(call, consts::PI)),
    Builtin::scalar("e", "e()", "Euler's number.", |call| constant(call, consts::E)),
    Builtin::scalar("factorial", "factorial(n)", "n!, or NULL outside 0 to 20.", |call| {
        call.map::<i64, i64>(|n| (0..=20).contains(&n).then(|| (1..=n).product()))
    }),
    Builtin::scalar(
        "width_bucket",
        "width_bucket(x, from, to, count)",
        "Which of count equal parts of the range holds x, from 1; 0 before it and count + 1 after.",
        width_bucket,
    ),
    Builtin::scalar(
        "rand",
        "rand([seed])",
        "A random DOUBLE from 0 up to 1; with a seed, Java's sequence.",
        random::rand,
    ),
    Builtin::scalar("bin", "bin(n)", "The binary digits of a BIGINT.", bits::bin),
    Builtin::scalar(
        "conv",
        "conv(digits, from, to)",
        "A number in another base, 2 to 36; signed if `to` is negative.",
        bits::conv,
    ),
    Builtin::scalar("shiftleft", "shiftleft(n, bits)", "n shifted left.", |call| {
        bits::shift(call, i32::wrapping_shl, i64::wrapping_shl)
    }),
    Builtin::scalar("shiftright", "shiftright(n, bits)", "n shifted right, keeping its sign.", |call| {
        bits::shift(call, i32::wrapping_shr, i64::wrapping_shr)
    }),
    Builtin::scalar(
        "shiftrightunsigned",
        "shiftrightunsigned(n, bits)",
        "n shifted right, with zeros on the left.",
        bits::shift_unsigned,
    ),
];

/// One NaN for all, so that it sorts and groups as one value.
#[inline(always)]
fn canonical(x: f64) -> f64 {
    if x.is_nan() { f64::NAN } else { x }
}

fn real(call: &Call, f: impl Fn(f64) -> Option<f64> + Copy + Send + Sync + 'static) -> Result<Scalar> {
    let parameter = f64::parameters(call)?.remove(0);
    Ok(Scalar::unary::<Float64Type, Float64Type>(parameter, HiveType::Double, move |x| f(x).map(canonical)))
}

fn total(call: &Call, f: fn(f64) -> f64) -> Result<Scalar> {
    real(call, move |x| Some(f(x)))
}

fn logarithm(call: &Call, ln_of_base: f64) -> Result<Scalar> {
    real(call, move |x| if x <= 0.0 { None } else { Some(x.ln() / ln_of_base) })
}

fn log(call: &Call) -> Result<Scalar> {
    if call.arity(1..=2)? == 1 {
        return logarithm(call, 1.0);
    }
    call.map::<(f64, f64), f64>(
        |(base, x)| if base <= 1.0 || x <= 0.0 { None } else { Some(canonical(x.ln() / base.ln())) },
    )
}

fn pow(call: &Call) -> Result<Scalar> {
    call.map::<(f64, f64), f64>(|(x, y)| {
        // C answers 1 for these, Java NaN.
        let undefined = y.is_nan() || (x.abs() == 1.0 && y.is_infinite());
        Some(if undefined { f64::NAN } else { canonical(x.powf(y)) })
    })
}

fn constant(call: &Call, value: f64) -> Result<Scalar> {
    call.arity(0..=0)?;
    Ok(Scalar::constant(Vec::new(), HiveType::Double, Arc::new(Float64Array::from(vec![value]))))
}

fn abs(call: &Call) -> Result<Scalar> {
    use HiveType::*;
    call.arity(1..=1)?;
    Ok(match number_type(call, 0)? {
        ty @ Decimal(..) => Scalar::unary::<Decimal128Type, Decimal128Type>(ty.clone(), ty, i128::checked_abs),
        Float | Double => Scalar::unary::<Float64Type, Float64Type>(Double, Double, |x| Some(x.abs())),
        BigInt => Scalar::unary::<Int64Type, Int64Type>(BigInt, BigInt, i64::checked_abs).refusing_overflow("abs"),
        _ => Scalar::unary::<Int32Type, Int32Type>(Int, Int, i32::checked_abs).refusing_overflow("abs"),
    })
}

fn sign(call: &Call) -> Result<Scalar> {
    match call.ty(0) {
        HiveType::Decimal(..) => call.map::<crate::kernel::Decimal, i32>(|x| x.signum().try_into().ok()),
        _ => total(call, |x| f64::from(i8::from(x > 0.0) - i8::from(x < 0.0))),
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the part lies between 0 and the count")]
fn width_bucket(call: &Call) -> Result<Scalar> {
    call.try_map::<(f64, f64, f64, i32), i32>(|(x, from, to, count)| {
        if count <= 0 || from == to {
            return Err(Error::Value(format!("width_bucket cannot cut the range {from} to {to} into {count} parts")));
        }
        let part = (f64::from(count) * (x - from) / (to - from)).floor();
        Ok((!part.is_nan()).then(|| (part.clamp(-1.0, count.into()) as i32).saturating_add(1)))
    })
}
