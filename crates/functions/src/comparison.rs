//! Turns the sides of a comparison into keys of one Arrow type, on which plain `=`, `<` and hashing are right.
//!
//! A column is left alone wherever it can be, so that file statistics and dictionaries still apply to it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, BooleanArray};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use skep_types::columns::pack;
use skep_types::{HiveType, Mode, collect, parse};

use crate::coercion::comparison_type;
use crate::{Argument, Error, Result, Scalar, Value, cast};

/// Where BIGINT meets STRING. A string with a fraction lies halfway between two integers, which compares the same.
const EXACT: HiveType = HiveType::Decimal(21, 1);
/// A key of that type beyond every BIGINT.
const BEYOND: i128 = 10_i128.pow(20);

/// For each of some values that are compared with each other, as by `=` or BETWEEN, the call that makes its key, or
/// `None` if it is its own key. Each call's one parameter is the value's own type.
pub fn comparison_keys(sides: &[Argument]) -> Result<Vec<Option<Scalar>>> {
    let mut columns = sides.iter().enumerate().filter(|(_, side)| side.constant.is_none());
    let only_column = columns.next().filter(|_| columns.next().is_none());
    let is_exact = sides.iter().any(|side| side.ty == HiveType::BigInt)
        && sides.iter().any(|side| side.ty.is_text())
        && all_are(sides, |ty| ty.is_integer() || ty.is_text());
    // Hive reads constants in the type of a FLOAT or CHAR column, so that 0.1 equals 0.1 and padding does not count.
    let key_type = match only_column.map(|(_, column)| &column.ty) {
        _ if is_exact => EXACT,
        Some(HiveType::Float) if all_are(sides, |ty| ty.is_numeric() || ty.is_text()) => HiveType::Float,
        Some(HiveType::Char(_)) if all_are(sides, HiveType::is_text) => HiveType::Char(u16::MAX),
        _ => shared_type(sides)?,
    };
    let key = |ty: &HiveType| if is_exact && ty.is_text() { Ok(Some(exact_key(ty))) } else { plain_key(ty, &key_type) };
    let keys = sides.iter().map(|side| key(&side.ty)).collect::<Result<Vec<_>>>()?;
    Ok(only_column.and_then(|(index, _)| in_type_of_column(index, sides, &keys, &key_type)).unwrap_or(keys))
}

/// How a value is compared with a constant.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// Whether a value below the constant passes.
    pub less: bool,
    /// Whether the constant itself passes.
    pub equal: bool,
    /// Whether a value above the constant passes.
    pub greater: bool,
}

/// The call that compares a key with `constant`, a key of the same type, and does not read its second argument.
///
/// `None` for NULL, and for the types that are no quicker to compare this way than by Arrow.
pub fn compare_with(comparison: Comparison, constant: &dyn Array) -> Option<Scalar> {
    fn of<T: ArrowPrimitiveType>(
        ty: HiveType,
        Comparison { less, equal, greater }: Comparison,
        constant: &dyn Array,
    ) -> Option<Scalar> {
        let constant = constant.as_primitive::<T>().iter().next()??;
        let test = Scalar::of_column(ty.clone(), HiveType::Boolean, move |array| {
            let flags = skep_simd::map(array.as_primitive::<T>().values().iter(), move |value| {
                u8::from(less & value.is_lt(constant) | equal & value.is_eq(constant) | greater & value.is_gt(constant))
            });
            Ok(Arc::new(BooleanArray::new(pack(&flags), array.nulls().cloned())))
        });
        Some(test.ignoring(ty))
    }
    match constant.data_type() {
        DataType::Int32 => of::<Int32Type>(HiveType::Int, comparison, constant),
        DataType::Int64 => of::<Int64Type>(HiveType::BigInt, comparison, constant),
        DataType::Date32 => of::<Date32Type>(HiveType::Date, comparison, constant),
        DataType::Float64 => of::<Float64Type>(HiveType::Double, comparison, constant),
        _ => None,
    }
}

fn all_are(sides: &[Argument], test: fn(&HiveType) -> bool) -> bool {
    sides.iter().all(|side| side.ty == HiveType::Void || test(&side.ty))
}

fn shared_type(sides: &[Argument]) -> Result<HiveType> {
    let common = sides.iter().try_fold(HiveType::Void, |common, side| {
        comparison_type(&common, &side.ty)
            .ok_or_else(|| Error::Arguments(format!("cannot compare {common} with {}; CAST one of them", side.ty)))
    })?;
    Ok(if common == HiveType::Void { HiveType::Boolean } else { common })
}

