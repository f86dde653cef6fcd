//! Arithmetic and comparison keys against plain integer arithmetic.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Float64Array, Int32Array, Int64Array, make_comparator};
use arrow::datatypes::{Decimal128Type, Float64Type, i256};
use proptest::prelude::*;
use skep_functions::coercion::comparison_keys;
use skep_functions::{Argument, Registry, Result, Scalar, Value};
use skep_types::{HiveType, Mode, cast, parse};

use crate::support::{call_typed, context, seeded, strings};

type Typed = (HiveType, ArrayRef);

fn evaluate(scalar: &Scalar, values: &[Typed]) -> Result<ArrayRef> {
    let converted = values.iter().zip(&scalar.parameters);
    let values = converted.map(|((from, array), to)| Value::Rows(cast(array, from, to, Mode::Explicit).unwrap()));
    scalar.kernel.evaluate(&values.collect::<Vec<_>>(), 1)
}

fn call(name: &str, values: &[Typed]) -> Result<Typed> {
    let arguments: Vec<_> = values.iter().map(|(ty, _)| Argument { ty: ty.clone(), constant: None }).collect();
    let scalar = Registry::default().find(name).unwrap().bind_scalar(&arguments, &context())?;
    Ok((scalar.returns.clone(), evaluate(&scalar, values)?))
}

fn int(value: i32) -> Typed {
    (HiveType::Int, Arc::new(Int32Array::from(vec![value])))
}

/// Digits, and the column that holds them.
fn any_decimal() -> impl Strategy<Value = (i256, u8, Typed)> {
    (1_u8..=38, any::<u8>(), any::<i128>(), 0..127).prop_map(|(precision, scale, digits, shift)| {
        let (scale, digits) = (scale % (precision + 1), (digits >> shift) % 10_i128.pow(precision.into()));
        let ty = HiveType::Decimal(precision, scale);
        let array: ArrayRef = Arc::new(Decimal128Array::from(vec![digits]).with_data_type(ty.arrow()));
        (i256::from_i128(digits), scale, (ty, array))
    })
}

fn power(exponent: u8) -> i256 {
    i256::from_i128(10).wrapping_pow(exponent.into())
}

