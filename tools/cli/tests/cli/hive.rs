//! The program under the names `skep` and `hive`.

use std::io::{BufRead, BufReader};
use std::process::Command;

use crate::sandbox::{Run, Sandbox, files_under};

#[test]
fn a_shell_loop_loads_one_day_after_another() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/2024-03-01.log", "ann,3\nbob,4\nann,5\n");
    sandbox.write("logs/2024-03-02.log", "bob,7\n");
    sandbox.write(
        "daily.hql",
        "set t=\"${day}\";
         create table if not exists raw (who string, n int) partitioned by (dt string)
           row format delimited fields terminated by ',';
         create table if not exists total (who string, n bigint) partitioned by (dt string) stored as orc;
         load data local inpath 'logs/${day}.log' overwrite into table raw partition (dt=${hiveconf:t});
         insert overwrite table total partition (dt=${hiveconf:t})
         select who, sum(n) from raw where dt=${hiveconf:t} group by who;",
    );
    let job =
        "for d in 01 02 01 03 02; do hive -hivevar day=2024-03-$d -f daily.hql || { echo failed $d; break; }; done
               n=$(hive -S -e 'select sum(n) from total'); echo \"sum $n\"";
    assert_eq!(sandbox.run("sh", &["-c", job]).succeeded(), "failed 03\nsum 19\n");
    let rows = sandbox.sql("select * from total order by dt, who");
    assert_eq!(rows, "ann\t8\t2024-03-01\nbob\t4\t2024-03-01\nbob\t7\t2024-03-02\n");
}

#[test]
fn flags_take_one_dash_or_two() {
    let sandbox = Sandbox::new();
    sandbox.sql("create database shop");
    let query = "-- first\nselect ${a}, ${b}, ${c}, '${hiveconf:d}', current_database()";
    for dashes in ["-", "--"] {
        let [var, define, conf, database] =
            ["hivevar", "define", "hiveconf", "database"].map(|name| dashes.to_owned() + name);
        let flags = [&var, "a=1", "-d", "b=2", &define, "c=3", &conf, "d=x=y", &database, "Shop", "-e", query];
        assert_eq!(sandbox.run("hive", &flags).succeeded(), "1\t2\t3\tx=y\tshop\n");
    }
}

#[test]
fn only_results_go_to_standard_output() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.txt", "1\nx\n");
    let script =
        "create external table t (n int) location 'in'; create table u as select * from t; select max(n) from u";
    let run = sandbox.run("skep", &["-e", script]);
    assert_eq!(run.stdout, "1\n");
    assert!(run.stderr.contains("wrote 2 rows in 1 file to default.u"), "{}", run.stderr);
    let silent = sandbox.run("skep", &["-S", "-v", "-e", "select sum(n) from t"]);
    assert_eq!(silent.stdout, "select sum(n) from t\n1\n");
    assert_eq!(silent.stderr.lines().count(), 1);
    assert!(silent.stderr.starts_with("warning: 1 value became NULL") && silent.stderr.contains("a.txt:2"));
}

#[test]
fn an_error_marks_its_place_in_a_sourced_file() {
    let sandbox = Sandbox::new();
    sandbox
        .write("inner.hql", "\u{feff}create table t (amount int);\r\n\r\nselect '数',\r\n  '数', amuont from t;\r\n");
    let run = sandbox.run("skep", &["-S", "-e", "select 1; source inner.hql; select 2"]).failed_with("inner.hql:4:8: ");
    assert_eq!(run.stdout, "1\n");
    assert!(run.stderr.contains("\n 4 |   '数', amuont from t\n   |         ^^^^^^\nhelp: "), "{}", run.stderr);
    assert!(run.stderr.contains("amount"));
}

#[test]
fn ignored_errors_let_the_script_go_on() {
    let sandbox = Sandbox::new();
    let run = |script| sandbox.run("hive", &["-S", "--hiveconf", "hive.cli.errors.ignore=true", "-e", script]);
    let recovered = run("select nothing; select 2");
    assert!(recovered.stderr.contains("nothing"));
    assert_eq!(recovered.succeeded(), "2\n");
    run("select 2; select nothing").failed_with("nothing");
}

