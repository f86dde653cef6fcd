//! The operators on numbers and bits. An integer that overflows is an error; a division by zero is NULL.

mod decimal;

use arrow::array::ArrowNativeTypeOp;
use arrow::datatypes::{Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use skep_types::HiveType;

use crate::coercion::{is_interval, is_moment, wider_number};
use crate::function::Builtin;
use crate::{Call, Result, Scalar, dates};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("+", "a + b", "The sum of two numbers, or of a moment and an interval.", |call| {
        if call.arguments.len() == 1 { positive(call) } else { arithmetic(call, Operator::Add) }
    }),
    Builtin::scalar("-", "a - b", "The difference of two numbers, moments or intervals.", |call| {
        if call.arguments.len() == 1 { negative(call) } else { arithmetic(call, Operator::Subtract) }
    }),
    Builtin::scalar("*", "a * b", "The product.", |call| arithmetic(call, Operator::Multiply)),
    Builtin::scalar("/", "a / b", "The quotient, a DOUBLE even for integers; NULL if b is 0.", |call| {
        arithmetic(call, Operator::Divide)
    }),
    Builtin::scalar("%", "a % b", "The remainder, with the sign of a; NULL if b is 0.", |call| {
        arithmetic(call, Operator::Remainder)
    })
    .aliases(&["mod"]),
    Builtin::scalar("pmod", "pmod(a, b)", "The remainder, with the sign of b; NULL if b is 0.", |call| {
        arithmetic(call, Operator::Modulo)
    }),
    Builtin::scalar("div", "a div b", "The quotient of two integers, rounded toward zero; NULL if b is 0.", div),
    Builtin::scalar("negative", "negative(a)", "-a.", negative),
    Builtin::scalar("positive", "positive(a)", "+a.", positive),
    Builtin::scalar("&", "a & b", "The bits set in both integers.", |call| bitwise(call, |a, b| a & b)),
    Builtin::scalar("|", "a | b", "The bits set in either integer.", |call| bitwise(call, |a, b| a | b)),
    Builtin::scalar("^", "a ^ b", "The bits set in just one integer.", |call| bitwise(call, |a, b| a ^ b)),
    Builtin::scalar("~", "~a", "An integer with each bit flipped.", complement),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Modulo,
}

/// Evaluates `$body` with `$T` as the Arrow type of the integer type `$ty`.
macro_rules! with_integer {
    ($ty:expr, $T:ident => $body:expr) => {
        match $ty {
            skep_types::HiveType::TinyInt => {
                type $T = arrow::datatypes::Int8Type;
                $body
            }
            skep_types::HiveType::SmallInt => {
                type $T = arrow::datatypes::Int16Type;
                $body
            }
            skep_types::HiveType::Int => {
                type $T = arrow::datatypes::Int32Type;
                $body
            }
            _ => {
                type $T = arrow::datatypes::Int64Type;
                $body
            }
        }
    };
}
pub(crate) use with_integer;

/// The numeric type in which an argument is read: its own, or DOUBLE for a string or NULL.
pub(crate) fn number_type(call: &Call, index: usize) -> Result<HiveType> {
    match call.ty(index) {
        ty if ty.is_numeric() => Ok(ty.clone()),
        _ => call.parameter::<f64>(index),
    }
}

/// The type of an argument that must be an integer, and INT for NULL.
pub(crate) fn integer_type(call: &Call, index: usize) -> Result<HiveType> {
    match call.ty(index) {
        ty if ty.is_integer() => Ok(ty.clone()),
        HiveType::Void => Ok(HiveType::Int),
        _ => Err(call.wrong_type(index, "an integer")),
    }
}

