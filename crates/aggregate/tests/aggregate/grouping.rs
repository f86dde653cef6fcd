use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use skep_aggregate::{GroupBy, Grouping, Operator, Partitioning, Resources, SortKey, Window};

use crate::data::{KINDS, Kind, Table, assert_same_rows, feed, read, resources, rows_of};
use crate::model::Measure;

#[derive(Debug)]
struct Query {
    keys: Vec<usize>,
    sets: Option<Vec<Vec<usize>>>,
    measures: Vec<Measure>,
}

impl Query {
    fn group_by(&self, table: &Table) -> GroupBy {
        let aggregates = self.measures.iter().map(|measure| measure.aggregate(table)).collect();
        GroupBy { keys: self.keys.clone(), sets: self.sets.clone(), aggregates }
    }

    /// Set by set, in ascending order of keys.
    fn answer(&self, table: &Table) -> Vec<Vec<String>> {
        let sets = self.sets.clone().unwrap_or_else(|| vec![(0..self.keys.len()).collect()]);
        let mut answer = Vec::new();
        for (n, set) in sets.iter().enumerate() {
            let columns: Vec<_> = set.iter().map(|&key| self.keys[key]).collect();
            let mut groups = BTreeMap::from_iter(set.is_empty().then(|| (Vec::new(), Vec::new())));
            (0..table.rows).for_each(|row| groups.entry(table.key(&columns, row)).or_default().push(row));
            let repeats = sets[..n].iter().filter(|earlier| *earlier == set).count();
            let id = (0..self.keys.len()).fold(repeats, |id, key| id * 2 + usize::from(!set.contains(&key)));
            for rows in groups.into_values() {
                let shown = |key| if set.contains(&key) { &table.shown[self.keys[key]][rows[0]] } else { "NULL" };
                let keys = (0..self.keys.len())
                    .map(|key| shown(key).to_owned())
                    .chain(self.sets.as_ref().map(|_| id.to_string()));
                answer.push(keys.chain(self.measures.iter().map(|measure| measure.answer(table, &rows))).collect());
            }
        }
        answer
    }

    /// Returns whether anything was spilled.
    fn check(&self, table: &Table, is_tight: bool, batch_rows: usize, threads: usize) -> bool {
        self.check_in(&resources(is_tight, threads), table, batch_rows, threads)
    }

    fn check_in(&self, resources: &Arc<Resources>, table: &Table, batch_rows: usize, threads: usize) -> bool {
        let grouping = Grouping::new(&table.batch.schema(), &self.group_by(table), resources).unwrap();
        let context = format!("{self:?} over {} rows of {:?} in {resources:?}", table.rows, table.kinds);
        assert_same_rows(
            &read(feed(grouping, &table.batch, batch_rows, threads), threads),
            self.answer(table),
            &context,
        );
        resources.spilled_bytes() > 0
    }
}

fn random_case(rng: &mut Rng, has_sets: bool, may_heed_order: bool) -> (Table, Query) {
    let kinds = [Kind::Int64].into_iter().chain((0..4).map(|_| KINDS[rng.usize(..KINDS.len())])).collect();
    let rows = [0, 1, 30, 300, 1000, 3000][rng.usize(..6)];
    let table = Table::random(rng, rows, kinds);
    let keys: Vec<_> = (0..5).filter(|_| rng.bool()).collect();
    let set_count = rng.usize(1..6);
    let sets = has_sets.then(|| (0..set_count).map(|_| (0..keys.len()).filter(|_| rng.bool()).collect()).collect());
    let measures = (0..rng.usize(..4)).map(|_| Measure::random(rng, &table, may_heed_order)).collect();
    (table, Query { keys, sets, measures })
}

fn check_random(seeds: std::ops::Range<u64>, has_sets: bool) {
    let spills = seeds.filter(|&seed| {
        let rng = &mut Rng::with_seed(seed);
        let threads = rng.usize(1..=3);
        let (table, query) = random_case(rng, has_sets, threads == 1);
        query.check(&table, rng.bool(), rng.usize(20..800), threads)
    });
    assert!(spills.count() > 3);
}

#[test]
fn random_groupings() {
    check_random(0..120, false);
}

#[test]
fn random_grouping_sets() {
    check_random(1000..1080, true);
}

