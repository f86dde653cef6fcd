use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use proptest::collection::vec;
use proptest::prelude::*;
use skep_functions::{Aggregate, Registry, Value};
use skep_types::HiveType;

use crate::support::{argument, context, seeded};

const GROUPS: usize = 4;

fn bind(name: &str, values: &[Value]) -> Aggregate {
    let ty = |value: &Value| if value.array().data_type().is_integer() { HiveType::BigInt } else { HiveType::Double };
    let arguments: Vec<_> = values.iter().map(|value| argument(ty(value), value)).collect();
    Registry::default().find(name).unwrap().bind_aggregate(&arguments, false, &context()).unwrap()
}

/// Aggregates pieces of `piece` rows apart, and merges their states one group at a time.
fn in_pieces(name: &str, values: &[Value], groups: &[u32], piece: usize) -> ArrayRef {
    let Aggregate { parameters, function, .. } = bind(name, values);
    let columns =
        values.iter().zip(&parameters).map(|(value, ty)| cast(&value.to_rows(groups.len()).unwrap(), &ty.arrow()));
    let columns: Vec<_> = columns.map(Result::unwrap).collect();
    let mut total = function.accumulator();
    for (number, groups) in groups.chunks(piece).enumerate() {
        let mut part = function.accumulator();
        let columns: Vec<_> = columns.iter().map(|column| column.slice(number * piece, groups.len())).collect();
        part.update(&columns, groups, GROUPS).unwrap();
        let states = part.states(0..GROUPS).unwrap();
        for group in 0..GROUPS {
            let state: Vec<_> = states.iter().map(|state| state.slice(group, 1)).collect();
            total.merge(&state, &[group.try_into().unwrap()], GROUPS).unwrap();
        }
    }
    let answers = total.values(0..GROUPS).unwrap();
    assert_eq!(answers.data_type(), &function.output_type());
    answers
}

fn fraction(value: f64) -> Value {
    Value::Constant(Arc::new(Float64Array::from(vec![value])))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn merging_changes_no_answer(rows in vec((0..3u32, prop::option::of(-9..9i64), -99..99i64), 1..80), piece in 1..20usize) {
        let groups: Vec<_> = rows.iter().map(|row| row.0).collect();
        let x = Value::Rows(Arc::new(rows.iter().map(|row| row.1).collect::<Int64Array>()));
        let y = Value::Rows(Arc::new(rows.iter().map(|row| row.2).collect::<Int64Array>()));
        let calls = [
            ("collect_list", vec![x.clone()]),
            ("collect_set", vec![x.clone()]),
            ("var_samp", vec![x.clone()]),
            ("percentile", vec![x.clone(), fraction(0.3)]),
            ("percentile_approx", vec![x.clone(), fraction(0.3)]),
            ("corr", vec![x.clone(), y.clone()]),
            ("regr_intercept", vec![y, x]),
        ];
        for (name, values) in calls {
            let [whole, merged] = [groups.len(), piece].map(|piece| in_pieces(name, &values, &groups, piece));
            if whole.data_type() != &DataType::Float64 {
                prop_assert_eq!(&whole, &merged, "{}", name);
                continue;
            }
            for (a, b) in whole.as_primitive::<Float64Type>().iter().zip(merged.as_primitive::<Float64Type>()) {
                prop_assert!(a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() < 1e-9), "{name}: {a:?} and {b:?}");
            }
        }
    }
}

#[test]
fn percentiles_hold_when_the_bins_run_out() {
    const ROWS: i64 = 60_000;
    let shuffled = Value::Rows(Arc::new((0..ROWS).map(|row| row * 7919 % ROWS).collect::<Int64Array>()));
    for (name, tolerance) in [("percentile", 1e-6), ("percentile_approx", 20.0)] {
        let answers = in_pieces(name, &[shuffled.clone(), fraction(0.9)], &vec![0; 60_000], 35_000);
        let answer = answers.as_primitive::<Float64Type>().value(0);
        assert!((answer - 0.9 * 59_999.0).abs() < tolerance, "{name}: {answer}");
    }
}

#[test]
fn a_percentile_stays_exact_when_its_values_are_counted() {
    const ROWS: usize = 600_000;
    let values = Value::Rows(Arc::new((0..).take(ROWS).map(|row| row / 600).collect::<Int64Array>()));
    let answers = in_pieces("percentile", &[values, fraction(0.5)], &vec![0; ROWS], 550_000);
    assert_eq!(answers.as_primitive::<Float64Type>().value(0), 499.5);
}
