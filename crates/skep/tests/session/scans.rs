//! Scans that a multi-insert shares, and that a join narrows.

use fastrand::Rng;
use skep::Session;

use crate::{rows, session};

/// 24,000 rows in four partitions, in which `n` ascends.
fn fill(session: &mut Session, format: &str) {
    let script = format!(
        "drop table if exists log;
         create table log (n int, kind string, token string) partitioned by (day int) stored as {format};
         insert into log partition (day) select n, if(n % 11 = 0, null, concat('k', n % 5)), md5(string(n)), n div 6000
         from (select posexplode(split(space(23999), ' ')) as (n, s)) numbers"
    );
    session.execute(&script).unwrap();
}

fn clause(rng: &mut Rng) -> String {
    let filter = ["true", "true", "kind = 'k1'", "kind in ('k2', 'k3')", "n < 900", "n > 20000", "day = 1", "false"];
    let filter = filter[rng.usize(..filter.len())];
    match rng.u8(..7) {
        0 => format!("select kind, count(*) where {filter} group by kind"),
        1 => format!("select upper(kind), max(n) where {filter} group by upper(kind)"),
        2 => format!("select 'any', 1 where {filter} limit 5"),
        3 => format!("select token, day where {filter} order by token limit 20"),
        4 => format!("select kind, rank() over (partition by kind order by token) where {filter} and n % 7 = 0"),
        5 => format!("select 'all', count(*) where {filter}"),
        _ => format!("select token, n where {filter}"),
    }
}

#[test]
fn a_multi_insert_gives_what_its_clauses_give_alone() {
    let (mut session, _folder) = session();
    session.execute("create table out (s string, n bigint) partitioned by (clause int) stored as orc").unwrap();
    let digest =
        |session: &mut Session, from: &str| rows(session, &format!("select count(*), sum(hash(s, n)) from {from}"));
    let rng = &mut Rng::with_seed(1);
    for format in ["textfile", "parquet", "orc"] {
        fill(&mut session, format);
        for settings in ["set skep.threads=1; set skep.memory=1GB", "set skep.threads=3", "set skep.memory=2MB"] {
            let from = ["log", "log", "(select l.* from log l left semi join (select 'k1' k) d on l.kind = d.k) t"];
            let (from, clauses) = (from[rng.usize(..3)], [(); 4].map(|()| clause(rng)));
            let insert = |(place, clause)| format!("insert overwrite table out partition (clause = {place}) {clause} ");
            let statement = format!("from {from} {}", String::from_iter(clauses.iter().enumerate().map(insert)));
            session.execute(&format!("{settings}; {statement}")).unwrap();
            for (place, clause) in clauses.iter().enumerate() {
                session.execute(&format!("from {from} {}", insert((9, clause)))).unwrap();
                let [together, alone] =
                    [place, 9].map(|place| digest(&mut session, &format!("out where clause = {place}")));
                assert_eq!(together, alone, "{format}, {settings}, clause {place} of {statement}");
            }
        }
    }
}

#[test]
fn a_multi_insert_reads_its_table_once() {
    let (mut session, _folder) = session();
    fill(&mut session, "textfile");
    let mut bytes_read = |statement: &str| {
        session.execute(statement).unwrap();
        session.interrupter().progress().0
    };
    bytes_read("create table a (s string); create table b (n bigint)");
    assert_eq!(
        bytes_read(
            "from log insert into a select token where n > 5 insert into b select count(kind) insert into a select kind"
        ),
        bytes_read("insert into a select token from log")
    );
}

#[test]
fn a_failing_clause_stops_those_that_share_its_scan() {
    let (mut session, _folder) = session();
    fill(&mut session, "parquet");
    session.execute("create table a (s string); create table b (n smallint)").unwrap();
    let error = session.execute("from log insert into a select token insert into b select n * 2").unwrap_err();
    assert!(error.to_string().contains("column `n`"), "{error}");
    assert_eq!(rows(&mut session, "select count(*) from a"), ["0"]);
}

#[test]
fn a_join_skips_what_has_none_of_the_held_keys() {
    let (mut session, _folder) = session();
    session.execute("create table few as select stack(3, 7, 1, 9, 3, null, null) as (n, day)").unwrap();
    for format in ["parquet", "orc"] {
        fill(&mut session, format);
        for (join, matches, most_read) in [
            ("join few on log.n = few.n", "2", 6000),
            ("left semi join few on log.day = few.day", "12000", 12_000),
            ("left join few on log.day = few.day", "24000", 24_000),
        ] {
            let query = format!("select count(token) from log {join}");
            assert_eq!(rows(&mut session, &query), [matches]);
            let plan = rows(&mut session, &format!("explain analyze {query}"));
            let scan = plan.iter().find(|line| line.contains("Scan default.log")).unwrap();
            let read: usize = scan.split_whitespace().next().unwrap().replace(',', "").parse().unwrap();
            assert!(read <= most_read, "{format}: {plan:#?}");
        }
    }
}

#[test]
fn a_random_join_key_is_drawn_once_for_each_row() {
    let (mut session, _folder) = session();
    fill(&mut session, "textfile");
    let script = "set skep.threads=2;
         create table days as select distinct day from log;
         create table evens as select n * 2 as even, 1 as one from log where n < 2000";
    session.execute(script).unwrap();
    // Whichever way it is drawn, each key has one partner.
    let query = "select count(days.day) from log left join days on log.day = days.day
         join evens on log.n = even + cast(rand() * 2 as int) where one = 1";
    assert_eq!(rows(&mut session, query), ["2000"]);
}