/// Enough keys to close the shared dictionaries, outgrow a table and give up on combining.
#[test]
fn many_groups() {
    let rng = &mut Rng::with_seed(1);
    let rising = (0..80_000).map(|row| Some(row / 3 - rng.i32(0..20))).collect::<Vec<_>>();
    let scattered = (0..80_000).map(|_| Some(rng.i32(-29_000..29_000))).collect::<Vec<_>>();
    let table =
        Table::new(vec![Kind::Int64, Kind::LongText, Kind::Dictionary], vec![scattered.clone(), rising, scattered]);
    Query { keys: vec![1], sets: None, measures: vec![Measure::Sum] }.check(&table, false, 4096, 2);
    Query { keys: vec![1, 2], sets: None, measures: vec![Measure::Digest] }.check(&table, false, 4096, 1);
}

/// As the memory grows, the rows are split and then given to the tables, only a large group is, or none is.
#[test]
fn lists_keep_their_order_in_any_memory() {
    for seed in 0..48 {
        let rng = &mut Rng::with_seed(seed);
        let kinds =
            vec![Kind::Int64, KINDS[rng.usize(..KINDS.len())], KINDS[usize::try_from(seed).unwrap() % KINDS.len()]];
        let table = Table::random(rng, 4000, kinds);
        let measures = vec![Measure::Collect(2, false), Measure::Collect(0, true), Measure::random(rng, &table, true)];
        let resources = Resources::new([150, 400, 900][rng.usize(..3)] << 10, 1, std::env::temp_dir());
        let query = Query { keys: (rng.usize(..2)..2).collect(), sets: None, measures };
        query.check_in(&resources, &table, rng.usize(100..900), 1);
    }
}

#[test]
fn many_values_are_collected_by_several_threads() {
    let rng = &mut Rng::with_seed(2);
    let keys: Vec<_> = (0..70_000).map(|_| rng.i32(0..9000).checked_rem(rng.i32(0..9000))).collect();
    let values: Vec<_> = (0..70_000).map(|_| Some(rng.i32(0..40)).filter(|&code| code > 3)).collect();
    let table = Table::new(vec![Kind::Int64, Kind::Dictionary], vec![keys, values]);
    // Threads take their turns in any order, which a list of the key does not show.
    let query = Query { keys: vec![0], sets: None, measures: vec![Measure::Collect(0, false), Measure::Max(1)] };
    query.check(&table, false, 4096, 2);
    Query { keys: vec![0], sets: None, measures: vec![Measure::Collect(1, true)] }.check(&table, false, 4096, 1);
    Query { keys: vec![1], sets: None, measures: vec![Measure::Collect(1, true)] }.check(&table, false, 4096, 2);
}

/// Like the row groups of a file, each piece has dictionaries of its own. Numbers drift, and NULLs come late.
#[test]
fn keys_are_remembered_only_while_their_codes_mean_the_same() {
    use Kind::{Boolean, Date, Dictionary, Float64, Int64, WideDecimal};
    const PIECE: i32 = 12_000;
    let rng = &mut Rng::with_seed(1);
    let sessions = Vec::from_iter((0..4 * PIECE).map(|row| row / 8 + rng.i32(0..200)));
    let column =
        |code: &dyn Fn(i32, i32) -> Option<i32>| (0..).zip(&sessions).map(|(row, &one)| code(row, one)).collect();
    let codes: Vec<Vec<_>> = vec![
        column(&|row, session| Some(if row % 50 == 0 { 7 } else { 300 - session / 20 })),
        column(&|_, session| Some(session)),
        column(&|row, _| (row < 2 * PIECE + 500 || row % 9 != 0).then_some(row / PIECE + row % 3)),
        column(&|row, _| (row < 3 * PIECE || row % 5 != 0).then_some(row / 5000 - 4)),
        column(&|row, _| Some(row % 2)),
        column(&|_, session| Some(session % 3)),
        column(&|_, session| Some(session % 4 - 2)),
    ];
    let table = Table::new(vec![Int64, Dictionary, Dictionary, Date, Boolean, Float64, WideDecimal], codes);
    let pieces = [0, 1, 2, 3].map(|piece| {
        let own = table.codes.iter().map(|codes| codes.chunks(codes.len() / 4).nth(piece).unwrap().to_vec());
        Table::new(table.kinds.clone(), own.collect()).batch
    });
    for keys in [vec![0], vec![2, 3, 4], vec![0, 1], vec![1, 5, 0], vec![6, 2]] {
        let query = Query { keys, sets: None, measures: vec![Measure::Digest, Measure::Max(3), Measure::Min(0)] };
        let grouping = Grouping::new(&table.batch.schema(), &query.group_by(&table), &resources(false, 1)).unwrap();
        let mut sink = grouping.sink();
        for (piece, start) in pieces.iter().flat_map(|piece| [0, 3000, 6000, 9000].map(|start| (piece, start))) {
            grouping.push(&mut sink, &piece.slice(start, 3000)).unwrap();
        }
        assert_same_rows(&read(grouping.finish(vec![sink]), 1), query.answer(&table), &format!("{query:?}"));
    }
}

