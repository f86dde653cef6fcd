//! EXPLAIN speaks HiveQL.

use crate::{rows, session};

const TABLES: &str = "create table visits (ip string, url string, bytes bigint, tags array<string>);
    create table hosts (ip string, city string)";

#[test]
fn a_plan_has_the_words_of_its_query() {
    let (mut session, _folder) = session();
    session.execute(TABLES).unwrap();
    let query = "explain select upper(city), count(distinct v.ip) as n from visits v left join hosts h on v.ip = h.ip
                 where url like '/a%' and bytes + 1 > 5 group by upper(city) order by n desc limit 3";
    let plan = rows(&mut session, query).join("\n");
    for wanted in [
        "Sort: count(DISTINCT visits.ip) DESC, keeping the first 3",
        "Group by upper(hosts.city): count(DISTINCT visits.ip)",
        "Left outer join on visits.ip = hosts.ip",
        "visits.url like '/a%'",
        "Scan default.hosts (0 files, 0 B): ip, city",
    ] {
        assert!(plan.contains(wanted), "no {wanted} in\n{plan}");
    }
}

#[test]
fn no_plan_shows_an_internal_name() {
    let (mut session, _folder) = session();
    session.execute(TABLES).unwrap();
    for query in [
        "select ip, url, grouping__id, count(*), sum(bytes * 1.5) from visits group by ip, url with cube",
        "select * from (select ip, rank() over (partition by url order by bytes desc) r from visits) t where r < 3",
        "select tag, if(bytes in (1, 2, 3, 4), 'a', ip) from visits lateral view explode(tags) x as tag limit 2, 3",
        "select get_json_object(url, '$.a'), get_json_object(url, '$.b') from visits where bytes = ip",
        "select ip from visits where ip not in (select ip from hosts) union select city from hosts",
        "select ip, (select max(city) from hosts) from visits intersect all select * from hosts",
        "insert into hosts select transform(ip, bytes) using 'cat' from visits",
        "insert into hosts values (1, 2), (3, 4)",
    ] {
        let plan = rows(&mut session, &format!("explain analyze {query}")).join("\n");
        assert!(
            !["#", "@", "?", "Exec", "Utf8", "cast_as", "_among", "__c"].iter().any(|noise| plan.contains(noise)),
            "{plan}"
        );
    }
}

#[test]
fn analyze_gives_each_step_its_rows_and_spills() {
    let (mut session, _folder) = session();
    let plan = rows(
        &mut session,
        "create table t as select posexplode(split(space(299999), ' ')) as (n, s); set skep.memory=1MB;
         explain analyze select max(c) from (select n, count(*) c from t where n >= 10 group by n) g",
    );
    let figures = |step: &str| {
        let line = plan.iter().find(|line| line.contains(step)).unwrap_or_else(|| panic!("{plan:#?}"));
        let words: Vec<_> = line.split_whitespace().collect();
        (words[0], words[3] != "-")
    };
    assert_eq!(["Group by n", "Filter", "Scan"].map(figures), [("299990", true), ("299990", false), ("300000", false)]);
}

#[test]
fn a_shortcut_keeps_the_words_and_the_answer_of_what_it_stands_for() {
    let (mut session, _folder) = session();
    session.execute(TABLES).unwrap();
    session.execute("insert into visits select '1.2.3', 'a:1,b:2,a:3', 7, array('x')").unwrap();
    let query = "select split(ip, '[.]')[1], split(url, ',')[3], str_to_map(url)['a'], bytes >= 7, bytes != 7
                 from visits where str_to_map(url, ':', ',')['1'] = 'b'";
    assert_eq!(rows(&mut session, query), ["2\tNULL\t3\ttrue\tfalse"]);
    let plan = rows(&mut session, &format!("explain {query}")).join("\n");
    for wanted in ["index(split(ip, '[.]'), 1)", "index(str_to_map(url), 'a')", "bytes >= 7"] {
        assert!(plan.contains(wanted), "no {wanted} in\n{plan}");
    }
}
