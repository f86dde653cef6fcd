//! Random groupings, grouping sets, windows, top-Ns and sorts give the same rows on skep's operators as on DataFusion's.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int32Array, Int64Array, RecordBatch,
    StringArray,
};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use skep_engine::{Environment, Input, Options, Plan};
use skep_functions::Context;
use skep_warehouse::Warehouse;
use tempfile::TempDir;

use crate::cluster::InProcess;

const COLUMNS: &str = "id bigint, n bigint, i int, x double, m decimal(12,2), d date, b boolean, s string, t string";
const KEYS: [&str; 11] = ["id", "n", "i", "x", "m", "d", "b", "s", "t", "i % 3", "concat(s, '!')"];
const NUMBERS: [&str; 4] = ["n", "i", "x", "m"];

/// The table `t`, in a Parquet file that is large enough to be read by several threads.
pub struct Fixture {
    pub environment: Environment,
    _folder: TempDir,
}

/// Each column has one value, a few, or hardly a repeat, evenly or skewed, with or without NULLs.
fn random_rows(rng: &mut Rng, rows: usize) -> RecordBatch {
    let mut codes = || {
        let (spread, null_odds, skewed) =
            ([0, 2, 2, 20, 20, 50_000][rng.usize(..6)], [0, 0, 2, 8][rng.usize(..4)], rng.bool());
        let mut code =
            || (rng.u8(..10) >= null_odds).then(|| if skewed && rng.bool() { 0 } else { rng.i32(-spread..=spread) });
        (0..rows).map(|_| code()).collect::<Vec<_>>().into_iter()
    };
    let decimals = Decimal128Array::from_iter(codes().map(|code| code.map(|code| i128::from(code) * 25)));
    let columns: [(&str, ArrayRef); 9] = [
        ("id", Arc::new(Int64Array::from_iter_values((0..).take(rows)))),
        ("n", Arc::new(Int64Array::from_iter(codes().map(|code| code.map(i64::from))))),
        ("i", Arc::new(Int32Array::from_iter(codes()))),
        // Quarters add up exactly in any order.
        ("x", Arc::new(Float64Array::from_iter(codes().map(|code| code.map(|code| f64::from(code) / 4.0))))),
        ("m", Arc::new(decimals.with_precision_and_scale(12, 2).unwrap())),
        ("d", Arc::new(Date32Array::from_iter(codes()))),
        ("b", Arc::new(BooleanArray::from_iter(codes().map(|code| code.map(|code| code > 0))))),
        ("s", Arc::new(StringArray::from_iter(codes().map(|code| code.map(|code| format!("区{code}")))))),
        (
            "t",
            Arc::new(StringArray::from_iter(
                codes().map(|code| code.map(|code| format!("/shop/page/{code}/index.html"))),
            )),
        ),
    ];
    let padding: ArrayRef =
        Arc::new(StringArray::from_iter_values((0..rows).map(|row| format!("{row:0width$}", width = 600))));
    RecordBatch::try_from_iter(columns.into_iter().chain([("unread", padding)])).unwrap()
}

impl Fixture {
    pub fn new(rng: &mut Rng, rows: usize) -> Self {
        Self::of(&random_rows(rng, rows))
    }

