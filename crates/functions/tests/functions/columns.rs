//! The kernels that take a column as a whole, against those that take one row and know no argument beforehand.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Date32Array, Float64Array, Int32Array, Int64Array, ListArray, StringViewArray,
};
use arrow::compute::concat;
use arrow::compute::kernels::cmp;
use arrow::datatypes::{Int32Type, Int64Type};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use skep_functions::{Argument, Comparison, Registry, Value, compare_with, split_item, str_to_map_value};
use skep_types::{HiveType, Mode};

use crate::regexes::PARTS;
use crate::support::{call, call_typed, context, seeded, strings};

type Typed = (HiveType, ArrayRef);

fn text(text: &str) -> Typed {
    (HiveType::String, strings(&[text]))
}

fn int(number: i32) -> Typed {
    (HiveType::Int, Arc::new(Int32Array::from(vec![number])))
}

fn bigint(number: i64) -> Typed {
    (HiveType::BigInt, Arc::new(Int64Array::from(vec![number])))
}

/// A slice with some NULLs, whose strings come from one of `patterns`, or from all. It may span two tiles and
/// several buffers.
fn texts(patterns: &'static [&'static str]) -> impl Strategy<Value = Typed> {
    let pattern = prop_oneof![select(patterns).prop_map(str::to_owned), Just(patterns.join("|"))];
    let texts =
        pattern.prop_flat_map(|pattern| vec(weighted(0.9, proptest::string::string_regex(&pattern).unwrap()), 25));
    (texts, select(vec![(1, 24), (2, 24), (3, 24), (6, 140)])).prop_map(|(texts, (buffers, rows))| {
        let part =
            |skipped| texts.iter().cycle().skip(7 * skipped).take(rows / buffers + 1).map(Option::as_deref).collect();
        let parts: Vec<StringViewArray> = (0..buffers).map(part).collect();
        let all = concat(&Vec::from_iter(parts.iter().map(|part| part as &dyn Array))).unwrap();
        (HiveType::String, all.slice(1, rows))
    })
}

/// Calls `name` with a column and then constants.
#[track_caller]
fn check(name: &str, column: &Typed, constants: &[Typed]) {
    let types: Vec<_> = [column].into_iter().chain(constants).map(|(ty, _)| ty.clone()).collect();
    let with =
        |first| Vec::from_iter([first].into_iter().chain(constants.iter().map(|c| Value::Constant(c.1.clone()))));
    let unknown: Vec<_> = types.iter().map(|ty| Argument { ty: ty.clone(), constant: None }).collect();
    let plain = Registry::default().find(name).unwrap().bind_scalar(&unknown, &context()).unwrap().kernel;
    let all = call_typed(name, &with(Value::Rows(column.1.clone())), &types);
    for row in 0..column.1.len() {
        let value = column.1.slice(row, 1);
        let expected = plain.evaluate(&with(Value::Constant(value.clone())), 1).unwrap();
        assert_eq!(&all.slice(row, 1), &expected, "{name} of {value:?} and {constants:?}");
    }
}

const WORDS: &[&str] = &["[abZ, ]{0,9}", "[abZ, ]{0,16}", "[abZ, ]{10,32}", "[abZ,]{28,66}", r"[abZ,ß数\x00]{0,20}"];

