use std::cmp::Ordering;

use arrow::compute::SortOptions;
use fastrand::Rng;
use skep_aggregate::{SortKey, Sorting};

use crate::data::{KINDS, Kind, Table, feed, resources, rows_of};
use crate::windows::compare_codes;

/// Returns whether anything was spilled.
fn check(table: &Table, keys: &[SortKey], is_tight: bool, sinks: usize, context: &str) -> bool {
    let resources = resources(is_tight, 2);
    let sorting = Sorting::new(&table.batch.schema(), keys.to_vec(), &resources).unwrap();
    let output = feed(sorting, &table.batch, 1 + table.rows / 23, sinks);
    let batches: Vec<_> = std::thread::scope(|scope| {
        output.helper().map(|help| scope.spawn(help));
        output.map(Result::unwrap).collect()
    });
    let mut order: Vec<_> = (0..table.rows).collect();
    order.sort_by(|&a, &b| {
        let by = |key: &SortKey| {
            // The zero of an odd row is negative.
            let is_float = matches!(table.kinds[key.column], Kind::Float32 | Kind::Float64);
            let code = |row: usize| {
                table.codes[key.column][row].map(|code| 2 * code - i32::from(is_float && code == 0 && row % 2 == 1))
            };
            compare_codes(code(a), code(b), key.options)
        };
        keys.iter().map(by).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    });
    let expected = order.iter().map(|&row| Vec::from_iter(table.shown.iter().map(|column| column[row].clone())));
    let got = rows_of(&batches);
    let difference = got.iter().zip(expected).find(|(got, expected)| *got != expected);
    assert_eq!((difference, got.len()), (None, table.rows), "{context}: {keys:?} over {:?}", table.kinds);
    resources.spilled_bytes() > 0
}

fn random_keys(rng: &mut Rng, columns: impl IntoIterator<Item = usize>) -> Vec<SortKey> {
    columns.into_iter().map(|column| SortKey { column, options: SortOptions::new(rng.bool(), rng.bool()) }).collect()
}

#[test]
fn random_sorts_keep_the_order_of_ties_from_one_sink() {
    let spills = (0..100).filter(|&seed| {
        let rng = &mut Rng::with_seed(seed);
        let kinds = (0..3).map(|_| KINDS[rng.usize(..KINDS.len())]).collect();
        let rows = [0, 1, 50, 700, 2500][rng.usize(..5)];
        let (table, key_count) = (Table::random(rng, rows, kinds), rng.usize(1..=3));
        let sinks = if key_count == 3 { 2 } else { 1 };
        check(&table, &random_keys(rng, 0..key_count), rng.bool(), sinks, &format!("seed {seed}"))
    });
    assert!(spills.count() > 10);
}

#[test]
fn many_rows_are_sorted_in_ranges_without_spilling() {
    let rng = &mut Rng::with_seed(0);
    let mut codes = |spread: i32| (0..150_000).map(|_| Some(rng.i32(-spread..=spread) / rng.i32(1..9))).collect();
    let table = Table::new(vec![Kind::LongText, Kind::Float64], vec![codes(3), codes(20_000)]);
    assert!(!check(&table, &random_keys(rng, [0, 1]), false, 2, ""));
}

#[test]
fn rows_that_come_in_order_or_nearly_so() {
    for (seed, disorder, repeats) in [(0, 0, 1), (1, 0, 700), (2, 30, 1), (3, 30, 9)] {
        let rng = &mut Rng::with_seed(seed);
        let rising = (0..6000).map(|row| Some((row + rng.i32(0..=disorder)) / repeats)).collect();
        let table = Table::new(vec![Kind::Int64, Kind::LongText], vec![rising, (0..6000).map(Some).collect()]);
        assert!(check(&table, &[SortKey::ascending(0)], true, 1, &format!("seed {seed}")));
        assert!(check(&table, &random_keys(rng, [0, 1]), true, 2, &format!("seed {seed}")));
    }
}

#[test]
fn a_helper_ends_when_the_rows_are_dropped() {
    let table = Table::new(vec![Kind::Int64], vec![(0..20_000).rev().map(Some).collect()]);
    let sorting = Sorting::new(&table.batch.schema(), vec![SortKey::ascending(0)], &resources(true, 1)).unwrap();
    let mut output = feed(sorting, &table.batch, 500, 1);
    let helper = std::thread::spawn(output.helper().unwrap());
    assert_eq!(rows_of(&[output.next().unwrap().unwrap()])[0], ["0"]);
    drop(output);
    helper.join().unwrap();
}