    fn of(batch: &RecordBatch) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("t.parquet");
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(150)).build();
        let mut writer = ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), Some(properties)).unwrap();
        writer.write(batch).unwrap();
        writer.close().unwrap();

        let (time_zone, now) = (jiff::tz::TimeZone::UTC, jiff::Timestamp::UNIX_EPOCH);
        let context = Context { time_zone, now, database: "default".into(), user: "tester".into() };
        let mut environment = Environment::new(Warehouse::open(folder.path().join("warehouse")).unwrap(), context);
        let columns = skep_types::parse_columns(COLUMNS).unwrap();
        environment.inputs.insert(
            "t".into(),
            Input::Columnar {
                files: vec![skep_store::FoundFile::new(&path, &skep_store::Entry::Local(path.metadata().unwrap()))],
                columns,
            },
        );
        Self { environment, _folder: folder }
    }

    fn plan(&self, query: &str, options: Options) -> Plan {
        // No threads stands for a cluster.
        let environment = match options.threads {
            0 => InProcess::added_to(&self.environment, false),
            _ => Environment { options, ..self.environment.clone() },
        };
        let plan = Plan::query(&skep_hiveql::parse_query(query).unwrap(), &environment);
        plan.unwrap_or_else(|error| panic!("{query}: {error}"))
    }

    fn rows(&self, query: &str, options: Options) -> Vec<String> {
        let format = FormatOptions::new().with_null("NULL");
        let mut rows = Vec::new();
        for batch in self.plan(query, options).rows().unwrap_or_else(|error| panic!("{query}: {error}")) {
            let batch = batch.unwrap_or_else(|error| panic!("{query}: {error}"));
            let columns: Vec<_> =
                batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &format).unwrap()).collect();
            let row = |row| columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>().join("|");
            rows.extend((0..batch.num_rows()).map(row));
        }
        rows
    }

    fn check(&self, query: &str) {
        // The outer window sees no order, so the plan has no sort.
        self.compare(&format!("SELECT *, count(*) OVER () FROM ({query}) q"), |rows| rows.sort());
    }

    fn compare(&self, query: &str, arrange: fn(&mut Vec<String>)) {
        let arranged_rows = |options| {
            let mut rows = self.rows(query, options);
            arrange(&mut rows);
            rows
        };
        let expected = arranged_rows(Options { threads: 1, stock_operators: true, ..Options::default() });
        for (threads, memory) in [(1, 1 << 30), (3, 1 << 30), (2, 1), (0, 0)] {
            let got = arranged_rows(Options { threads, memory, ..Options::default() });
            let difference = got.iter().zip(&expected).find(|(got, expected)| got != expected);
            assert_eq!(
                (difference, got.len()),
                (None, expected.len()),
                "{query} on {threads} threads in {memory} bytes"
            );
        }
    }

    fn explain(&self, query: &str) -> String {
        self.plan(query, Options { threads: 2, ..Options::default() }).explain(false).unwrap()
    }
}

fn check_random(seeds: Range<u64>, query: fn(&mut Rng) -> String) {
    for seed in seeds {
        let rng = &mut Rng::with_seed(seed);
        let fixture = Fixture::new(rng, [500, 500, 40, 500, 0][usize::try_from(seed % 5).unwrap()]);
        (0..4).for_each(|_| fixture.check(&query(rng)));
    }
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn keys(rng: &mut Rng, count: Range<usize>) -> Vec<&'static str> {
    let count = rng.usize(count);
    rng.choose_multiple(KEYS, count)
}

fn aggregate(rng: &mut Rng) -> String {
    let (any, other, number) = (pick(rng, &KEYS), pick(rng, &KEYS), pick(rng, &NUMBERS));
    match rng.u8(..12) {
        0 => "count(*)".to_owned(),
        1 => format!("count({any})"),
        2 => format!("count(DISTINCT {any})"),
        3 => format!("count(DISTINCT {any}, {other})"),
        4 => format!("sum(DISTINCT {number})"),
        5 => format!("avg({number})"),
        6 => format!("min({any})"),
        7 => format!("max({any})"),
        8 | 9 => format!("percentile({}, {})", pick(rng, &["n", "i"]), pick(rng, &["0.5", "array(0, 0.75, 1)"])),
        _ => format!("sum({number})"),
    }
}

fn select(columns: impl IntoIterator<Item = String>) -> String {
    let columns: Vec<_> = columns.into_iter().enumerate().map(|(n, column)| format!("{column} AS c{n}")).collect();
    format!("SELECT {}", columns.join(", "))
}