#[test]
fn init_files_run_first_and_flags_beat_skeps_own() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.config/skep/init.hql", "set a=init; set b=init; select 'unseen';");
    sandbox.write("../home/.hiverc", "set c=hiverc;");
    sandbox.write("other.hql", "set d=other;");
    let script = "set a; set b; set c; set d; set a=later; reset; set a";
    let shown = |flags: &[&str]| {
        sandbox.run("hive", &[flags, &["-S", "-hiveconf", "b=flag", "-e", script]].concat()).succeeded()
    };
    assert_eq!(shown(&[]), "a=init\nb=flag\nc=hiverc\nd is undefined\na=init\n");
    assert_eq!(shown(&["-i", "other.hql"]), "a=init\nb=flag\nc is undefined\nd=other\na=init\n");
}

#[test]
fn the_init_file_stands_in_for_java_classes() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.txt", "1||ann\n2||bob\n");
    let script = "add jar /opt/udf.jar;
        create temporary function shout as 'com.example.Shout';
        create function default.size_of as 'com.example.Length' using jar 'hdfs:///udf.jar';
        create external table t (id int, name string) row format delimited fields terminated by '|'
        stored as inputformat 'com.example.BarInput' outputformat 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'
        location 'in';
        select id, shout(name) from t order by id";
    sandbox.run("skep", &["-e", script]).failed_with("CREATE TEMPORARY MACRO `com.example.Shout`");
    sandbox.write(
        "../home/.config/skep/init.hql",
        "create temporary macro `com.example.Shout`(s string) concat(upper(s), '!');
         create temporary function `com.example.Length` as 'length';
         set skep.inputformat.com.example.BarInput=replace(line, '||', '|');",
    );
    assert_eq!(sandbox.sql(script), "1\tANN!\n2\tBOB!\n");
    assert_eq!(sandbox.sql("select size_of('abc'), default.size_of('')"), "3\t0\n");
}