fn plain_key(ty: &HiveType, key_type: &HiveType) -> Result<Option<Scalar>> {
    let is_char = |ty: &HiveType| matches!(ty, HiveType::Char(_));
    let same_layout = ty == key_type || (ty.is_text() && key_type.is_text() && (is_char(ty) || !is_char(key_type)));
    let converted = cast(ty, key_type, Mode::Explicit)?;
    if !matches!(key_type, HiveType::Float | HiveType::Double) || ty.is_integer() {
        return Ok((!same_layout).then_some(converted));
    }
    Ok(Some(converted.then(key_type.clone(), |array| Ok(without_negative_zero(array)))))
}

/// Arrow orders floating-point numbers by their bits, where -0.0 is less than 0.0 and NaNs differ.
fn without_negative_zero(array: &ArrayRef) -> ArrayRef {
    match array.as_primitive_opt::<Float32Type>() {
        Some(floats) => Arc::new(floats.unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x + 0.0 })),
        None => {
            let doubles = array.as_primitive::<Float64Type>();
            Arc::new(doubles.unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x + 0.0 }))
        }
    }
}

fn exact_key(ty: &HiveType) -> Scalar {
    Scalar::of_column(ty.clone(), EXACT, |array| {
        let text = array.as_string_view();
        let keys = (0..text.len()).map(|row| exact_tenths(parse::trim(text.value(row).as_bytes())));
        Ok(collect::<Decimal128Type>(keys, text.nulls(), &EXACT))
    })
}

#[expect(clippy::cast_possible_truncation, reason = "the value is clamped")]
fn exact_tenths(text: &[u8]) -> Option<i128> {
    const UNIT: i128 = 10_i128.pow(18);
    if let Some(integer) = parse::bigint(text).filter(|_| !text.contains(&b'.')) {
        return Some(i128::from(integer) * 10);
    }
    let approximate = parse::double(text)?;
    let (floor, has_fraction) = match parse::decimal(text, 38, 18) {
        Some(digits) if digits != 0 => (digits.div_euclid(UNIT), digits % UNIT != 0),
        _ if approximate.is_nan() => return Some(BEYOND),
        _ => (approximate.floor().clamp(-1e19, 1e19) as i128, approximate.fract() != 0.0),
    };
    Some((floor * 10 + if has_fraction { 5 } else { 0 }).clamp(-BEYOND, BEYOND))
}

/// If the type of the one column holds each constant exactly, the keys that convert those and spare the column.
fn in_type_of_column(
    index: usize,
    sides: &[Argument],
    keys: &[Option<Scalar>],
    key_type: &HiveType,
) -> Option<Vec<Option<Scalar>>> {
    let ty = &sides[index].ty;
    let column_key = keys[index].as_ref().filter(|_| keeps_order(ty, key_type))?;
    let apply = |key: &Scalar, value: &ArrayRef| key.kernel.evaluate(&[Value::Constant(Arc::clone(value))], 1).ok();
    let narrow = |(side, key): (&Argument, &Option<Scalar>)| {
        let Some(constant) = &side.constant else { return Some(None) };
        let wide = key.as_ref().map_or_else(|| Some(Arc::clone(constant)), |key| apply(key, constant))?;
        let narrow = skep_types::cast(&wide, key_type, ty, Mode::Explicit).ok()?;
        let is_same = *apply(column_key, &narrow)? == *wide && !is_real_zero(&narrow, ty);
        is_same.then(|| Some(Scalar::constant(vec![side.ty.clone()], ty.clone(), narrow)))
    };
    sides.iter().zip(keys).map(narrow).collect()
}

/// Whether distinct values of a type stay distinct, and in order, as keys.
fn keeps_order(ty: &HiveType, key_type: &HiveType) -> bool {
    use HiveType::*;
    match (ty, key_type) {
        (Decimal(_, scale), Decimal(_, key_scale)) => scale <= key_scale,
        (Decimal(precision, _), Double) => *precision <= 15,
        (Date, Timestamp) | (Float, Float) | (TinyInt | SmallInt | Int | Float | Double, Double) => true,
        (_, Decimal(..)) => ty.is_integer(),
        _ => ty.is_integer() && key_type.is_integer(),
    }
}

/// Zero is the one constant against which a column's -0.0 would compare wrongly.
fn is_real_zero(value: &ArrayRef, ty: &HiveType) -> bool {
    match ty {
        HiveType::Float => value.as_primitive::<Float32Type>().value(0) == 0.0,
        HiveType::Double => value.as_primitive::<Float64Type>().value(0) == 0.0,
        _ => false,
    }
}