fn grouped(rng: &mut Rng, keys: &[&str], also: &[&str], from: &str) -> String {
    let aggregates: Vec<_> = (0..rng.usize(1..4)).map(|_| aggregate(rng)).collect();
    let columns = keys.iter().chain(also).map(|key| key.to_string()).chain(aggregates);
    let group_by = if keys.is_empty() { String::new() } else { format!("GROUP BY {}", keys.join(", ")) };
    format!(
        "{} FROM {from} {} {group_by}",
        select(columns),
        pick(rng, &["", "", "WHERE i > 0", "WHERE s <> '区0'", "WHERE nvl(s, '区1') IN ('区1', '区2', 'a', 'b')"])
    )
}

/// With `total`, no two rows tie.
fn layout(rng: &mut Rng, partition: &[&str], total: bool) -> String {
    let mut order = keys(rng, 1..3);
    order.extend(total.then_some("id"));
    let order: Vec<_> =
        order.iter().map(|key| format!("{key} {}", pick(rng, &["", "DESC", "ASC NULLS LAST"]))).collect();
    format!("{} ORDER BY {}", partition_by(partition), order.join(", "))
}

fn partition_by(keys: &[&str]) -> String {
    if keys.is_empty() { String::new() } else { format!("PARTITION BY {}", keys.join(", ")) }
}

fn window(rng: &mut Rng, partition: &[&str]) -> String {
    let frames = [
        "UNBOUNDED PRECEDING AND CURRENT ROW",
        "2 PRECEDING AND 1 FOLLOWING",
        "UNBOUNDED PRECEDING AND 3 FOLLOWING",
        "12 PRECEDING AND 2 PRECEDING",
        "1 FOLLOWING AND 4 FOLLOWING",
    ];
    let (any, frame) = (pick(rng, &KEYS), pick(rng, &frames));
    let (tied, total) = (layout(rng, partition, false), layout(rng, partition, true));
    match rng.u8(..9) {
        0 => format!("{} OVER ({tied})", pick(rng, &["rank()", "dense_rank()", "percent_rank()", "cume_dist()"])),
        1 => format!("{} OVER ({total})", pick(rng, &["row_number()", "ntile(3)", "ntile(50)"])),
        2 => {
            format!("{} OVER ({total})", pick(rng, &["lag(t)", "lead(n, 2)", "lag(s, 3, 'none')", "lead(i, 1, i + 1)"]))
        }
        3 => {
            let (name, skip_nulls) = (pick(rng, &["first_value", "last_value"]), rng.bool());
            format!("{name}({any}, {skip_nulls}) OVER ({total} ROWS BETWEEN {frame})")
        }
        4 => format!("{} OVER ({tied})", aggregate(rng)),
        5 => format!("{} OVER ({})", aggregate(rng), partition_by(partition)),
        6 => {
            let key = pick(rng, &["id", "n DESC", "i", "x", "m DESC", "d"]);
            format!("{} OVER ({} ORDER BY {key} RANGE BETWEEN {frame})", aggregate(rng), partition_by(partition))
        }
        _ => format!("{} OVER ({total} ROWS BETWEEN {frame})", aggregate(rng)),
    }
}

#[test]
fn groupings() {
    check_random(0..10, |rng| {
        let keys = keys(rng, 0..4);
        grouped(rng, &keys, &[], "t")
    });
}

#[test]
fn grouping_sets() {
    check_random(10..15, |rng| {
        let keys = keys(rng, 1..4);
        let mut set = || format!("({})", keys.iter().copied().filter(|_| rng.bool()).collect::<Vec<_>>().join(", "));
        let listed = format!("GROUPING SETS ({}, {}, {}, {})", keys[0], set(), set(), set());
        format!("{} {}", grouped(rng, &keys, &["GROUPING__ID"], "t"), pick(rng, &["WITH ROLLUP", "WITH CUBE", &listed]))
    });
}