#[test]
fn a_folder_stands_in_for_the_clusters_file_system() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "1\n2\n");
    let script = "dfs -mkdir -p /ods/log; dfs -put a.txt /ods/log;
        create external table t (n int) location 'hdfs://nn:8020/ods/log';
        insert overwrite directory '/../out' select sum(n) from t;
        dfs -cat /out/*; dfs -ls -C /ods/*; dfs -du -s /ods; dfs -rm -r /ods; dfs -rm -f /ods";
    let lake = format!("fs.defaultFS=file://{}", sandbox.path("lake").display());
    let run = |more: &[&str], script| sandbox.run("skep", &[more, &["-S", "--hiveconf", &lake, "-e", script]].concat());
    run(&[], "create external table t (n int) location 'hdfs://nn:8020/a'")
        .failed_with("SET skep.fs.replaces=hdfs://nn:8020");
    let output = run(&["--hiveconf", "skep.fs.replaces=hdfs://nn:8020"], script).succeeded();
    assert_eq!(output, "3\n/ods/log/a.txt\n4  4  /ods\nDeleted /ods\n");
    run(&[], "dfs -rm -r /").failed_with("refusing to remove");
    assert!(sandbox.path("lake/out").is_dir());
}

#[test]
fn dfs_copies_and_moves_without_overwriting() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "1\n");
    sandbox.write("in/b", "2\n");
    let lake = format!("fs.defaultFS=file://{}", sandbox.path("la[k]e").display());
    let run = |script| sandbox.run("skep", &["-S", "--hiveconf", &lake, "-e", script]);
    let script = "dfs -mkdir -p /x; dfs -put in /x; dfs -cp /x/in /y; dfs -mv /x/in/a /x/c; dfs -touchz /y/_SUCCESS;
        dfs -test -z /y/_SUCCESS; dfs -getmerge /y all; dfs -get /x/c c; dfs -ls -R -C /x; dfs -cat /y/[ab]; dfs -count /y";
    assert_eq!(run(script).succeeded(), format!("/x/c\n/x/in\n/x/in/b\n1\n2\n{:>12} {:>12} {:>18} /y\n", 1, 3, 4));
    assert_eq!(["all", "c"].map(|name| std::fs::read_to_string(sandbox.path(name)).unwrap()), ["1\n2\n", "1\n"]);
    run("dfs -put in/b /x/c").failed_with("exists already");
    run("dfs -cp /x /x/in").failed_with("into itself");
    run("dfs -rm /x").failed_with("is a directory");
    run("dfs -test -d /x/c").failed_with("is false");
    assert_eq!(run("dfs -cat /x/c; dfs -put -f in/b /x/c; dfs -cat /x/c").succeeded(), "1\n2\n");
}

#[test]
fn transform_finds_an_added_file() {
    let sandbox = Sandbox::new();
    sandbox.write("lib/shout.sh", "tr a-z A-Z");
    let script = "add file lib/shout.sh; list files; select transform('a') using 'sh shout.sh' as s";
    assert_eq!(sandbox.sql(script), "lib/shout.sh\nA\n");
}

#[test]
fn dfs_does_not_remove_the_warehouse() {
    let sandbox = Sandbox::new();
    sandbox.sql("create table t as select 1 n");
    sandbox.run("skep", &["-e", "dfs -rm -r ../warehouse"]).failed_with("the warehouse");
    assert_eq!(sandbox.sql("select * from t"), "1\n");
}

#[test]
fn a_failing_shell_command_stops_the_script() {
    let sandbox = Sandbox::new();
    let run = sandbox.run("skep", &["-e", "!echo a > $b --c; !false; select 1"]).failed_with("`false` failed");
    assert_eq!(run.stdout, "a > $b --c\n");
}

#[test]
fn a_script_can_come_through_a_pipe() {
    let run = Sandbox::new().run("sh", &["-c", "printf 'select 1;\\nquit;\\nselect 2;' | hive"]);
    assert_eq!(run.succeeded(), "1\n");
}

#[test]
fn a_script_that_is_not_utf8_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("gbk.hql", b"select 1;\nselect '\xd6\xe9';");
    assert_eq!(sandbox.run("skep", &["-f", "gbk.hql"]).failed_with("gbk.hql:2: the script is not UTF-8").stdout, "");
}

#[test]
fn the_aligned_format_lines_up_wide_characters_and_disarms_control_ones() {
    let query = "select 7 n, '数据' s union all select 120, '\\033[2J' order by n";
    let output = Sandbox::new().run("skep", &["--outputformat", "aligned", "-e", query]).succeeded();
    assert_eq!(output, "   n | s\n-----+-----------\n   7 | 数据\n 120 | \\u{1b}[2J\n");
}

#[test]
fn a_closed_pipe_ends_the_program_without_a_word() {
    let sandbox = Sandbox::new();
    let script = "select posexplode(split(space(200000), ' ')); create table late (n int)";
    let mut child = sandbox.command("skep", &["-S", "-e", script]).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!((run.code, run.stderr.as_str()), (Some(141), ""));
    assert_eq!(sandbox.sql("show tables"), "");
}

#[test]
fn ctrl_c_leaves_the_old_rows_and_nothing_staged() {
    let sandbox = Sandbox::new();
    sandbox.sql("create table t stored as parquet as select 'old' s");
    let before = files_under(&sandbox.path("../warehouse/t"));
    sandbox.write("endless.sh", format!("touch {}; exec yes", sandbox.path("started").display()));
    let insert = format!(
        "insert overwrite table t select transform(1) using 'sh {}' as s",
        sandbox.path("endless.sh").display()
    );
    let child = sandbox.command("skep", &["-e", &insert]).spawn().unwrap();
    sandbox.wait_for("started");
    assert!(Command::new("sh").args(["-c", "kill -INT $0", &child.id().to_string()]).status().unwrap().success());
    assert_eq!(Run::from(child.wait_with_output().unwrap()).code, Some(130));
    assert_eq!(files_under(&sandbox.path("../warehouse/t")), before);
    assert_eq!(sandbox.sql("select * from t"), "old\n");
}

/// No system's database has Java's short names, just as a slim container's has none at all.
#[test]
fn a_zone_that_the_system_lacks_is_taken_from_the_built_in_database() {
    let sandbox = Sandbox::new();
    let output = sandbox.command("hive", &["-S", "-e", "select from_unixtime(0)"]).env("TZ", "CTT").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "1970-01-01 08:00:00\n");
}
