//! Results, notices and errors as data.

use std::time::Duration;

use skep::arrow::array::AsArray;
use skep::arrow::datatypes::{DataType, TimeUnit, TimestampMicrosecondType};
use skep::hiveql::{MAX_DEPTH, MAX_NESTING, Position};
use skep::text::Fault;
use skep::{Column, ErrorKind, Event, HiveType, Notice, parse_size};

use crate::{rows, session};

#[test]
fn results_have_hive_types_and_ordinary_arrow_timestamps() {
    let (mut session, _folder) = session();
    let outcome =
        session.execute("select timestamp '9999-12-31 23:59:59.123456789' t, cast('a' as char(2)) c").unwrap();
    let result = &outcome.results[0];
    assert_eq!(result.header().columns, [Column::new("t", HiveType::Timestamp), Column::new("c", HiveType::Char(2))]);
    let batch = &result.to_arrow(TimeUnit::Microsecond).unwrap()[0];
    assert_eq!(batch.column(0).data_type(), &DataType::Timestamp(TimeUnit::Microsecond, None));
    assert_eq!(batch.column(0).as_primitive::<TimestampMicrosecondType>().value(0), 253_402_300_799_123_456);
    assert!(result.to_arrow(TimeUnit::Nanosecond).unwrap_err().to_string().contains("coarser unit"));
}

#[test]
fn losses_and_writes_are_notices() {
    let (mut session, folder) = session();
    std::fs::write(folder.path().join("n.txt"), "1\nx\n3\n").unwrap();
    let script = "create table raw (n int); load data local inpath '${folder}/n.txt' into table raw;
                  create table t stored as orc as select * from raw";
    let outcome = session.execute(script).unwrap();
    let [Notice::Loss(loss), Notice::Written { target, written }] = outcome.notices.as_slice() else {
        panic!("{:?}", outcome.notices)
    };
    assert_eq!((loss.fault, loss.count, loss.line), (Fault::BadValue, 1, 2));
    assert_eq!((target.as_str(), written.rows), ("default.t", 3));
}

#[test]
fn an_error_has_a_kind_and_a_place() {
    let (mut session, _folder) = session();
    let error = session.run("job.hql", "select 1;\n  select 1 +\n nope;", &mut |_: Event<'_>| Ok(())).unwrap_err();
    let place = error.place().unwrap();
    assert!(matches!(error.kind(), ErrorKind::Query(_)));
    assert_eq!((place.file.as_str(), place.position), ("job.hql", Position { line: 3, column: 2 }));
    assert_eq!(&place.excerpt[place.marked.clone()], "nope");
    assert!(matches!(session.execute("selec 1").unwrap_err().kind(), ErrorKind::Syntax(_)));
    assert!(matches!(session.execute("create database default").unwrap_err().kind(), ErrorKind::Warehouse(_)));
}

#[test]
fn an_interrupted_session_changes_nothing_until_it_is_cleared() {
    let (mut session, _folder) = session();
    let interrupter = session.interrupter();
    let mut interrupt = |_: Event<'_>| {
        interrupter.interrupt();
        Ok(())
    };
    let error = session.run("job", "create table t as select 1 n", &mut interrupt).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Interrupted));
    interrupter.clear();
    assert!(rows(&mut session, "show tables").is_empty());
}

#[test]
fn endless_work_on_a_small_table_can_be_interrupted() {
    let (mut session, _folder) = session();
    session.execute("create table t as select pos n, 1 k from (select posexplode(split(space(999), ' '))) p").unwrap();
    let views: String = (0..6).map(|view| format!(" lateral view explode(a) v{view} as c{view}")).collect();
    let joins: String = (0..5).map(|copy| format!(" join t t{copy} on t.k = t{copy}.k")).collect();
    let lists = "(select collect_list(n) a from t) lists";
    let pairs = "(select a.n + b.n n from t a, t b)";
    let unmatched = format!("{pairs} x left join {pairs} y on x.n + y.n < 0");
    for from in [format!("{lists}{views}"), format!("t{joins}"), "t, t a, t b, t c, t d, t e".into(), unmatched] {
        let interrupter = session.interrupter();
        let interrupting = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(300));
            interrupter.interrupt();
        });
        let error = session.execute(&format!("select count(*) from {from}")).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Interrupted), "{error}");
        interrupting.join().unwrap();
        session.interrupter().clear();
    }
}