/// After a table in which no string came twice, the next only list theirs, though they do come again.
#[test]
fn strings_that_begin_to_repeat_late_are_still_grouped() {
    let codes = Vec::from_iter((0..58_000).map(|row| (row % 1000 != 0).then_some(row % 45_000 - 22_000)));
    for kind in [Kind::LongText, Kind::Dictionary] {
        let table = Table::new(vec![Kind::Int64, kind], vec![codes.clone(); 2]);
        Query { keys: vec![1], sets: None, measures: vec![Measure::Digest] }.check(&table, false, 8192, 1);
    }
}

#[test]
fn a_part_too_large_for_memory_is_split_again() {
    let numbers: Vec<_> = (0..60_000).map(|row| Some(row % 50_000 - 25_000)).collect();
    let table = Table::new(vec![Kind::Int64], vec![numbers]);
    assert!(Query { keys: vec![0], sets: None, measures: vec![Measure::Digest] }.check(&table, true, 8192, 1));
}

#[test]
fn small_results_can_be_sorted() {
    for seed in 0..30 {
        let (table, query) = random_case(&mut Rng::with_seed(seed), false, true);
        let resources = resources(false, 1);
        let grouping = Grouping::new(&table.batch.schema(), &query.group_by(&table), &resources).unwrap();
        let keys = (0..query.keys.len()).map(SortKey::ascending).collect();
        let output = feed(grouping, &table.batch, 100, 1).sorted_if_small(keys, &resources);
        assert_eq!(rows_of(&read(output, 1)), query.answer(&table), "seed {seed}");
    }
}

#[test]
fn partitioned_rows_are_grouped_batch_by_batch() {
    for seed in 0..40 {
        let (table, query) = random_case(&mut Rng::with_seed(seed), false, true);
        let Some(&adjacent) = query.keys.last() else { continue };
        let window = Window { partition_by: vec![adjacent], ..Window::default() };
        let partitioning = Partitioning::new(&table.batch.schema(), window, &resources(seed % 2 == 0, 1)).unwrap();
        let group_by = query.group_by(&table);
        let grouped =
            feed(partitioning, &table.batch, 100, 1).map(|batch| group_by.apply(&batch.unwrap(), &[adjacent]).unwrap());
        assert_same_rows(&grouped.collect::<Vec<_>>(), query.answer(&table), &format!("seed {seed}"));
    }
}

#[test]
fn refusals_name_the_cause() {
    let table = Table::new(vec![Kind::Int64], vec![(0..9000).map(Some).collect()]);
    let refusal =
        |group_by| Grouping::new(&table.batch.schema(), &group_by, &resources(false, 1)).err().unwrap().to_string();
    assert!(refusal(GroupBy { keys: vec![3], ..GroupBy::default() }).contains("no column 3"));
    assert!(refusal(GroupBy { keys: vec![0; 65], sets: Some(vec![vec![]]), ..GroupBy::default() }).contains("64 keys"));
    Query { keys: vec![0; 64], sets: Some(vec![vec![0, 63], vec![]]), measures: vec![] }.check(&table, false, 9000, 1);

    let nowhere = Resources::new(0, 1, "no/such/folder".into());
    let grouping =
        Grouping::new(&table.batch.schema(), &GroupBy { keys: vec![0], ..GroupBy::default() }, &nowhere).unwrap();
    let error = grouping.push(&mut grouping.sink(), &table.batch).unwrap_err().to_string();
    assert!(error.contains("cannot keep temporary data in no/such/folder"), "{error}");
}
