use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::compute::kernels::cmp::lt;
use arrow::datatypes::Int64Type;
use fastrand::Rng;
use skep_aggregate::{Alone, HashJoin, Join, JoinColumn, JoinCondition, JoinSide, Resources};

use crate::data::{KINDS, Kind, Table, assert_same_rows, read, resources, rows_of};

#[derive(Debug)]
struct Query {
    keys: Vec<usize>,
    pairs: bool,
    alone: [Alone; 2],
    nulls_match: bool,
    /// Whether the first side's column 0 must also be less than the second's.
    has_condition: bool,
}

impl Query {
    fn random(rng: &mut Rng) -> Self {
        let pairs = rng.bool();
        let mut alone = [Alone::Never; 2];
        if pairs {
            alone = alone.map(|_| if rng.bool() { Alone::Never } else { Alone::Unmatched });
        } else {
            alone[rng.usize(..2)] = [Alone::Unmatched, Alone::Matched, Alone::Always][rng.usize(..3)];
        }
        Self {
            keys: (1..=rng.usize(0..=2)).collect(),
            pairs,
            alone,
            nulls_match: rng.bool(),
            has_condition: rng.bool(),
        }
    }

    fn join(&self, tables: &[Table; 2]) -> Join {
        let column = |side, column| JoinColumn::Input { side, column };
        let condition = JoinCondition {
            columns: vec![column(0, 0), column(1, 0)],
            test: Arc::new(|columns, _| lt(&columns[0], &columns[1])),
        };
        let side =
            |n: usize| JoinSide { schema: tables[n].batch.schema(), keys: self.keys.clone(), alone: self.alone[n] };
        Join {
            sides: [side(0), side(1)],
            pairs: self.pairs,
            nulls_match: self.nulls_match,
            condition: self.has_condition.then_some(condition),
            output: vec![column(0, 0), column(0, 1), column(1, 0), column(1, 2), JoinColumn::Matched],
        }
    }

    fn answer(&self, [first, second]: &[Table; 2]) -> Vec<Vec<String>> {
        let matches = |a: usize, b: usize| {
            let equal = |&key: &usize| {
                first.codes[key][a] == second.codes[key][b] && (self.nulls_match || first.codes[key][a].is_some())
            };
            let less = first.codes[0][a].zip(second.codes[0][b]).is_some_and(|(a, b)| a < b);
            self.keys.iter().all(equal) && (less || !self.has_condition)
        };
        let row = |a: Option<usize>, b: Option<usize>, matched: bool| {
            let shown = |table: &Table, column: usize, row: Option<usize>| {
                row.map_or("NULL".to_owned(), |row| table.shown[column][row].clone())
            };
            vec![shown(first, 0, a), shown(first, 1, a), shown(second, 0, b), shown(second, 2, b), matched.to_string()]
        };
        let (mut answer, mut matched) = (Vec::new(), [vec![false; first.rows], vec![false; second.rows]]);
        for (a, b) in
            (0..first.rows).flat_map(|a| (0..second.rows).map(move |b| (a, b))).filter(|&(a, b)| matches(a, b))
        {
            (matched[0][a], matched[1][b]) = (true, true);
            answer.extend(self.pairs.then(|| row(Some(a), Some(b), true)));
        }
        for (side, marks) in matched.iter().enumerate() {
            for (index, &matched) in marks.iter().enumerate() {
                if [Alone::Always, if matched { Alone::Matched } else { Alone::Unmatched }].contains(&self.alone[side])
                {
                    answer.push(row((side == 0).then_some(index), (side == 1).then_some(index), matched));
                }
            }
        }
        answer
    }
}

/// Enough rows for several threads to build the table, or for its parts to be split again. Keys that lie close together
/// are found by rank, and others by hash.
#[test]
fn threads_that_build_one_table_lose_no_row() {
    const ROWS: i64 = 140_000;
    let batch = |rows: std::ops::Range<i64>, key: &dyn Fn(i64) -> i64| {
        let column = |values: Vec<i64>| Arc::new(Int64Array::from(values)) as ArrayRef;
        RecordBatch::try_from_iter([("key", column(rows.clone().map(key).collect())), ("row", column(rows.collect()))])
            .unwrap()
    };
    let batches =
        |key: &dyn Fn(i64) -> i64| Vec::from_iter((0..ROWS).step_by(7000).map(|at| batch(at..at + 7000, key)));
    let side = |alone| JoinSide { schema: batch(0..0, &|row| row).schema(), keys: vec![0], alone };
    let output = vec![JoinColumn::Input { side: 0, column: 1 }, JoinColumn::Input { side: 1, column: 0 }];
    let sides = [side(Alone::Unmatched), side(Alone::Never)];
    let join = Join { sides, pairs: true, nulls_match: false, condition: None, output };
    for (memory, step) in [(1 << 30, 3), (1 << 30, 1000), (1 << 17, 1000)] {
        let held_key = |row| step * if row % 3 == 0 { row % 10 } else { row % 50_000 - 20 };
        let run = HashJoin::new(join.clone(), &Resources::new(memory, 2, std::env::temp_dir())).unwrap();
        let mut sink = run.sink();
        batches(&held_key).iter().for_each(|batch| run.gather(&mut sink, batch).unwrap());
        let built = run.build(vec![sink]).unwrap();
        let probe = |half: usize| {
            let mut sink = built.sink();
            let own = batches(&|row| step * row).into_iter().skip(half).step_by(2);
            (Vec::from_iter(own.flat_map(|batch| built.probe(&mut sink, &batch).unwrap().map(Result::unwrap))), sink)
        };
        let (got, sinks): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
            [0, 1].map(|half| scope.spawn(move || probe(half))).into_iter().map(|thread| thread.join().unwrap()).unzip()
        });
        let mut pairs = Vec::new();
        for batch in got.into_iter().flatten().chain(read(built.finish(sinks), 2)) {
            let values = |column: usize| batch.column(column).as_primitive::<Int64Type>().iter();
            pairs.extend(values(0).zip(values(1)));
        }
        pairs.sort_unstable();
        let expected = (0..ROWS).map(|row| (Some(row), Some(held_key(row)).filter(|&key| key >= 0)));
        assert!(pairs.into_iter().eq(expected), "in {memory} bytes, keys {step} apart");
    }
}

