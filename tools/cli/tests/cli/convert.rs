//! `skep convert`: its flags, its messages, and files as people really save them.

use std::fs;

use crate::sandbox::{Run, Sandbox, files_under};

const COLUMNS: &str = "id int, name string, day date";
const ROWS: &str = "1\tZoë\t2024-03-01\n2\tAl\t2024-03-02\n";

/// Converts one file into `out`, from nothing.
fn convert(sandbox: &Sandbox, content: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    let _ = fs::remove_dir_all(sandbox.path("out"));
    sandbox.write("in", content);
    sandbox.run("skep", &[&["convert", "in", "--to", "out"], flags].concat())
}

fn cat(sandbox: &Sandbox) -> String {
    sandbox.run("skep", &["cat", "out"]).succeeded()
}

#[test]
fn an_access_log_is_partitioned_by_the_day_in_the_zone_asked_for() {
    let sandbox = Sandbox::new();
    let line =
        |hour| format!("10.0.0.1 - ann [01/Mar/2024:{hour:02}:00:00 +0000] \"GET /a HTTP/1.1\" 200 5 \"-\" \"curl\"\n");
    let log = [line(1).repeat(150).into_bytes(), b"caf\xe9\n\n".to_vec(), line(23).into_bytes()].concat();
    let flags = ["--log", "combined", "--partition-by", "dt=to_date(time)", "--timezone", "Asia/Tokyo"];
    let run = convert(&sandbox, log, &flags);
    for piece in
        ["read 153 lines", "1 rejected, 1 blank", "wrote 151 rows in 2 files", "dt=2024-03-01 to dt=2024-03-02"]
    {
        assert!(run.stderr.contains(piece), "{run:#?}");
    }
    assert_eq!(run.succeeded(), "");
    assert!(cat(&sandbox).lines().last().unwrap().contains("ann\t2024-03-02 08:00:00\tGET\t/a\tHTTP/1.1\t200\t5"));
    let rejects = fs::read(&files_under(&sandbox.path("out/_rejects"))[0]).unwrap();
    let reject: serde_json::Value = serde_json::from_slice(&rejects).unwrap();
    assert_eq!((&reject["file"], &reject["line"], &reject["base64"]), (&"in".into(), &151.into(), &"Y2Fm6Q==".into()));
}

#[test]
fn rows_are_filtered_sorted_and_stored_as_asked() {
    let sandbox = Sandbox::new();
    let flags = [
        ["--delimiter", "||"],
        ["--columns", "id bigint, tags map<string,string>, dt string"],
        ["--collection-delimiter", ","],
        ["--map-key-delimiter", "="],
        ["--partition-by", "dt, odd=pmod(id, 2)"],
        ["--where", "odd = 1 -- only"],
        ["--sort-by", "id desc"],
        ["--format", "orc"],
        ["--compression", "gzip"],
    ];
    let run = convert(&sandbox, "1||a=b,c=d||x\n2||||x\n3||e=f||x\n", &flags.concat());
    assert!(run.stderr.contains("1 left out by --where"), "{run:#?}");
    assert_eq!(cat(&sandbox), "3\t{\"e\":\"f\"}\tx\t1\n1\t{\"a\":\"b\",\"c\":\"d\"}\tx\t1\n");
    assert_eq!(files_under(&sandbox.path("out/dt=x/odd=1"))[0].extension().unwrap(), "orc");
}

#[test]
fn standard_input_may_be_compressed() {
    let sandbox = Sandbox::new();
    let mut packed = Vec::new();
    skep::text::Codec::Zstd.compress(br#"{"ID": 1, "who": {"tags": ["a"]}}"#, &mut packed).unwrap();
    sandbox.write("in", packed);
    let script = "cat in | skep convert - --json --columns 'id int, who struct<tags:array<string>>' --to out";
    for _ in 0..2 {
        sandbox.run("sh", &["-c", script]).succeeded();
    }
    assert_eq!(cat(&sandbox), "1\t{\"tags\":[\"a\"]}\n");
}

#[test]
fn files_as_people_save_them_give_the_clean_rows() {
    let sandbox = Sandbox::new();
    let clean = "id,name,day\n1,Zoë,2024-03-01\n2,Al,2024-03-02\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{}", clean.trim_end()).into_bytes(),
        clean.replace("\n2", "\n\n,,\n2").into_bytes(),
        clean.replace("Al", "\"Al\"").replace("id,name", "\"ID\",Name").into_bytes(),
        clean.replace("\n2,", "\n\u{feff}\"2\",").into_bytes(),
        utf16,
    ] {
        convert(&sandbox, &content, &["--csv", "--header", "--columns", COLUMNS]).succeeded();
        assert_eq!(cat(&sandbox), ROWS, "{}", String::from_utf8_lossy(&content));
    }
}

