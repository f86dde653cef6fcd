use std::cmp::Ordering;
use std::collections::BTreeMap;

use arrow::compute::SortOptions;
use fastrand::Rng;
use skep_aggregate::{Frame, FrameUnits, Partitioning, SortKey, Top, Window, WindowCall};

use crate::data::{CODES, Code, KINDS, Kind, Table, assert_same_rows, feed, read, resources};
use crate::model::Measure;

pub fn compare_codes(a: Code, b: Code, options: SortOptions) -> Ordering {
    match (a, b) {
        (Some(a), Some(b)) if options.descending => b.cmp(&a),
        (Some(a), Some(b)) => a.cmp(&b),
        _ if options.nulls_first => a.is_some().cmp(&b.is_some()),
        _ => a.is_none().cmp(&b.is_none()),
    }
}

struct Case<'a> {
    table: &'a Table,
    window: Window,
    /// The twin of each call that is an aggregate.
    measures: Vec<Measure>,
}

impl Case<'_> {
    fn compare(&self, a: usize, b: usize) -> Ordering {
        let by = |key: &SortKey| {
            compare_codes(self.table.codes[key.column][a], self.table.codes[key.column][b], key.options)
        };
        self.window.order_by.iter().map(by).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn frame(&self, frame: Frame, rows: &[usize], at: usize) -> Vec<usize> {
        let against_bound = |other: usize, offset: i128| match frame.units {
            FrameUnits::Rows => (other as i128).cmp(&(at as i128 + offset)),
            FrameUnits::Range if offset == 0 => self.compare(rows[other], rows[at]),
            FrameUnits::Range => {
                let SortKey { column, options } = self.window.order_by[0];
                let offset = i32::try_from(if options.descending { -offset } else { offset }).unwrap();
                let codes = &self.table.codes[column];
                let is_nan = |code| code == CODES && matches!(self.table.kinds[column], Kind::Float32 | Kind::Float64);
                let bound = codes[rows[at]].map(|code| if is_nan(code) { code } else { code + offset });
                compare_codes(codes[rows[other]], bound, options)
            }
        };
        let inside = |&other: &usize| {
            frame.start.is_none_or(|start| against_bound(other, start).is_ge())
                && frame.end.is_none_or(|end| against_bound(other, end).is_le())
        };
        (0..rows.len()).filter(inside).map(|other| rows[other]).collect()
    }

    fn call(&self, call: usize, rows: &[usize], at: usize) -> String {
        let shown =
            |column: usize, row: Option<usize>| row.map_or("NULL", |row| &self.table.shown[column][row]).to_owned();
        let values = |column: usize, skip_nulls: bool, frame| {
            self.frame(frame, rows, at)
                .into_iter()
                .filter(move |&row| !skip_nulls || self.table.codes[column][row].is_some())
        };
        let before = || rows.partition_point(|&row| self.compare(row, rows[at]).is_lt());
        let through = || rows.partition_point(|&row| self.compare(row, rows[at]).is_le());
        match self.window.calls[call] {
            WindowCall::RowNumber => (at + 1).to_string(),
            WindowCall::Rank => (before() + 1).to_string(),
            WindowCall::DenseRank => rows[..=at].chunk_by(|&a, &b| self.compare(a, b).is_eq()).count().to_string(),
            WindowCall::PercentRank => format!("{:?}", before() as f64 / (rows.len() - 1).max(1) as f64),
            WindowCall::CumeDist => format!("{:?}", through() as f64 / rows.len() as f64),
            WindowCall::Ntile(buckets) => {
                let mut dealt: Vec<_> = (1..=buckets).cycle().take(rows.len()).collect();
                dealt.sort_unstable();
                dealt[at].to_string()
            }
            WindowCall::Shift { column, offset, default } => {
                match (at.checked_add_signed(offset.try_into().unwrap()).and_then(|other| rows.get(other)), default) {
                    (None, Some(default)) => shown(default, Some(rows[at])),
                    (other, _) => shown(column, other.copied()),
                }
            }
            WindowCall::FirstValue { column, skip_nulls, frame } => {
                shown(column, values(column, skip_nulls, frame).next())
            }
            WindowCall::LastValue { column, skip_nulls, frame } => {
                shown(column, values(column, skip_nulls, frame).next_back())
            }
            WindowCall::Aggregate(_, frame) => self.measures[call].answer(self.table, &self.frame(frame, rows, at)),
        }
    }

    fn answer(&self) -> Vec<Vec<String>> {
        let mut partitions = BTreeMap::<_, Vec<_>>::new();
        (0..self.table.rows)
            .for_each(|row| partitions.entry(self.table.key(&self.window.partition_by, row)).or_default().push(row));
        let mut answer = Vec::new();
        for mut rows in partitions.into_values() {
            rows.sort_by(|&a, &b| self.compare(a, b));
            let is_kept = |&at: &usize| {
                self.window.top.is_none_or(|top| self.call(top.call, &rows, at).parse::<u64>().unwrap() <= top.limit)
            };
            for at in (0..rows.len()).take_while(is_kept) {
                let calls = (0..self.window.calls.len()).map(|call| self.call(call, &rows, at));
                answer.push(self.table.shown.iter().map(|column| column[rows[at]].clone()).chain(calls).collect());
            }
        }
        answer
    }

    /// Returns whether anything was spilled.
    fn check(&self, rng: &mut Rng, context: &str) -> bool {
        let resources = resources(rng.bool(), 1);
        let partitioning = Partitioning::new(&self.table.batch.schema(), self.window.clone(), &resources).unwrap();
        let partitioning = partitioning.cutting_partitions();
        let batches = read(feed(partitioning, &self.table.batch, rng.usize(20..400), 1), 2);
        assert_same_rows(&batches, self.answer(), &format!("{context}: {:?} over {:?}", self.window, self.table.kinds));
        resources.spilled_bytes() > 0
    }
}