#[test]
fn a_large_table_gives_its_few_strings_as_a_dictionary() {
    let held = Table::new(
        vec![Kind::Int64, Kind::LongText],
        vec![(0..40_000).map(Some).collect(), (0..40_000).map(|row| Some(row % 7)).collect()],
    );
    let keys = || (0..45_000).step_by(9);
    let other = Table::new(vec![Kind::Int64], vec![keys().map(Some).collect()]);
    let side = |table: &Table, alone| JoinSide { schema: table.batch.schema(), keys: vec![0], alone };
    let (sides, output) =
        ([side(&held, Alone::Never), side(&other, Alone::Unmatched)], vec![JoinColumn::Input { side: 0, column: 1 }]);
    let join = Join { sides, pairs: true, nulls_match: false, condition: None, output: output.clone() };
    let run = HashJoin::new(join, &resources(false, 1)).unwrap().with_dictionaries(output);
    let mut sink = run.sink();
    run.gather(&mut sink, &held.batch).unwrap();
    let built = run.build(vec![sink]).unwrap();
    let got = Vec::from_iter(built.probe(&mut built.sink(), &other.batch).unwrap().map(Result::unwrap));
    assert_eq!(got[0].column(0).as_any_dictionary().values().len(), 7);
    let shown = |key: i32| held.shown[1].get(usize::try_from(key).unwrap()).map_or("NULL", String::as_str).to_owned();
    assert_eq!(rows_of(&got), Vec::from_iter(keys().map(|key| vec![shown(key)])));
}

#[test]
fn joins_give_what_comparing_every_pair_gives() {
    let mut rng = Rng::with_seed(11);
    let (mut spills, mut dictionaries_of) = (0, [0; 2]);
    for case in 0..200 {
        let kinds: Vec<_> = [Kind::Int64].into_iter().chain((0..2).map(|_| KINDS[rng.usize(..KINDS.len())])).collect();
        let tables = [(); 2].map(|()| {
            let rows = [0, 1, 20, 120, 120][rng.usize(..5)];
            Table::random(&mut rng, rows, kinds.clone())
        });
        let (query, resources) = (Query::random(&mut rng), resources(case % 2 == 0, 2));
        let slices = |table: &Table| {
            let batch = table.batch.clone();
            (0..table.rows).step_by(100).map(move |start| batch.slice(start, 100.min(batch.num_rows() - start)))
        };

        let dictionaries = query.join(&tables).output.into_iter().filter(|_| case % 3 != 0);
        let join = HashJoin::new(query.join(&tables), &resources).unwrap().with_dictionaries(dictionaries);
        let mut sinks = vec![join.sink(), join.sink()];
        slices(&tables[0]).zip(0..).for_each(|(batch, n)| join.gather(&mut sinks[n % 2], &batch).unwrap());
        let built = join.build(sinks).unwrap();
        let (mut sinks, mut got) = (vec![built.sink(), built.sink()], Vec::new());
        for (batch, n) in slices(&tables[1]).zip(0..) {
            got.extend(built.probe(&mut sinks[n % 2], &batch).unwrap().map(Result::unwrap));
        }
        got.extend(read(built.finish(sinks), 2));

        assert_same_rows(&got, query.answer(&tables), &format!("case {case}: {query:?} over {kinds:?}"));
        for (column, _) in got
            .iter()
            .flat_map(|batch| batch.columns().iter().enumerate())
            .filter(|(_, values)| values.as_any_dictionary_opt().is_some())
        {
            assert_ne!(case % 3, 0, "case {case} gave a dictionary unasked");
            dictionaries_of[column / 2] += 1;
        }
        spills += usize::from(resources.spilled_bytes() > 0);
    }
    assert!(spills > 0, "no case went to disk");
    assert!(!dictionaries_of.contains(&0), "a side gave no dictionary");
}
