//! What reads or writes a whole column at once, against what takes one value.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Date32Array, Decimal128Array, Int64Array, StringViewArray};
use arrow::datatypes::{ArrowPrimitiveType, Date32Type, Decimal128Type, Int32Type, Int64Type};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use skep_types::calendar::{FIRST_DAY, LAST_DAY, join_seconds, midnight};
use skep_types::{DatePattern, HiveType, Mode, Zone, cast, parse, print};

use crate::{printed, seeded};

#[track_caller]
fn check_read<T: ArrowPrimitiveType>(texts: &[Option<String>], to: HiveType, parse: fn(&[u8]) -> Option<T::Native>) {
    let column: ArrayRef = Arc::new(StringViewArray::from_iter(texts).slice(1, texts.len() - 1));
    let read = cast(&column, &HiveType::String, &to, Mode::Explicit).unwrap();
    let expected = texts[1..].iter().map(|text| parse(text.as_ref()?.as_bytes()));
    assert_eq!(Vec::from_iter(read.as_primitive::<T>()), Vec::from_iter(expected));
}

fn written(column: ArrayRef, from: HiveType) -> StringViewArray {
    cast(&column, &from, &HiveType::String, Mode::Explicit).unwrap().as_string_view().clone()
}

const TIME: &str =
    "(0000|1900|20[0-9]{2})(-|-|-|/)(0[0-9]|1[0-3])-(0[0-9]|2[89]|3[012:])([  T][012][0-9]:[0-6][0-9]:[0-6][0-9])?";

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn integers_are_read(texts in vec(weighted(0.9, "[0-9]{0,14}|[+-]?[0-9]{0,9}[/:. é]?[0-9]{0,3}"), 1..80)) {
        check_read::<Int32Type>(&texts, HiveType::Int, parse::int);
        check_read::<Int64Type>(&texts, HiveType::BigInt, parse::bigint);
    }

    #[test]
    fn times_are_read(texts in vec(weighted(0.9, TIME), 1..40)) {
        check_read::<Date32Type>(&texts, HiveType::Date, parse::date);
        check_read::<Decimal128Type>(&texts, HiveType::Timestamp, parse::timestamp);
    }

    #[test]
    fn integers_are_written(values in vec(weighted(0.9, (-1..=1_i64, 0..13_u32, -2..2_i64, any::<i32>(), any::<bool>())), 0..6)) {
        let value = |(sign, digits, step, any, is_round): (i64, u32, i64, i32, bool)| {
            if is_round { sign * 10_i64.pow(digits) + step } else { i64::from(any) * 43 }
        };
        let values = Int64Array::from_iter(values.into_iter().map(|parts| parts.map(value)));
        let expected: StringViewArray = values.iter().map(|value| value.map(|value| value.to_string())).collect();
        prop_assert_eq!(written(Arc::new(values), HiveType::BigInt), expected);
    }

    #[test]
    fn dates_are_written(days in vec(weighted(0.9, FIRST_DAY - 9999..LAST_DAY + 9999), 0..40)) {
        let expected: StringViewArray = days.iter().map(|days| days.map(|days| printed(|out| print::date(days, out)))).collect();
        prop_assert_eq!(written(Arc::new(Date32Array::from(days)), HiveType::Date), expected);
    }

    #[test]
    fn timestamps_are_written(times in vec(weighted(0.9, (FIRST_DAY..=LAST_DAY, 0..86_400_i64, select(vec![0, 0, 0, 50]))), 0..5)) {
        let times = times.iter().map(|time| time.map(|(days, second, nanos)| midnight(days) + join_seconds(second, nanos)));
        let expected: StringViewArray = times.clone().map(|time| time.map(|time| printed(|out| print::timestamp(time, out)))).collect();
        let column = Decimal128Array::from_iter(times).with_data_type(HiveType::Timestamp.arrow());
        prop_assert_eq!(written(Arc::new(column), HiveType::Timestamp), expected);
    }

    #[test]
    fn patterns_are_written(
        times in vec((FIRST_DAY..=LAST_DAY, 0..86_400_i64), 0..20),
        pattern in select(vec!["yyyy-MM-dd HH:mm:ss", "yyyyMMddHHmm", "yyyy年MM月dd日", "HH", "ss 'and a long time since' yyyy"]),
    ) {
        let (pattern, seconds) = (DatePattern::new(pattern).unwrap(), times.iter().map(|&(days, second)| i64::from(days) * 86_400 + second));
        let one = |seconds| {
            let mut text = String::new();
            pattern.write(seconds, 0, &Zone::default(), &mut text).map(|()| text)
        };
        prop_assert_eq!(pattern.write_all(&Vec::from_iter(seconds.clone()), None), Some(seconds.map(one).collect()));
    }

    #[test]
    fn zones_shift_each_time(
        name in select(vec!["UTC", "Asia/Shanghai", "America/New_York", "Pacific/Apia", "GMT-03:30"]),
        latest in prop_oneof![-3_000_000_000..5_000_000_000_i64, 1_710_000_000..1_710_300_000_i64, any::<i64>()],
        earlier in vec(prop_oneof![0..300_000_i64, 0..40_000_000_i64], 0..40),
    ) {
        let (zone, times) = (Zone::named(name).unwrap(), Vec::from_iter(earlier.iter().map(|by| latest.saturating_sub(*by))));
        prop_assert_eq!(zone.to_walls(&times), Vec::from_iter(times.iter().map(|&time| zone.to_wall(time))));
        prop_assert_eq!(zone.to_instants(&times), Vec::from_iter(times.iter().map(|&time| zone.to_instant(time))));
    }
}