#[test]
fn the_deepest_statements_that_parse_also_run() {
    let (mut session, _folder) = session();
    let (depth, length) = (MAX_NESTING - 10, MAX_DEPTH - 10);
    let from = "from (select explode(array(1)) n) t";
    assert_eq!(rows(&mut session, &format!("select n{} {from}", " + n".repeat(length))), [(length + 1).to_string()]);
    assert_eq!(rows(&mut session, &format!("select {}n{} {from}", "abs(".repeat(depth), ")".repeat(depth))), ["1"]);
}

#[test]
fn a_script_that_sources_itself_is_stopped() {
    let (mut session, folder) = session();
    std::fs::write(folder.path().join("loop.hql"), "source ${folder}/loop.hql;").unwrap();
    assert!(session.execute("source ${folder}/loop.hql").unwrap_err().to_string().contains("more than 32 deep"));
}

#[test]
fn settings_that_skep_heeds_are_checked() {
    let (mut session, _folder) = session();
    for bad in ["skep.threads=0", "skep.memory=lots", "hive.local.time.zone=Mars/Base", "hive.cli.print.header=yes"] {
        assert!(session.execute(&format!("set {bad}")).unwrap_err().to_string().contains("must be"), "{bad}");
    }
    let outcome = session.execute("set skep.thread=2; set mapred.anything=at all").unwrap();
    assert!(matches!(outcome.notices.as_slice(), [Notice::Warning(text)] if text.contains("`skep.threads`")));
    assert_eq!(
        rows(&mut session, "set hive.local.time.zone=GMT-03:30; select from_unixtime(0)"),
        ["1969-12-31 20:30:00"]
    );
    assert_eq!(
        ["1.5g", "512 MiB", "7", "1x", "-1"].map(parse_size),
        [Some(3 << 29), Some(512 << 20), Some(7), None, None]
    );
}

#[test]
fn a_sort_larger_than_the_memory_goes_through_disk() {
    let (mut session, _folder) = session();
    let script = "create table wide stored as parquet as
        select pmod(n * 7919, 100000) k, concat(n, space(500)) s from (select posexplode(split(space(99999), ' ')) as (n, e)) t;
        set skep.memory=1MB;";
    session.execute(script).unwrap();
    let keys = rows(&mut session, "select k, substr(s, -1) from (select * from wide sort by k desc, s) t");
    assert_eq!(keys.len(), 100_000);
    assert!(keys.iter().zip((0..100_000).rev()).all(|(row, key)| row.split('\t').next() == Some(&key.to_string())));
}

#[test]
fn long_lists_are_repeated_by_lateral_views_and_joins_a_few_at_a_time() {
    let (mut session, _folder) = session();
    let lengths = "select stack(5, 1, 3, 2, 2000, 3, null, 4, 1500, 5, 2) as (k, n)";
    session.execute(&format!("create table t as select k, split(space(n - 1), ' ') a from ({lengths}) l")).unwrap();
    let exploded =
        "select k, count(*), sum(p), sum(size(a)) from t lateral view outer posexplode(a) v as p, x group by k";
    let expected = ["1 3 3 9", "2 2000 1999000 4000000", "3 1 NULL -1", "4 1500 1124250 2250000", "5 2 1 4"];
    assert_eq!(rows(&mut session, exploded), expected.map(|row| row.replace(' ', "\t")));
    let many = "(select p, p % 7 k from t lateral view posexplode(a) v as p, x) m";
    let joined = format!("select count(*), count(a[p % 1000]) from {many} left join t on m.k = t.k");
    let found = |length: usize| (0..length).filter(|p| p % 1000 < [0, 3, 2000, 0, 1500, 2, 0][p % 7]).count();
    assert_eq!(rows(&mut session, &joined), [format!("3505\t{}", [3, 2000, 1500, 2].map(found).iter().sum::<usize>())]);
}