fn arithmetic(call: &Call, operator: Operator) -> Result<Scalar> {
    call.arity(2..=2)?;
    let has_time = call.arguments.iter().any(|argument| is_moment(&argument.ty) || is_interval(&argument.ty));
    if has_time && matches!(operator, Operator::Add | Operator::Subtract) {
        return dates::add(call, operator == Operator::Subtract);
    }
    Ok(match wider_number(&number_type(call, 0)?, &number_type(call, 1)?) {
        HiveType::Decimal(..) => decimal::arithmetic(call, operator),
        HiveType::Float if operator != Operator::Divide => floats(operator),
        ty if ty.is_integer() && operator != Operator::Divide => integers(call, ty, operator),
        _ => doubles(operator),
    })
}

fn integers(call: &Call, ty: HiveType, operator: Operator) -> Scalar {
    let pair = [ty.clone(), ty.clone()];
    if let (Operator::Remainder | Operator::Modulo, Some(divisor @ 2..)) = (operator, call.constant_integer(1)) {
        match (&ty, i32::try_from(divisor)) {
            (HiveType::Int, Ok(divisor)) => return int_remainder(divisor, operator == Operator::Modulo),
            (HiveType::BigInt, _) => return bigint_remainder(divisor, operator == Operator::Modulo),
            _ => {}
        }
    }
    with_integer!(ty, T => match operator {
        Operator::Add => Scalar::binary::<T, T, T>(pair, ty, sum).refusing_overflow(call.name),
        Operator::Subtract => Scalar::binary::<T, T, T>(pair, ty, difference).refusing_overflow(call.name),
        Operator::Multiply if ty == HiveType::Int => {
            let product = |a, b| (i64::from(a) * i64::from(b)).try_into().ok();
            Scalar::binary::<Int32Type, Int32Type, Int32Type>(pair, ty, product).refusing_overflow(call.name)
        }
        Operator::Multiply => Scalar::binary::<T, T, T>(pair, ty, |a, b| a.checked_mul(b)).refusing_overflow(call.name),
        _ => Scalar::binary::<T, T, T>(pair, ty, move |a, b| {
            let rest = (b != 0).then(|| a.wrapping_rem(b))?;
            Some(if operator == Operator::Modulo && rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
        }),
    })
}

/// `checked_add`, in a form that vectors can compute.
#[inline(always)]
pub(crate) fn sum<T: ArrowNativeTypeOp>(a: T, b: T) -> Option<T> {
    let sum = a.add_wrapping(b);
    ((sum < a) == (b < T::ZERO)).then_some(sum)
}

/// `checked_sub`, in a form that vectors can compute.
#[inline(always)]
pub(crate) fn difference<T: ArrowNativeTypeOp>(a: T, b: T) -> Option<T> {
    let difference = a.sub_wrapping(b);
    ((difference > a) == (b < T::ZERO)).then_some(difference)
}

/// The remainder by a constant above one. The quotient comes from a multiplication, after Granlund and Montgomery.
macro_rules! remainder {
    ($name:ident, $T:ty, $ty:expr, $signed:ident, $unsigned:ident, $wide:ident) => {
        #[expect(clippy::cast_possible_truncation, reason = "the inverse and the quotient fit")]
        fn $name(divisor: $signed, is_modulo: bool) -> Scalar {
            const SIGN: u32 = $signed::BITS - 1;
            let (lift, divisor) = (if is_modulo { divisor } else { 0 }, divisor.cast_unsigned());
            let shift = SIGN + (divisor - 1).ilog2() + 1;
            let inverse = $wide::div_ceil(1 << shift, divisor.into()) as $unsigned;
            let remainder = Scalar::total::<$T, $T>(
                $ty,
                $ty,
                #[inline(always)]
                move |a| {
                    let quotient = (($wide::from(a.unsigned_abs()) * $wide::from(inverse)) >> shift) as $unsigned;
                    let size = (a.unsigned_abs() - quotient * divisor).cast_signed();
                    let rest = (size ^ (a >> SIGN)) - (a >> SIGN);
                    rest + (lift & (rest >> SIGN))
                },
            );
            remainder.ignoring($ty)
        }
    };
}
remainder!(int_remainder, Int32Type, HiveType::Int, i32, u32, u64);
remainder!(bigint_remainder, Int64Type, HiveType::BigInt, i64, u64, u128);

macro_rules! reals {
    ($name:ident, $T:ty, $native:ident, $ty:expr) => {
        fn $name(operator: Operator) -> Scalar {
            fn of(f: impl Fn($native, $native) -> Option<$native> + Copy + Send + Sync + 'static) -> Scalar {
                // x86 makes NaNs with the sign bit set, which Arrow would sort below all numbers.
                Scalar::binary::<$T, $T, $T>([$ty, $ty], $ty, move |a, b| {
                    f(a, b).map(|x| if x.is_nan() { $native::NAN } else { x })
                })
            }
            match operator {
                Operator::Add => of(|a, b| Some(a + b)),
                Operator::Subtract => of(|a, b| Some(a - b)),
                Operator::Multiply => of(|a, b| Some(a * b)),
                Operator::Divide => of(|a, b| (b != 0.0).then(|| a / b)),
                Operator::Remainder => of(|a, b| (b != 0.0).then(|| a % b)),
                Operator::Modulo => of(|a, b| (b != 0.0).then(|| (a % b + b) % b)),
            }
        }
    };
}
reals!(floats, Float32Type, f32, HiveType::Float);
reals!(doubles, Float64Type, f64, HiveType::Double);

fn div(call: &Call) -> Result<Scalar> {
    call.arity(2..=2)?;
    integer_type(call, 0).and(integer_type(call, 1))?;
    call.try_map::<(i64, i64), i64>(|(a, b)| match a.checked_div(b) {
        None if b != 0 => Err(crate::Error::Value(format!("{a} div {b} overflows BIGINT; use / instead"))),
        quotient => Ok(quotient),
    })
}

fn signed_type(call: &Call) -> Result<HiveType> {
    call.arity(1..=1)?;
    if is_interval(call.ty(0)) { Ok(call.ty(0).clone()) } else { number_type(call, 0) }
}

fn positive(call: &Call) -> Result<Scalar> {
    Ok(Scalar::identity(signed_type(call)?))
}

fn negative(call: &Call) -> Result<Scalar> {
    let (ty, returns) = (signed_type(call)?, signed_type(call)?);
    Ok(match ty {
        HiveType::Float => {
            Scalar::unary::<Float32Type, Float32Type>(ty, returns, |x| Some(if x.is_nan() { x } else { -x }))
        }
        HiveType::Double => {
            Scalar::unary::<Float64Type, Float64Type>(ty, returns, |x| Some(if x.is_nan() { x } else { -x }))
        }
        HiveType::Decimal(..) | HiveType::IntervalDayTime => {
            Scalar::unary::<Decimal128Type, Decimal128Type>(ty, returns, i128::checked_neg)
        }
        HiveType::IntervalYearMonth => Scalar::unary::<Int32Type, Int32Type>(ty, returns, i32::checked_neg),
        _ => with_integer!(ty, T => Scalar::unary::<T, T>(ty, returns, |x| x.checked_neg()))
            .refusing_overflow("negative"),
    })
}

fn bitwise(call: &Call, f: impl Fn(i64, i64) -> i64 + Copy + Send + Sync + 'static) -> Result<Scalar> {
    call.arity(2..=2)?;
    let returns = wider_number(&integer_type(call, 0)?, &integer_type(call, 1)?);
    let wide = [HiveType::BigInt, HiveType::BigInt];
    Ok(Scalar::binary::<Int64Type, Int64Type, Int64Type>(wide, HiveType::BigInt, move |a, b| Some(f(a, b)))
        .then_cast(returns))
}

fn complement(call: &Call) -> Result<Scalar> {
    call.arity(1..=1)?;
    let ty = integer_type(call, 0)?;
    Ok(with_integer!(ty, T => Scalar::unary::<T, T>(ty.clone(), ty, |x| Some(!x))))
}