#[test]
fn an_ambiguous_file_is_refused_with_the_flag_that_mends_it() {
    let sandbox = Sandbox::new();
    let cases: [(&[u8], &[&str], &[&str]); 8] = [
        (b"1;Zo\xc3\xab;2024-03-01\n2;Al;2024-03-02\n", &["--csv"], &["--delimiter", ";"]),
        (b"1,Zo\xeb,2024-03-01\n2,Al,2024-03-02\n", &["--csv"], &["--encoding", "windows-1252"]),
        (b"1,Zo\xc3\xab,01/03/2024\n2,Al,02/03/2024\n", &["--csv"], &["--time-format", "dd/MM/yyyy"]),
        (b"id,name,day\n1,Zo\xc3\xab,2024-03-01\n2,Al,2024-03-02\n", &["--csv"], &["--header"]),
        (
            b"Staff,,\n\nid,name,day\n1,Zo\xc3\xab,2024-03-01\n2,Al,2024-03-02\n",
            &["--csv", "--header"],
            &["--skip-lines", "2"],
        ),
        (b"1,\"Zo\xc3\xab\",2024-03-01\n2,Al,2024-03-02\n", &["--delimiter", ","], &["--csv"]),
        (
            b"id, name, day\n1, Zo\xc3\xab, 2024-03-01\n2, Al, 2024-03-02\n",
            &["--header", "--delimiter", ","],
            &["--delimiter", ", "],
        ),
        (b"No,Who,When\n1,Zo\xc3\xab,2024-03-01\n2,Al,2024-03-02\n", &["--csv"], &["--header"]),
    ];
    for (content, flags, remedy) in cases {
        let flags = [flags, &["--columns", COLUMNS]].concat();
        convert(&sandbox, content, &flags).failed_with(remedy[0]);
        assert!(!sandbox.path("out").exists());
        convert(&sandbox, content, &[&flags, remedy].concat()).succeeded();
        assert_eq!(cat(&sandbox), ROWS);
    }
}

#[test]
fn bad_input_is_named_and_leaves_the_target_as_it_was() {
    let sandbox = Sandbox::new();
    convert(&sandbox, ROWS, &["--delimiter", "\\t", "--columns", COLUMNS]).succeeded();
    let before = files_under(&sandbox.path("out"));
    let mut packed = Vec::new();
    skep::text::Codec::Gzip.compress("3,a,2024-03-03\n".repeat(999).as_bytes(), &mut packed).unwrap();
    sandbox.write("cut.gz", &packed[..packed.len() - 12]);
    sandbox.write("commas", "3,a,2024-03-03\n");
    sandbox.write("swapped", "name,id,day\n7,3,2024-03-03\n");
    sandbox.write("json", "{\"key\": 1}\n");
    sandbox.write("prose", "just some words\n");
    let cases: [(&[&str], &str); 11] = [
        (&["absent", "--csv"], "absent"),
        (&["cut.gz", "--csv"], "cut off"),
        (&["commas", "--delimiter", "|"], "1 | 3,a,2024-03-03"),
        (&["commas", "--regex", "(.),(.),(.*"], "(.),(.),(.*"),
        (&["commas", "--regex", "(.) (.) (.*)"], "--regex must match"),
        (&["commas", "--csv", "--header"], "is not a header"),
        (&["swapped", "--csv", "--header"], "another order"),
        (&["json", "--json"], "all NULL"),
        (&["commas", "--csv", "--where", "1=1) or (1=1"], "--where"),
        (&["commas", "--csv", "--partition-by", "dya"], "did you mean `day`"),
        (&["prose"], "cannot tell how lines"),
    ];
    for (flags, reason) in cases {
        sandbox.run("skep", &[&["convert", "--to", "out", "--columns", COLUMNS], flags].concat()).failed_with(reason);
        assert_eq!(files_under(&sandbox.path("out")), before);
    }
}