/// Narrow ranges of `id` let the scan of the other side skip row groups.
#[test]
fn joins() {
    check_random(100..110, |rng| {
        let (first, kind) = (rng.u16(..500), pick(rng, &["", "", "LEFT", "RIGHT", "FULL", "LEFT SEMI"]));
        let few = [format!("id BETWEEN {first} AND {first} + 9"), "id % 61 = 7".to_owned(), "id < 0".to_owned()];
        let few = format!("(SELECT * FROM t WHERE {})", few[rng.usize(..5) / 2]);
        let all = pick(
            rng,
            &["t", "t", "(SELECT * FROM t UNION ALL SELECT * FROM t WHERE i > 0)", "(SELECT * FROM t LIMIT 400)"],
        );
        let all = match rng.u8(..4) {
            0 => format!("(SELECT {} FROM t p FULL JOIN t q ON p.id = q.id + 200)", pick(rng, &["p.*", "q.*"])),
            _ => all.to_owned(),
        };
        let (left, right) = if rng.bool() { (few, all) } else { (all, few) };
        let keys = (0..rng.usize(1..3)).map(|_| {
            let key = pick(rng, &["id", "id", "id", "n", "i", "x", "m", "d", "b", "s", "t"]);
            format!("l.{key} {} r.{key}", pick(rng, &["=", "=", "=", "<=>"]))
        });
        let (on, more) = (keys.collect::<Vec<_>>().join(" AND "), pick(rng, &["", "", "AND l.n <= r.n"]));
        let right_columns = if kind == "LEFT SEMI" { "" } else { ", r.id AS rid, r.t AS rt" };
        format!("SELECT l.id, l.s {right_columns} FROM {left} l {kind} JOIN {right} r ON {on} {more}")
    });
}

#[test]
fn chains_of_joins() {
    check_random(110..118, |rng| {
        let mut table = |name: &str, tables: &[&str]| format!("{} {name}", pick(rng, tables));
        let few = ["t", "(SELECT * FROM t WHERE id % 3 = 1)", "(SELECT * FROM t WHERE id < 99 AND b)"];
        let (mut first, mut second) =
            (table("f", &["t", "(SELECT * FROM t UNION ALL SELECT * FROM t)"]), table("p", &few[..2]));
        let later = [table("q", &few), table("r", &few[1..])];
        if rng.bool() {
            std::mem::swap(&mut first, &mut second);
        }
        let kind = pick(rng, &["", "", "LEFT", "RIGHT", "FULL"]);
        let more = pick(rng, &["", "", "AND f.i <= p.n", "AND f.s <= p.s"]);
        let (columns, group_by) = [
            ("f.s, p.t, q.id", ""),
            ("f.s, upper(p.t) AS u, max(q.s) AS m, count(p.s) AS c", "GROUP BY f.s, upper(p.t)"),
        ][rng.usize(..2)];
        format!(
            "SELECT {columns} FROM {first} {kind} JOIN {second} ON f.id = p.id + 1 {more}
             {} JOIN {} ON {} = q.id {} JOIN {} ON {} r.id {group_by}",
            pick(rng, &["", "", "LEFT"]),
            later[0],
            pick(rng, &["f.id", "f.n", "p.id"]),
            pick(rng, &["", "", "LEFT SEMI", "LEFT"]),
            later[1],
            pick(rng, &["f.id =", "f.id =", "f.n <=>", "q.id ="]),
        )
    });
}

#[test]
fn a_join_that_drops_rows_sends_a_semi_join_ahead() {
    let fixture = Fixture::new(&mut Rng::with_seed(0), 500);
    // The last step is listed first.
    let kinds = |key| {
        let query = format!(
            "SELECT max(p.s), max(q.t) FROM t f LEFT JOIN t p ON f.n = p.id LEFT JOIN t q ON f.id = q.id
             JOIN t r ON {key} <=> r.id WHERE r.i = 1"
        );
        let plan = fixture.explain(&query);
        let joins = plan.lines().filter(|line| line.contains("; holds the"));
        Vec::from_iter(joins.filter_map(|line| line.split_whitespace().next())).join(" ")
    };
    assert_eq!(kinds("f.id"), "Join Left Left Semi");
    assert_eq!(kinds("p.id"), "Join Left Semi Left");
    assert_eq!(kinds("f.id + 1"), "Join Left Left");
}