/// `dividend / divisor` at the scale of `result`, rounded half up, or `None` if it does not fit.
fn expected(dividend: i256, divisor: i256, result: &HiveType) -> Option<i128> {
    let HiveType::Decimal(precision, _) = *result else { panic!("{result} is no decimal") };
    let (quotient, rest) = (dividend.checked_div(divisor)?, dividend.checked_rem(divisor)?);
    let step = if (rest + rest).wrapping_abs() >= divisor.wrapping_abs() {
        rest.signum() * divisor.signum()
    } else {
        i256::ZERO
    };
    (quotient + step).to_i128().filter(|digits| digits.unsigned_abs() < 10_u128.pow(precision.into()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn decimal_results_are_exact_then_rounded((a, s1, left) in any_decimal(), (b, s2, right) in any_decimal()) {
        for name in ["+", "-", "*", "/", "%"] {
            let (ty, result) = call(name, &[left.clone(), right.clone()]).unwrap();
            let HiveType::Decimal(_, scale) = ty else { panic!("{ty} is no decimal") };
            let common = s1.max(s2);
            let (x, y) = (a * power(common - s1), b * power(common - s2));
            let (dividend, divisor) = match name {
                "+" => (Some(x + y), power(common - scale)),
                "-" => (Some(x - y), power(common - scale)),
                "*" => (Some(a * b), power(s1 + s2 - scale)),
                "/" => (a.checked_mul(power(scale + s2 - s1)), b),
                _ => (x.checked_rem(y), power(common - scale)),
            };
            let result = result.as_primitive::<Decimal128Type>().iter().next().flatten();
            prop_assert_eq!(result, dividend.and_then(|dividend| expected(dividend, divisor, &ty)), "{}", name);
        }
    }

    #[test]
    fn integers_are_right_or_refused(a: i32, b: i32, shift in 0..32) {
        let b = b >> shift;
        for (name, exact) in [("+", a.checked_add(b)), ("-", a.checked_sub(b)), ("*", a.checked_mul(b))] {
            let result = call(name, &[int(a), int(b)]).map_err(|error| error.to_string().contains("overflows INT"));
            prop_assert_eq!(result, exact.map(int).ok_or(true));
        }
    }

    #[test]
    fn remainders_by_a_constant(a: i32, b in 1_i32..=i32::MAX, shift in 0_u32..31) {
        let b = i32::max(b >> shift, 1);
        let values = [Value::Rows(int(a).1), Value::Constant(int(b).1)];
        for (name, exact) in [("%", a % b), ("pmod", a.rem_euclid(b))] {
            prop_assert_eq!(&call_typed(name, &values, &[HiveType::Int, HiveType::Int]), &int(exact).1);
        }
    }

    #[test]
    fn a_double_rounds_as_its_digits_do(text in "-?[0-9]{1,9}\\.[0459]{1,6}", places in 0_u8..7) {
        let value: ArrayRef = Arc::new(Float64Array::from(vec![text.parse::<f64>().unwrap()]));
        let arguments = [(HiveType::Double, value.clone()), int(places.into())];
        let (_, rounded) = call("round", &arguments).unwrap();
        let values = [Value::Rows(value), Value::Constant(arguments[1].1.clone())];
        prop_assert_eq!(&call_typed("round", &values, &[HiveType::Double, HiveType::Int]), &rounded);
        let digits = parse::decimal(text.as_bytes(), 38, places).unwrap();
        prop_assert_eq!(rounded.as_primitive::<Float64Type>().value(0), format!("{digits}e-{places}").parse::<f64>().unwrap());
    }

    #[test]
    fn format_number_rounds_the_exact_value(text in "-?[0-9]{1,8}\\.[0459]{1,6}", places in 0_u8..5) {
        let value: f64 = text.parse().unwrap();
        let column = (HiveType::Double, Arc::new(Float64Array::from(vec![value])) as ArrayRef);
        let (_, formatted) = call("format_number", &[column, int(places.into())]).unwrap();
        let formatted = formatted.as_string_view().value(0);
        prop_assert_eq!(formatted.replace(',', ""), format!("{value:.0$}", places.into()));
        let mut groups = formatted.trim_start_matches('-').split('.').next().unwrap().split(',').map(str::len);
        prop_assert!(groups.next().is_some_and(|first| (1..=3).contains(&first)) && groups.all(|rest| rest == 3));
    }

    #[test]
    fn a_bigint_compares_exactly_with_a_string(number: i64, shift in 0..60, tenths in -12_i128..12, is_constant: bool) {
        let number = number >> shift;
        let other = i128::from(number) * 10 + tenths;
        let text = format!("{}{}.{}", if other < 0 { "-" } else { "" }, other.abs() / 10, other.abs() % 10);
        let left: Typed = (HiveType::BigInt, Arc::new(Int64Array::from(vec![number])));
        let right: Typed = (HiveType::String, strings(&[text.trim_end_matches(".0")]));
        let column = Argument { ty: HiveType::BigInt, constant: None };
        let keys = comparison_keys(&[column, Argument { ty: HiveType::String, constant: is_constant.then(|| right.1.clone()) }]).unwrap();
        let key = |key: Option<Scalar>, side: Typed| key.map_or(side.1.clone(), |key| evaluate(&key, &[side]).unwrap());
        let (left, right) = (key(keys[0].clone(), left), key(keys[1].clone(), right));
        prop_assert_eq!(right.null_count(), 0);
        prop_assert_eq!(make_comparator(&left, &right, Default::default()).unwrap()(0, 0), 0.cmp(&tenths));
    }
}