#[test]
fn short_parts_do_not_keep_their_lines_in_memory() {
    let lines = Value::Rows(strings(&["a line of more than twelve bytes"; 20]));
    let types = [HiveType::String, HiveType::Int];
    let by_place = call_typed("substr", &[lines.clone(), Value::Constant(int(-5).1)], &types);
    let by_regex = call("regexp_extract", &[lines, Value::Constant(text("([a-z]+)$").1)]);
    for parts in [by_place, by_regex] {
        assert_eq!(&parts, &strings(&["bytes"; 20]));
        assert!(parts.as_string_view().data_buffers().is_empty());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn strings_of_any_length(column in texts(WORDS), part in "[ab,数]{0,3}", start in -14..14, count in -3..36) {
        for name in ["length", "upper", "lower"] {
            check(name, &column, &[]);
        }
        check("substr", &column, &[int(start)]);
        check("substr", &column, &[int(start), int(count)]);
        for (name, width) in [("lpad", 12), ("rpad", 12), ("lpad", 9), ("lpad", 32)] {
            check(name, &column, &[int(width), text("a")]);
        }
        check("lpad", &column, &[int(count), text("0")]);
        check("rpad", &column, &[int(count), text(" ")]);
        check("translate", &column, &[text("ab\0a"), text("b\0_!")]);
        check("instr", &column, &[text(&part)]);
        check("replace", &column, &[text(&part), text("é")]);
        check("substring_index", &column, &[text(&part), int(start / 3)]);
    }

    #[test]
    fn strings_among_other_bytes(column in texts(WORDS)) {
        let others = strings(&["é".repeat(40_000)]);
        let column = (column.0, concat(&[&others, &column.1]).unwrap().slice(1, column.1.len()));
        check("upper", &column, &[]);
        check("translate", &column, &[text("a"), text("b")]);
    }

    #[test]
    fn trims((_, column) in texts(WORDS)) {
        for (name, trim) in [("trim", str::trim as fn(&str) -> &str), ("ltrim", str::trim_start), ("rtrim", str::trim_end)] {
            let expected: StringViewArray = column.as_string_view().iter().map(|text| text.map(trim)).collect();
            let trimmed = call(name, &[Value::Rows(column.clone())]);
            prop_assert_eq!(trimmed.as_string_view(), &expected);
        }
    }

    #[test]
    fn hex((_, column) in texts(WORDS)) {
        let digits = |text: &str| text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>();
        let expected: StringViewArray = column.as_string_view().iter().map(|text| text.map(digits)).collect();
        prop_assert_eq!(call("hex", &[Value::Rows(column)]).as_string_view().clone(), expected);
    }

    #[test]
    fn joined_strings((_, column) in texts(WORDS), glue in "[-é]{0,10}") {
        let (rows, constant) = (|| Value::Rows(column.clone()), || Value::Constant(text(&glue).1));
        let expected = column.as_string_view().iter().map(|text| text.map(|text| format!("{glue}{text}{glue}{glue}{text}")));
        let joined = call("concat", &[constant(), rows(), constant(), constant(), rows()]);
        prop_assert_eq!(joined.as_string_view(), &expected.collect::<StringViewArray>());
    }

    #[test]
    fn like(column in texts(&["[ab]{0,6}", "[ab]{28,66}", "[ab数]{0,6}"]), patterns in vec("[ab数%%_]{0,3}%?[ab%_]{0,3}", 4)) {
        for pattern in patterns {
            check("like", &column, &[text(&pattern)]);
        }
    }

    #[test]
    fn regexes(column in texts(&["[aab1.]{0,12}", "[ab]{30,64}1?", r"[ab1é\n]{0,6}"]), patterns in vec(vec(select(PARTS), 1..5), 3)) {
        for parts in patterns {
            let (pattern, group) = (text(&parts.concat()), parts.iter().any(|part| part.starts_with("(a")));
            check("rlike", &column, std::slice::from_ref(&pattern));
            check("regexp_extract", &column, &[pattern.clone(), int(group.into())]);
            check("regexp_replace", &column, &[pattern, text("<>")]);
        }
    }

    #[test]
    fn urls(column in texts(&["https?://[a-c]{1,3}(([a-c区]{0,9}|k=)[/?#&=]){0,8}", "(https?|ftp):/{1,4}([ak= ]{0,3}[/?#&:@\\[=]?){0,6}"])) {
        for part in ["PROTOCOL", "HOST", "PATH", "QUERY", "REF", "AUTHORITY", "FILE", "USERINFO"] {
            check("parse_url", &column, &[text(part)]);
        }
        for key in ["k", "", "k=", "a&k"] {
            check("parse_url", &column, &[text("QUERY"), text(key)]);
        }
    }

    #[test]
    fn an_item_is_that_of_the_whole_collection(
        (_, column) in texts(&["[kk,:é]{0,12}", "[ak,:]{25,70}"]),
        regex in select(vec![",", ",,", "é", "[,:]", ""]),
        index in 0..5_u8,
        key in "k{1,2}|é",
    ) {
        let (rows, column) = (column.len(), Value::Rows(column));
        let item_of = |whole: ArrayRef, ty, (key_type, key): Typed| call_typed("index", &[Value::Rows(whole), Value::Constant(key)], &[ty, key_type]);
        let pieces = call("split", &[column.clone(), Value::Constant(text(regex).1)]);
        prop_assert_eq!(
            &split_item(regex, index.into()).unwrap().kernel.evaluate(std::slice::from_ref(&column), rows).unwrap(),
            &item_of(pieces, HiveType::array(HiveType::String), bigint(index.into()))
        );
        let pairs = call("str_to_map", std::slice::from_ref(&column));
        prop_assert_eq!(
            &str_to_map_value(",", ":", &key).unwrap().kernel.evaluate(&[column], rows).unwrap(),
            &item_of(pairs, HiveType::map(HiveType::String, HiveType::String), text(&key))
        );
    }

    #[test]
    fn other_bases(column in texts(&["[01]{1,12}", "[0-9a-fA-F]{1,12}", "[09azAZ]{1,12}", "-?[0-9/:@`{é]{0,13}"]), base in select(vec![2, 10, 16, 36])) {
        check("conv", &column, &[int(base), int(10)]);
        check("conv", &column, &[int(base), int(-10)]);
    }

    #[test]
    fn days(first in -719_162..2_930_000, steps in vec(weighted(0.98, 0..40), 1..200), spread in select(vec![1, 50])) {
        let days = steps.iter().map(|step| step.map(|step| first + step * spread));
        let column: Typed = (HiveType::Date, Arc::new(Date32Array::from_iter(days)));
        for unit in ["MM", "Q", "YY", "DD"] {
            check("trunc", &column, &[text(unit)]);
        }
        check("last_day", &column, &[]);
        check("next_day", &column, &[text("TU")]);
        check("add_months", &column, &[int(-13)]);
    }

    #[test]
    fn a_table_of_days_serves_only_the_batches_that_it_covers(batches in vec((0..40, 1..12, -2..2), 1..8)) {
        let unknown = [HiveType::Date, HiveType::Int].map(|ty| Argument { ty, constant: None });
        let kernel = Registry::default().find("add_months").unwrap().bind_scalar(&unknown, &context()).unwrap().kernel;
        for (first, count, months) in batches {
            let days = Value::Rows(Arc::new(Date32Array::from_iter_values((0..60).map(|row| first + row % count))));
            let with = |months| kernel.evaluate(&[days.clone(), months], 60).unwrap();
            let each_row = Value::Rows(Arc::new(Int32Array::from_value(months, 60)));
            prop_assert_eq!(&with(Value::Constant(int(months).1)), &with(each_row));
        }
    }

    #[test]
    fn times(column in texts(&["20[0-9]{2}-[01][0-9]-[0-3][0-9] [012][0-9]:[0-6][0-9]:[0-6][0-9]x?"]), seconds in vec(any::<Option<i32>>(), 1..9)) {
        check("unix_timestamp", &column, &[text("yyyy-MM-dd HH:mm:ss")]);
        let times = skep_types::cast(&column.1, &HiveType::String, &HiveType::Timestamp, Mode::Explicit).unwrap();
        for name in ["from_utc_timestamp", "to_utc_timestamp"] {
            check(name, &(HiveType::Timestamp, times.clone()), &[text("Europe/Paris")]);
        }
        check("date_format", &column, &[text("yyyy/MM/dd HH")]);
        let column: Typed = (HiveType::BigInt, Arc::new(Int64Array::from_iter(seconds.iter().map(|s| s.map(i64::from)))));
        check("from_unixtime", &column, &[text("yyyy-MM-dd HH:mm:ss")]);
    }

    #[test]
    fn remainders(values in vec(prop_oneof![any::<i64>(), -9..9_i64, Just(i64::MIN), Just(i64::MAX)], 1..40), divisor in 1..=i64::MAX, shift in 0..63_u32) {
        let narrow = Int32Array::from_iter_values(values.iter().map(|value| i32::try_from(value >> 32).unwrap()));
        let columns: [Typed; 2] = [(HiveType::Int, Arc::new(narrow)), (HiveType::BigInt, Arc::new(Int64Array::from(values)))];
        for name in ["%", "pmod"] {
            check(name, &columns[0], &[int((divisor >> 32 >> (shift / 2)).try_into().unwrap())]);
            check(name, &columns[1], &[bigint(divisor >> shift)]);
        }
    }

    #[test]
    #[expect(clippy::cast_possible_truncation, reason = "Hive saturates too")]
    fn whole_numbers(values in vec(prop_oneof![proptest::num::f64::ANY, -9.0..9.0, -1e16..1e16], 1..40)) {
        for (name, whole) in [("floor", f64::floor as fn(f64) -> f64), ("ceil", f64::ceil)] {
            let got = call_typed(name, &[Value::Rows(Arc::new(Float64Array::from(values.clone())))], &[HiveType::Double]);
            prop_assert_eq!(got.as_primitive::<Int64Type>().values().to_vec(), Vec::from_iter(values.iter().map(|&x| whole(x) as i64)));
        }
    }

    #[test]
    fn comparisons(values in vec(weighted(0.9, select(vec![-1.0, -0.0, 0.0, 2.0, f64::NAN])), 0..150), constant in select(vec![0.0, 2.0, f64::NAN])) {
        let (column, constant) = (Float64Array::from(values), Float64Array::new_scalar(constant));
        let ours = |less, equal, greater| {
            let test = compare_with(Comparison { less, equal, greater }, &constant.clone().into_inner()).unwrap();
            test.kernel.evaluate(&[Value::Rows(Arc::new(column.clone()))], column.len()).unwrap().as_boolean().clone()
        };
        prop_assert_eq!(ours(true, false, false), cmp::lt(&column, &constant).unwrap());
        prop_assert_eq!(ours(false, true, true), cmp::gt_eq(&column, &constant).unwrap());
        prop_assert_eq!(ours(true, false, true), cmp::neq(&column, &constant).unwrap());
    }

    #[test]
    fn lists(mut lists in vec(weighted(0.9, prop_oneof![vec(prop_oneof![-3..3, Just(i32::MAX)], 0..7), vec(-60..60, 50..130)]), 2..30), index in -1..5_i64) {
        let column = |lists: &[Option<Vec<i32>>]| -> ArrayRef {
            let lists = lists.iter().map(|list| Some(list.as_ref()?.iter().copied().map(Some)));
            let (_, offsets, items, nulls) = ListArray::from_iter_primitive::<Int32Type, _, _>(lists).into_parts();
            Arc::new(ListArray::new(HiveType::item_field(items.data_type().clone()), offsets, items, nulls))
        };
        let unsorted = (HiveType::array(HiveType::Int), column(&lists).slice(1, lists.len() - 1));
        check("index", &unsorted, &[bigint(index)]);
        let contains = call_typed("array_contains", &[Value::Rows(unsorted.1.clone()), Value::Constant(int(2).1)], &[unsorted.0.clone(), HiveType::Int]);
        prop_assert!(contains.as_boolean().values().iter().eq(lists[1..].iter().map(|list| list.iter().flatten().any(|&item| item == 2))));
        lists.iter_mut().flatten().for_each(|list| list.sort_unstable());
        prop_assert_eq!(&call_typed("sort_array", &[Value::Rows(unsorted.1)], &[unsorted.0]), &column(&lists[1..]));
    }

    #[test]
    fn a_string_hashes_as_in_java((_, column) in texts(WORDS)) {
        let hash = |text: &str| text.bytes().fold(0_i32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.cast_signed().into()));
        let expected: ArrayRef = Arc::new(Int32Array::from_iter_values(column.as_string_view().iter().map(|text| text.map_or(0, hash))));
        prop_assert_eq!(&call("hash", &[Value::Rows(column)]), &expected);
    }
}
