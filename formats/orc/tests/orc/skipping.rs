//! Statistics, row indexes and Bloom filters pass over rows, but never over one that matches.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray};
use arrow::datatypes::{Decimal128Type, Float64Type, Int64Type};
use skep_orc::Options;
use skep_types::read::Comparison::{self, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use skep_types::read::{ColumnarFile, Constant, Filter, Request, Test};
use skep_types::{Column, HiveType};

use crate::files::{batch, columns, lines, open, read, write};
use crate::random::Random;

fn constants(array: &ArrayRef, ty: &HiveType) -> Vec<Option<Constant>> {
    let cast = |to: HiveType| arrow::compute::cast(array, &to.arrow()).expect("a widening");
    let all: Vec<_> = match ty {
        HiveType::Boolean => array.as_boolean().values().iter().map(Constant::Boolean).collect(),
        HiveType::Float | HiveType::Double => {
            cast(HiveType::Double).as_primitive::<Float64Type>().values().iter().copied().map(Constant::Float).collect()
        }
        HiveType::Decimal(..) | HiveType::Timestamp => {
            array.as_primitive::<Decimal128Type>().values().iter().copied().map(Constant::Integer).collect()
        }
        _ if ty.is_integer() || *ty == HiveType::Date => {
            let values = cast(HiveType::BigInt);
            values.as_primitive::<Int64Type>().values().iter().map(|&value| Constant::Integer(value.into())).collect()
        }
        _ => cast(HiveType::Binary).as_binary_view().bytes_iter().map(|bytes| Constant::Bytes(bytes.into())).collect(),
    };
    all.into_iter().enumerate().map(|(row, constant)| array.is_valid(row).then_some(constant)).collect()
}

fn passes(test: &Test, value: Option<&Constant>) -> bool {
    match (test, value) {
        (Test::IsNull, value) => value.is_none(),
        (_, None) => false,
        (Test::IsNotNull, _) => true,
        (Test::In(constants), Some(value)) => constants.contains(value),
        (Test::Compare(comparison, constant), Some(value)) => match comparison {
            Equal => value == constant,
            NotEqual => value != constant,
            Less => value < constant,
            LessOrEqual => value <= constant,
            Greater => value > constant,
            GreaterOrEqual => value >= constant,
        },
    }
}

#[test]
fn random_filters_keep_every_matching_row() {
    const COMPARISONS: [Comparison; 6] = [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
    let mut skipped = 0;
    for seed in 0..60 {
        let mut random = Random::new(seed, false);
        let columns =
            [vec![Column::new("row", HiveType::BigInt), random.columns(0).remove(0)], random.columns(2)].concat();
        let columns: Vec<_> =
            (0..).zip(columns).map(|(index, column)| Column::new(format!("c{index}"), column.ty)).collect();
        let mut arrays: Vec<_> = columns.iter().map(|column| random.array(&column.ty, 1500)).collect();
        arrays[0] = Arc::new(Int64Array::from_iter_values(0..1500));
        let (values, table) = (constants(&arrays[1], &columns[1].ty), batch(&columns, arrays));
        let file = open(&write(&table, &Options { row_index_stride: 77, ..random.options() }));

        for _ in 0..4 {
            let test = match (values[random.rng.usize(..1500)].clone(), random.rng.usize(..8)) {
                (None, _) => Test::IsNull,
                (Some(constant), choice @ ..6) => Test::Compare(COMPARISONS[choice], constant),
                (Some(constant), 6) => Test::In(vec![constant]),
                _ => Test::IsNotNull,
            };
            let request = Request { filters: vec![Filter { column: 1, test: test.clone() }], ..Request::all(&columns) };
            let mut returned = [false; 1500];
            for read in read(&file, &request) {
                let first = usize::try_from(read.column(0).as_primitive::<Int64Type>().value(0)).unwrap();
                assert!(read.columns() == table.slice(first, read.num_rows()).columns(), "seed {seed}, row {first}");
                returned[first..][..read.num_rows()].fill(true);
            }
            let lost = (0..1500).find(|&row| !returned[row] && passes(&test, values[row].as_ref()));
            assert_eq!(lost, None, "seed {seed}, {test:?}");
            skipped += returned.iter().filter(|&&returned| !returned).count();
        }
    }
    assert!(skipped > 60 * 4 * 1500 / 10, "only {skipped} rows were skipped");
}

fn rows_read(array: ArrayRef, ty: &str, options: &Options, test: Test) -> usize {
    let columns = columns(&format!("a {ty}"));
    let file = open(&write(&batch(&columns, vec![array]), options));
    let request = Request { filters: vec![Filter { column: 0, test }], ..Request::all(&columns) };
    read(&file, &request).iter().map(|batch| batch.num_rows()).sum()
}

#[test]
fn bloom_filters_find_scattered_values() {
    let scattered = || (0..20_000).map(|row| row * 7919 % 20_011);
    let plain = Options { row_index_stride: 1000, ..Options::default() };
    let bloom = Options { bloom_columns: vec!["A".into()], bloom_false_positives: 0.001, ..plain.clone() };
    for (ty, constant) in [("bigint", Constant::Integer(5000)), ("string", Constant::Bytes("5000".into()))] {
        let rows = |options| {
            rows_read(
                Arc::new(Int64Array::from_iter_values(scattered())),
                ty,
                options,
                Test::Compare(Equal, constant.clone()),
            )
        };
        assert_eq!((rows(&plain), rows(&bloom)), (20_000, 1000), "{ty}");
    }
}

#[test]
fn a_small_column_is_searched_before_the_others_are_read() {
    let keys = Int64Array::from_iter((0..20_000).map(|row| Some(row * 7919 % 20_011).filter(|key| key % 9 != 0)));
    let padding = (0..20_000_u64)
        .map(|row| format!("{:x}", u128::from(row).wrapping_mul(u128::MAX / 1_000_003 * 7919).wrapping_pow(3)));
    let arrays: Vec<ArrayRef> = vec![Arc::new(keys), Arc::new(StringArray::from_iter_values(padding))];
    for ty in ["int", "string"] {
        let constant =
            |key: i128| if ty == "int" { Constant::Integer(key) } else { Constant::Bytes(key.to_string().into()) };
        let columns = columns(&format!("a {ty}, b string"));
        let table = batch(&columns, arrays.clone());
        let file = open(&write(&table, &Options { row_index_stride: 1000, ..Options::default() }));
        let groups_read = |rows: &[i128]| {
            let test = Test::In(rows.iter().map(|row| constant(row * 7919 % 20_011)).collect());
            let request =
                Request { filters: vec![Filter { column: 0, test }], batch_rows: 300, ..Request::all(&columns) };
            let (read, all) = (lines(&columns, &read(&file, &request)), lines(&columns, std::slice::from_ref(&table)));
            Vec::from_iter(read.chunks(1000).map(|group| all.chunks(1000).position(|other| other == group).unwrap()))
        };
        assert_eq!(groups_read(&[4999]), [4], "{ty}");
        assert_eq!(groups_read(&[19_002, 7002, 8002]), [7, 8, 19], "{ty}");
        assert_eq!(groups_read(&Vec::from_iter(12_990..13_010)), [12, 13], "{ty}");
        // Where the first groups all have a value, the others are not searched.
        assert_eq!(groups_read(&Vec::from_iter((0..3000).step_by(100))).len(), 20, "{ty}");
    }
}

#[test]
fn long_strings_have_shortened_bounds() {
    let long = format!("{}\u{10ffff}{}", "é".repeat(510), "z".repeat(100));
    let rows = |text: &str| {
        let test = Test::Compare(Equal, Constant::Bytes(text.into()));
        rows_read(Arc::new(StringArray::from(vec![long.as_str()])), "string", &Options::default(), test)
    };
    assert_eq!([rows("a"), rows(&long), rows("ü")], [0, 1, 0]);
}

#[test]
fn whole_stripes_are_skipped() {
    let columns = columns("a bigint");
    let table = batch(&columns, vec![Arc::new(Int64Array::from_iter_values(0..10))]);
    let file = open(&write(&table, &Options { stripe_bytes: 16, ..Options::default() }));
    let filters = vec![Filter { column: 0, test: Test::Compare(Greater, Constant::Integer(6)) }];
    let request = Request { filters, ..Request::all(&columns) };
    assert_eq!(file.parts(&request), [3, 4]);
    assert_eq!(lines(&columns, &read(&file, &request)), ["6", "7", "8", "9"]);
}