#[test]
fn windows() {
    check_random(20..30, |rng| {
        let (one, other) = (keys(rng, 0..3), keys(rng, 0..2));
        format!("{} FROM t", select(["id".to_owned(), window(rng, &one), window(rng, &one), window(rng, &other)]))
    });
}

#[test]
fn steps_above_a_window() {
    check_random(30..35, |rng| {
        let keys = keys(rng, 1..3);
        let below = format!("(SELECT *, {} AS w FROM t) below", window(rng, &keys[..1]));
        if rng.bool() {
            return grouped(rng, &[&["w"], &keys[..]].concat(), &[], &below);
        }
        format!("{} FROM {below} WHERE w IS NOT NULL", select(["id".to_owned(), "w".to_owned(), window(rng, &keys)]))
    });
}

#[test]
fn top_rows() {
    check_random(40..45, |rng| {
        let (rank, partition) = (pick(rng, &["row_number", "rank", "dense_rank"]), keys(rng, 0..3));
        let test =
            pick(rng, &["r < 4", "r = 1", "2 >= r", "r BETWEEN 2 AND 5", "r IN (1, 3)", "r < 3 OR i = 0", "r <= 0"]);
        let layout = layout(rng, &partition, rank == "row_number");
        format!("SELECT * FROM (SELECT id, i, s, {rank}() OVER ({layout}) AS r FROM t) ranked WHERE {test}")
    });
}

#[test]
fn sorts() {
    for seed in 50..60 {
        let rng = &mut Rng::with_seed(seed);
        let fixture = Fixture::new(rng, [1500, 500, 40, 500, 0][usize::try_from(seed % 5).unwrap()]);
        for limit in ["", "", "LIMIT 7, 1000000"] {
            fixture.compare(&format!("SELECT id, x, t FROM t {} {limit}", layout(rng, &[], true)), |_| {});
        }
    }
}

#[test]
fn lateral_views() {
    check_random(60..65, |rng| {
        let lists =
            ["split(t, '/')", "if(b, array(s, t), NULL)", "if(i > 0, map_keys(str_to_map(NULL)), split(s, '1'))"];
        let view =
            format!("t LATERAL VIEW {} posexplode({}) v AS place, item", pick(rng, &["", "OUTER"]), pick(rng, &lists));
        grouped(rng, &["s", "place", "item"], &[], &view)
    });
}

#[test]
fn an_entry_that_no_row_has_is_no_error() {
    let strings = StringArray::from_iter_values((0..300).map(|row| ["1", "2147483647"][row % 2]));
    let fixture = Fixture::of(&RecordBatch::try_from_iter([("s", Arc::new(strings) as ArrayRef)]).unwrap());
    assert_eq!(fixture.rows("SELECT sum(int(s) + 1) FROM t WHERE length(s) = 1", Options::default()), ["300"]);
}

#[test]
fn plans_split_rows_once() {
    let fixture = Fixture::new(&mut Rng::with_seed(0), 500);
    let plan = fixture.explain(
        "SELECT count(DISTINCT s) FROM (SELECT s FROM (
            SELECT s, row_number() OVER (PARTITION BY s, total ORDER BY d) AS r
            FROM (SELECT *, sum(n) OVER (PARTITION BY s ORDER BY d) + 1 AS total FROM t) summed) numbered
         WHERE r < 4 GROUP BY s, r HAVING count(*) > 1) repeated",
    );
    assert_eq!(plan.matches("already together").count(), 2, "{plan}");
    assert!(plan.contains("the top 3") && !plan.contains("Shuffle") && !plan.contains("Sort"), "{plan}");
}

#[test]
fn small_windows_come_in_order_of_their_keys() {
    let fixture = Fixture::new(&mut Rng::with_seed(3), 40);
    let rows = |query| fixture.rows(query, Options::default());
    assert_eq!(
        rows("SELECT id, count(*) OVER (PARTITION BY id % 7 ORDER BY -id) > 0 FROM t"),
        rows("SELECT id, true FROM t ORDER BY id % 7, -id")
    );
}