fn random_table(rng: &mut Rng, sizes: &[usize]) -> Table {
    let kinds = [Kind::Int64].into_iter().chain((0..3).map(|_| KINDS[rng.usize(..KINDS.len())])).collect();
    let rows = sizes[rng.usize(..sizes.len())];
    Table::random(rng, rows, kinds)
}

fn random_keys(rng: &mut Rng) -> Window {
    let partition_by = (0..4).filter(|_| rng.u8(..3) == 0).collect();
    let order_by = (0..[0, 1, 1, 2][rng.usize(..4)])
        .map(|_| SortKey { column: rng.usize(..4), options: SortOptions::new(rng.bool(), rng.bool()) });
    Window { partition_by, order_by: order_by.collect(), ..Window::default() }
}

fn random_case<'a>(rng: &mut Rng, table: &'a Table) -> Case<'a> {
    let mut case = Case { table, window: random_keys(rng), measures: Vec::new() };
    let has_distance = matches!(case.window.order_by[..], [key]
        if matches!(table.kinds[key.column], Kind::Int16 | Kind::Int64 | Kind::Date | Kind::Float32 | Kind::Float64));
    for _ in 0..3 {
        let units = if rng.bool() { FrameUnits::Rows } else { FrameUnits::Range };
        let choices = if units == FrameUnits::Rows || has_distance { 7 } else { 3 };
        let mut bound = || [None, None, Some(0), Some(-2), Some(1), Some(-25), Some(19)][rng.usize(..choices)];
        let frame = Frame { units, start: bound(), end: bound() };
        let (column, skip_nulls, measure) = (rng.usize(..4), rng.bool(), Measure::random(rng, table, true));
        case.window.calls.push(match rng.usize(..20) {
            0 => WindowCall::RowNumber,
            1 => WindowCall::Rank,
            2 => WindowCall::DenseRank,
            3 => WindowCall::PercentRank,
            4 => WindowCall::CumeDist,
            5 => WindowCall::Ntile(rng.u64(1..12)),
            6 | 7 => WindowCall::Shift { column, offset: rng.i64(-3..=3), default: rng.bool().then_some(column) },
            8 | 9 => WindowCall::FirstValue { column, skip_nulls, frame },
            10 | 11 => WindowCall::LastValue { column, skip_nulls, frame },
            _ => WindowCall::Aggregate(measure.aggregate(table), frame),
        });
        case.measures.push(measure);
    }
    case
}

