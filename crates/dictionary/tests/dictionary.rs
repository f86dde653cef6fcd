//! Compares the dictionaries and bounds with the standard library's plain ways.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryViewArray, Int32Builder, Int64Array, ListBuilder, MapBuilder, StructArray, UInt32Array,
};
use arrow::buffer::NullBuffer;
use arrow::compute::take;
use arrow::datatypes::ArrowNativeType;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skep_dictionary::lists::{items_by_row, take_exactly};
use skep_dictionary::{Bounds, BytesDictionary, FixedDictionary, spread, valid_values};

/// Ids by linear search, with `u32::MAX` for NULL.
fn plain_ids<T: PartialEq>(values: &[Option<T>]) -> Vec<u32> {
    let mut seen = Vec::new();
    let mut id = |value| {
        seen.iter().position(|known| *known == value).unwrap_or_else(|| {
            seen.push(value);
            seen.len() - 1
        })
    };
    values.iter().map(|value| value.as_ref().map_or(u32::MAX, |value| id(value).try_into().expect("few"))).collect()
}

/// Runs of values that differ from one another in a single byte or in length.
fn byte_strings() -> impl Strategy<Value = Vec<Option<Vec<u8>>>> {
    let value = (0..100_usize, 0..100_usize, prop::sample::select(vec![0, 1, 255]))
        .prop_map(|(len, at, byte)| (0..len).map(|index| if index == at { byte } else { 0 }).collect::<Vec<u8>>());
    let run = (prop::option::weighted(0.9, value), prop_oneof![30 => Just(1), 1 => 1..300_usize]);
    prop::collection::vec(run, 0..200).prop_map(|runs| runs.into_iter().flat_map(|(value, n)| vec![value; n]).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn bytes_get_ids_in_order_of_appearance(values in byte_strings(), batch in 1..500_usize) {
        let (mut dictionary, mut ids) = (BytesDictionary::new(), Vec::new());
        for batch in values.chunks(batch) {
            dictionary.intern_rows(&BinaryViewArray::from_iter(batch.iter().cloned()), u32::MAX, &mut ids);
        }
        prop_assert_eq!(&ids, &plain_ids(&values));
        let (array, mut found) = (BinaryViewArray::from_iter_values(values.iter().flatten().chain([&vec![9]])), Vec::new());
        dictionary.find_views(array.views(), array.data_buffers(), u32::MAX, &mut found);
        prop_assert!(found.iter().eq(ids.iter().filter(|&&id| id != u32::MAX).chain(&[u32::MAX])));
        let distinct = dictionary.into_array();
        for (id, value) in ids.iter().zip(&values) {
            prop_assert_eq!(value.as_deref(), (*id != u32::MAX).then(|| distinct.value(*id as usize)));
        }
    }

    #[test]
    fn nested_rows_are_taken_as_arrow_takes_them(
        maps in prop::collection::vec(prop::option::of(prop::collection::vec(prop::option::of(0..4_usize), 0..4)), 2..20),
        picks in prop::collection::vec(prop::option::of(any::<u16>()), 0..30),
    ) {
        let mut built = MapBuilder::new(None, Int32Builder::new(), ListBuilder::new(Int32Builder::new()));
        for (key, map) in (0..).zip(&maps) {
            for length in map.iter().flatten() {
                built.keys().append_value(key);
                built.values().append_option(length.map(|length| vec![Some(key); length]));
            }
            built.append(map.is_some()).unwrap();
        }
        let rows = StructArray::try_from(vec![("map", Arc::new(built.finish()) as ArrayRef)]).unwrap();
        let rows: ArrayRef = Arc::new(rows.slice(1, maps.len() - 1));
        let picks: UInt32Array = picks.iter().map(|pick| u32::try_from(usize::from((*pick)?) % rows.len()).ok()).collect();
        prop_assert_eq!(&take_exactly(&rows, &picks).unwrap(), &take(&rows, &picks, None).unwrap());
        let items = maps[1..].iter().map(|map| map.iter().flatten().map(|length| 1 + length.unwrap_or(0)).sum());
        let items = items.map(|items: usize| u32::try_from(items).unwrap());
        prop_assert_eq!(items_by_row([&rows]), Some(items.collect()));
    }

    #[test]
    fn bounds_of_bytes_are_exact(values in byte_strings(), skip in 0..200_usize) {
        let array = BinaryViewArray::from_iter(values);
        let (mut dictionary, mut ids) = (BytesDictionary::new(), Vec::new());
        dictionary.intern(&array, &mut ids);
        let skip = skip.min(ids.len());
        let rest = || array.iter().flatten().skip(skip);
        let want = rest().min().zip(rest().max()).map(|(min, max)| Bounds { min, max });
        prop_assert_eq!(dictionary.bounds_of(&ids[skip..]), want);
        let views = valid_values(array.views(), array.nulls());
        prop_assert_eq!(Bounds::of_views(&views[skip..], array.data_buffers()), want);
    }

    #[test]
    fn numbers_get_ids_in_order_of_appearance(values in prop::collection::vec(prop::option::of(-300..300_i64), 0..900)) {
        let (mut dictionary, mut ids) = (FixedDictionary::new(), Vec::new());
        dictionary.intern_rows(&Int64Array::from(values.clone()), u32::MAX, &mut ids);
        prop_assert_eq!(ids, plain_ids(&values));
        let bounds = Bounds::of(dictionary.values());
        prop_assert_eq!(bounds.map(|bounds| bounds.min), values.iter().flatten().min().copied());
        prop_assert_eq!(bounds.map(|bounds| bounds.max), values.iter().flatten().max().copied());
    }
}

#[test]
fn a_long_column_of_few_values_that_grow_in_number_keeps_its_ids() {
    let value = |row: u64| row.wrapping_mul(0x9e37_79b9_7f4a_7c15) % (1 + row / 20) * 7_777_777_777;
    let values: Vec<_> = (0..14_000).map(|row| Some(value(row).to_string())).collect();
    let (mut dictionary, mut ids) = (BytesDictionary::new(), Vec::new());
    dictionary.intern(&BinaryViewArray::from_iter(values.iter().cloned()), &mut ids);
    assert!(dictionary.len() > 600 && ids == plain_ids(&values));
}

#[test]
fn a_large_dictionary_finds_its_values_again() {
    let values: Vec<u64> = (0..50_000).chain((0..50_000).rev()).collect();
    let (mut dictionary, mut ids) = (FixedDictionary::new(), Vec::new());
    dictionary.intern(&values, &mut ids);
    assert!(ids.into_iter().map(u64::from).eq(values));
}

#[test]
fn bounds_leave_out_nan() {
    assert_eq!(Bounds::of(&[f64::NAN, 2.0, -1.0, f64::NAN, 0.5]), Some(Bounds { min: -1.0, max: 2.0 }));
    assert_eq!(Bounds::of(&[f32::NAN]), None);
}

#[test]
fn a_dictionary_is_given_up_only_when_values_hardly_repeat() {
    let usage = |values: Vec<u64>| {
        let mut dictionary = FixedDictionary::new();
        dictionary.intern(&values, &mut Vec::new());
        dictionary.usage()
    };
    let unique = usage((0..5000).collect());
    assert!(!unique.is_promising() && !unique.pays(0));
    let starting_to_repeat = usage((0..5000).map(|row| row % 4700).collect());
    assert!(starting_to_repeat.is_promising() && !starting_to_repeat.pays(0));
    assert!(!starting_to_repeat.is_promising_with(16));
    let few = usage((0..5000).map(|row| row % 7).collect());
    assert!(few.is_promising() && few.is_promising_with(16) && few.pays(0));
}

/// Each size of value has its own way with vector instructions, or none.
#[test]
fn values_are_spread_among_nulls() {
    fn check<T: ArrowNativeType>(rows: usize, odds: usize) {
        let is_valid = |row: usize| (row * row / 7) % 8 < odds;
        let nulls = NullBuffer::from_iter((0..rows + 3).map(is_valid)).slice(3, rows);
        let (value, filler) = (|row: usize| T::usize_as(row + 2), T::usize_as(1));
        let kept = (3..rows + 3).filter(|&row| is_valid(row));
        let mut values = Vec::from_iter([value(0)].into_iter().chain(kept.map(value)));
        spread(&mut values, Some(&nulls), filler);
        let expected = (3..rows + 3).map(|row| if is_valid(row) { value(row) } else { filler });
        assert_eq!(values, Vec::from_iter([value(0)].into_iter().chain(expected)), "{rows} rows, {odds} of 8 valid");
    }
    for (rows, odds) in [0, 1, 63, 64, 65, 128, 300].into_iter().flat_map(|rows| [0, 1, 4, 7].map(|odds| (rows, odds)))
    {
        check::<u16>(rows, odds);
        check::<u32>(rows, odds);
        check::<f64>(rows, odds);
        check::<u128>(rows, odds);
    }
}
