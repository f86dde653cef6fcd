//! The kernels that read strings a block at a time, against the standard library.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, StringViewArray, UInt32Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use proptest::collection::vec;
use proptest::prelude::*;
use skep_functions::Value;
use skep_types::HiveType;

use crate::support::{call, call_typed, seeded, strings};

const TEXT: &str = "[abZ,]{0,14}|[abZ,]{28,70}|[abZ,ß数]{0,40}|a{250,300}b";

fn text(text: &str) -> Value {
    Value::Constant(strings(&[text]))
}

fn number(number: usize) -> Value {
    Value::Constant(Arc::new(Int32Array::from(vec![i32::try_from(number).unwrap()])))
}

#[track_caller]
fn check(got: &ArrayRef, texts: &[String], expected: impl Fn(&str) -> String) {
    let expected = strings(&Vec::from_iter(texts.iter().map(|text| expected(text))));
    assert_eq!(&cast(got, &DataType::Utf8View).unwrap(), &expected);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn agree_with_the_standard_library(texts in vec(TEXT, 1..20), part in "[abZ数]{0,4}", count in 0..50_usize) {
        use HiveType::{Int, String as Text};
        let rows = || Value::Rows(strings(&texts));
        check(&call("length", &[rows()]), &texts, |text| text.chars().count().to_string());
        check(&call("upper", &[rows()]), &texts, str::to_uppercase);
        check(&call("hex", &[rows()]), &texts, |text| text.bytes().map(|byte| format!("{byte:02X}")).collect());
        check(&call("concat", &[rows(), text(&part), rows()]), &texts, |text| format!("{text}{part}{text}"));
        check(&call("concat_ws", &[text(&part), rows(), rows()]), &texts, |text| format!("{text}{part}{text}"));
        check(&call("translate", &[rows(), text("aba"), text("ba!")]), &texts, |text| {
            text.chars().map(|c| match c { 'a' => 'b', 'b' => 'a', other => other }).collect()
        });
        check(&call("instr", &[rows(), text(&part)]), &texts, |text| {
            text.find(&part).map_or(0, |at| text[..at].chars().count() + 1).to_string()
        });
        check(&call_typed("substr", &[rows(), number(3), number(count)], &[Text, Int, Int]), &texts, |text| {
            text.chars().skip(2).take(count).collect()
        });
        check(&call_typed("lpad", &[rows(), number(count), text("0")], &[Text, Int, Text]), &texts, |text| {
            format!("{text:0>count$.count$}")
        });
        let (list, pieces) = (HiveType::array(Text), call("split", &[rows(), text(",")]));
        let sorted = call_typed("sort_array", &[Value::Rows(pieces)], std::slice::from_ref(&list));
        check(&call_typed("concat_ws", &[text("|"), Value::Rows(sorted)], &[Text, list]), &texts, |text| {
            let mut pieces: Vec<_> = text.split(',').collect();
            pieces.sort_unstable();
            pieces.join("|")
        });
    }

    #[test]
    fn a_choice_gives_the_first_value_whose_condition_is_true(
        rows in vec((any::<[Option<bool>; 2]>(), vec(proptest::option::of("[0-9]{1,2}|1[0-9]{14}"), 2)), 2..150),
        ty in proptest::sample::select(vec![HiveType::String, HiveType::BigInt, HiveType::Decimal(20, 0)]),
    ) {
        let typed = |texts: Vec<Option<&str>>| cast(&StringViewArray::from(texts), &ty.arrow()).unwrap();
        let condition = |n: usize| Arc::new(BooleanArray::from_iter(rows.iter().map(|row| row.0[n]))) as ArrayRef;
        let value = |n: usize| typed(rows.iter().map(|row| row.1[n].as_deref()).collect());
        let later = |array: ArrayRef| Value::Rows(array.slice(1, array.len() - 1));
        let constant = Value::Constant(typed(vec![Some("1234567890123")]));
        let arguments = [later(condition(0)), later(value(0)), later(condition(1)), constant, later(value(1))];
        let got = skep_functions::choose(&ty, 2).unwrap().kernel.evaluate(&arguments, rows.len() - 1).unwrap();
        let expected = rows[1..].iter().map(|(conditions, values)| match conditions {
            [Some(true), _] => values[0].as_deref(),
            [_, Some(true)] => Some("1234567890123"),
            _ => values[1].as_deref(),
        });
        prop_assert_eq!(&got, &typed(expected.collect()));
    }
}

/// As an outer join leaves them. Copied for each row, they would pass the limit of a batch.
#[test]
fn long_strings_beneath_nulls_are_not_copied() {
    let rows = UInt32Array::from_iter((0..8192).map(|row| (row == 5).then_some(1)));
    let column = Value::Rows(arrow::compute::take(&strings(&["x".repeat(300_000), "y".into()]), &rows, None).unwrap());
    let joined = call("concat", &[column.clone(), Value::Constant(strings(&["!"]))]);
    for (answers, expected) in [(joined, "y!"), (call("hex", &[column]), "79")] {
        assert_eq!((answers.null_count(), answers.as_string_view().value(5)), (8191, expected));
    }
}