#[test]
fn random_windows() {
    let spills = (0..250).filter(|&seed| {
        let rng = &mut Rng::with_seed(seed);
        let table = random_table(rng, &[0, 1, 20, 70, 70, 70, 200]);
        random_case(rng, &table).check(rng, &format!("seed {seed}"))
    });
    assert!(spills.count() > 3);
}

#[test]
fn a_partition_too_large_for_memory_comes_in_pieces() {
    let cut = (0..60).filter(|&seed| {
        let rng = &mut Rng::with_seed(seed);
        let table = random_table(rng, &[400]);
        let mut case = random_case(rng, &table);
        case.window.partition_by.truncate(usize::from(seed % 4 == 0));
        let partitioning = Partitioning::new(&table.batch.schema(), case.window.clone(), &resources(true, 1)).unwrap();
        let batches = read(feed(partitioning.cutting_partitions(), &table.batch, rng.usize(5..80), 1), 2);
        assert_same_rows(&batches, case.answer(), &format!("seed {seed}: {:?} over {:?}", case.window, table.kinds));
        case.window.partition_by.is_empty() && batches.len() > 2
    });
    assert!(cut.count() > 25);
}

#[test]
fn the_rows_of_several_sinks_make_one_partition() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let Table { mut kinds, mut codes, .. } = random_table(rng, &[400]);
        // No rows tie, as those of different sinks would come in any order.
        kinds[1] = Kind::Date;
        codes[1] = (0..400).map(|row| Some(if seed % 2 == 0 { row } else { row * 7 % 400 })).collect();
        let table = Table::new(kinds, codes);
        let mut case = random_case(rng, &table);
        (case.window.partition_by, case.window.order_by) = (Vec::new(), vec![SortKey::ascending(1)]);
        let partitioning = Partitioning::new(&table.batch.schema(), case.window.clone(), &resources(true, 3)).unwrap();
        let batches = read(feed(partitioning.cutting_partitions(), &table.batch, rng.usize(5..80), 3), 2);
        assert_same_rows(&batches, case.answer(), &format!("seed {seed}: {:?} over {:?}", case.window, table.kinds));
    }
}

#[test]
fn random_top_rows() {
    for seed in 0..80 {
        let rng = &mut Rng::with_seed(seed);
        let table = random_table(rng, &[0, 50, 500, 2000]);
        let calls = [WindowCall::RowNumber, WindowCall::Rank, WindowCall::DenseRank];
        let call = rng.usize(..3);
        let top = Some(Top { call: 0, limit: rng.u64(..5) });
        let window = Window { calls: vec![calls[call].clone()], top, ..random_keys(rng) };
        Case { table: &table, window, measures: Vec::new() }.check(rng, &format!("seed {seed}"));
    }
}

#[test]
fn a_window_stacks_on_one_with_fewer_keys() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let table = random_table(rng, &[1, 20, 120]);
        let case = random_case(rng, &table);
        let adjacent: Vec<_> = case.window.partition_by.iter().copied().filter(|_| rng.bool()).collect();
        let lower = Window { partition_by: adjacent.clone(), ..Window::default() };
        let partitioning = Partitioning::new(&table.batch.schema(), lower, &resources(false, 1)).unwrap();
        let stacked =
            feed(partitioning, &table.batch, 50, 1).map(|batch| case.window.apply(&batch.unwrap(), &adjacent).unwrap());
        assert_same_rows(&stacked.collect::<Vec<_>>(), case.answer(), &format!("seed {seed}"));
    }
}

#[test]
fn a_part_too_large_for_memory_is_split_again() {
    let codes = |modulus: i32| (0..30_000).map(|row| Some(if row % 2 == 0 { 0 } else { row % modulus })).collect();
    let table = Table::new(vec![Kind::Int64, Kind::LongText], vec![codes(7), codes(999)]);
    let window = Window {
        partition_by: vec![1],
        order_by: vec![SortKey::ascending(0)],
        calls: vec![WindowCall::Rank],
        top: None,
    };
    let resources = resources(true, 2);
    let partitioning = Partitioning::new(&table.batch.schema(), window.clone(), &resources).unwrap();
    let batches = read(feed(partitioning, &table.batch, 8192, 2), 2);
    assert_same_rows(&batches, Case { table: &table, window, measures: Vec::new() }.answer(), "");
    assert!(resources.spilled_bytes() > 0);
}
