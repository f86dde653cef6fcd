//! SHOW CREATE TABLE, and definitions that must stay usable.

use skep::warehouse::TableName;

use crate::{rows, session};

#[test]
fn show_create_table_replays_to_the_same_table() {
    let definitions = [
        r"create external table t (`select` int comment 'it\'s; $\173x}', s struct<`from`:array<decimal(5,2)>>) comment '数\n'
          partitioned by (dt string comment 'day') clustered by (`select`) sorted by (`select` desc) into 4 buckets
          row format delimited fields terminated by '\001' escaped by '\\' collection items terminated by '\073'
          location '${folder}/a b' tblproperties ('k'='v\tw')",
        r#"create table t (a string, b int) row format serde 'org.apache.hadoop.hive.serde2.RegexSerDe'
           with serdeproperties ('input.regex'='"(\\S+)" \\[(\\d+)\\]')"#,
        "create table t (m map<string,int>) stored as parquet tblproperties ('parquet.compression'='zstd')",
        "create view t (a comment 'first', b) comment 'c' as select 1, ';' -- last\n from (select 1) x",
    ];
    for definition in definitions {
        let (mut session, _folder) = session();
        let shown = rows(&mut session, &format!("{definition}; show create table t")).join("\n");
        let table =
            |session: &skep::Session| session.warehouse().table(&TableName::new("default", "t")).unwrap().unwrap();
        let before = table(&session);
        session.execute(&format!("drop table if exists t; drop view if exists t; {shown};")).unwrap();
        assert_eq!(table(&session), before, "{shown}");
    }
}

#[test]
fn a_dump_from_a_hive_2_cluster_replays() {
    let (mut session, folder) = session();
    std::fs::create_dir_all(folder.path().join("ods/log/dt=1")).unwrap();
    std::fs::write(folder.path().join("ods/log/dt=1/000000_0"), "7\ta\x02b\n").unwrap();
    let script = "set fs.defaultFS=file://${folder}; set skep.fs.replaces=hdfs://ns1; create database ods;
CREATE EXTERNAL TABLE `ods.log`(
  `id` int COMMENT 'it\\'s',
  `tags` array<string>)
PARTITIONED BY (
  `dt` string)
ROW FORMAT SERDE
  'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES (
  'colelction.delim'='\x02',
  'field.delim'='\\t',
  'serialization.format'='\\t')
STORED AS INPUTFORMAT
  'org.apache.hadoop.mapred.TextInputFormat'
OUTPUTFORMAT
  'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
LOCATION
  'hdfs://ns1/ods/log'
TBLPROPERTIES (
  'k'='v\\;',
  'numRows'='99',
  'transient_lastDdlTime'='1709251200');
msck repair table ods.log; select * from ods.log";
    assert_eq!(rows(&mut session, script), ["7\t[\"a\",\"b\"]\t1"]);
    assert_eq!(rows(&mut session, "show tblproperties ods.log"), ["EXTERNAL\tTRUE", "k\tv;"]);
}

#[test]
fn a_view_cannot_be_made_to_read_itself() {
    let (mut session, _folder) = session();
    session.execute("create view a as select 1 n; create view b as select n from a").unwrap();
    assert!(session.execute("alter view a as select n from b").unwrap_err().to_string().contains("would read itself"));
    assert_eq!(rows(&mut session, "select * from b"), ["1"]);
}

#[test]
fn explain_shows_a_plan_and_writes_nothing() {
    let (mut session, _folder) = session();
    let plan = rows(&mut session, "create table t (n int); explain insert overwrite table t select count(*) from t");
    assert!(plan[0] == "Overwrite default.t" && plan.len() > 1, "{plan:?}");
    assert_eq!(rows(&mut session, "explain create table u as select 1 n; show tables"), ["t"]);
    assert_eq!(rows(&mut session, "select count(*) from t"), ["0"]);
}

#[test]
fn only_the_listed_file_systems_are_stood_in_for() {
    let (mut session, _folder) = session();
    session.execute("set fs.defaultFS=file:///lake; set skep.fs.replaces=hdfs://, hdfs://nn/").unwrap();
    for location in ["/a", "/../a", "hdfs:///a", "hdfs://nn/a", "file:/lake/a"] {
        assert_eq!(session.resolve(location).unwrap().to_str(), Some("/lake/a"), "{location}");
    }
    for location in ["hdfs://other/a", "hdfs://nn2/a", "gs://nn/a", "file://host/a", ""] {
        assert!(session.resolve(location).is_err(), "{location}");
    }
}

#[test]
fn changes_made_at_the_same_moment_are_all_kept() {
    let (mut session, _folder) = session();
    session.execute("create table t (n int) partitioned by (p int); alter table t add partition (p=1)").unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let mut session = session.fork().unwrap();
            scope.spawn(move || {
                for key in (0..10).map(|round| format!("k{thread}_{round}")) {
                    let script = format!(
                        "alter table t add columns ({key} int);
                         alter table t partition (p=1) set serdeproperties ('{key}'='');
                         alter database default set dbproperties ('{key}'='')"
                    );
                    session.execute(&script).unwrap();
                }
            });
        }
    });
    let warehouse = session.warehouse();
    let table = warehouse.table(&TableName::new("default", "t")).unwrap().unwrap();
    let of_partition = &warehouse.partitions(&table).unwrap()[0].storage.serde_properties;
    assert_eq!(table.columns.len(), 41);
    assert_eq!(of_partition.keys().filter(|key| key.starts_with('k')).count(), 40);
    assert_eq!(warehouse.database("default").unwrap().unwrap().properties.len(), 40);
}

#[test]
fn a_load_without_a_partition_takes_it_from_the_last_fields() {
    let (mut session, folder) = session();
    std::fs::write(folder.path().join("a.csv"), "1,mon\n2,tue\n").unwrap();
    std::fs::write(folder.path().join("b.csv"), "3,tue\n").unwrap();
    let script = "create table t (n int) partitioned by (day string) row format delimited fields terminated by ',';
        load data local inpath '${folder}/a.csv' into table t;
        load data inpath '${folder}/b.csv' overwrite into table t; select * from t order by n";
    assert_eq!(rows(&mut session, script), ["1\tmon", "3\ttue"]);
    let missing = session.execute("load data inpath '${folder}/c.csv' overwrite into table t").unwrap_err();
    assert!(missing.to_string().contains("cannot load"), "{missing}");
}