#[test]
fn a_csv_record_that_was_half_written_within_quotes_is_loaded_whole() {
    let sandbox = Sandbox::new();
    for text in ["1,a\n2,\"x\n", "1,a\n2,\"x\n9,y\"\n3,z\n"] {
        sandbox.write("in", text);
        let arguments = ["convert", "in", "--csv", "--columns", "a int, b string", "--max-rejects", "1", "--to", "out"];
        sandbox.run("skep", &arguments).succeeded();
    }
    assert_eq!(cat(&sandbox), "1\ta\n2\tx\n9,y\n3\tz\n");
}

#[test]
fn what_would_fit_the_columns_and_mean_something_else_is_refused() {
    let sandbox = Sandbox::new();
    let tar = [b"a.csv".as_slice(), &[0; 252], b"ustar  \0", &[0; 247], b"a,b\nc,d\n"].concat();
    let (texts, dated) = ("a string, b string", "a date, b string");
    let cases: [(&[u8], &str, &[&str], &str); 10] = [
        (&tar, texts, &[], "tar archive"),
        (b"ORC\0,\n", texts, &[], "ORC file"),
        (b"x\0,\0y\0\n\0", texts, &[], "--encoding UTF-16LE"),
        (b"\0x\0,\0y\0\n", texts, &[], "--encoding UTF-16BE"),
        (b"price;item\n1,5;tea\n", texts, &["--header"], "--delimiter ';'"),
        (b"13/02/24,x\n", dated, &["--time-format", "dd/MM/yyyy"], "not a valid date"),
        (b"30/12/2024,x\n", dated, &["--time-format", "DD/MM/YYYY"], "day of the year"),
        (b"30/12/2024,x\n", dated, &["--time-format", "dd/mm/yyyy"], "minutes"),
        (b"1e50,x\n", "a float, b string", &[], "more than float holds"),
        (b"-1e999,x\n", "a double, b string", &[], "more than double holds"),
    ];
    for (content, columns, flags, reason) in cases {
        convert(&sandbox, content, &[&["--csv", "--columns", columns], flags].concat()).failed_with(reason);
    }
    let flags = ["--csv", "--columns", "a date, b float", "--time-format", "dd/MM/yyyy", "--time-format", "dd/MM/yy"];
    convert(&sandbox, "13/02/24,-Infinity\n13/02/0024,1e38\n", &flags).succeeded();
    assert_eq!(cat(&sandbox), "2024-02-13\t-Infinity\n0024-02-13\t1.0E38\n");
}

#[test]
fn a_wrong_or_missing_flag_is_found_wherever_it_first_shows() {
    let sandbox = Sandbox::new();
    let (list, map, text) = ("a int, b array<string>", "a int, b map<string,string>", "a string, b string");
    let inner = ["--collection-delimiter", ",", "--map-key-delimiter", "="];
    let cases: [(_, _, &[&str], &[&str], _); 7] = [
        ("1\t北京", text, &["--encoding", "GBK"], &["--encoding", "UTF-8"], "1\t北京"),
        ("1\tZoë\n", text, &["--encoding", "windows-1252"], &["--encoding", "UTF-8"], "1\tZoë"),
        ("1\tx,y\n", list, &[], &inner[..2], "1\t[\"x\",\"y\"]"),
        ("1\tx,y\n", list, &[], &["--collection-delimiter", "\\002"], "1\t[\"x,y\"]"),
        ("1\tk=v\n", map, &["--max-rejects", "0"], &inner, "1\t{\"k\":\"v\"}"),
        ("1\tk=v,l=w\n", map, &inner[2..], &inner[..2], "1\t{\"k\":\"v\",\"l\":\"w\"}"),
        ("1\tx\nTotal\t\n", text, &[], &["--skip-last", "1"], "1\tx"),
    ];
    for (last, columns, flags, remedy, row) in cases {
        let content = format!("a\tb\n{}{last}", "0\t\n".repeat(2000));
        let flags = [&["--delimiter", "\\t", "--header", "--columns", columns], flags].concat();
        convert(&sandbox, &content, &flags).failed_with(remedy[0]);
        convert(&sandbox, &content, &[&flags, remedy].concat()).succeeded();
        assert!(cat(&sandbox).lines().any(|line| line == row), "{row}");
    }
}
