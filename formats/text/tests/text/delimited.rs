use std::sync::Arc;

use skep_text::{Fault, Rewrite, TextFormat};

use crate::harness::{Table, lazy, serde, table};

fn commas(columns: &str) -> Table {
    table(TextFormat::delimited(","), columns)
}

fn collections(columns: &str) -> Table {
    lazy(&[("field.delim", "|"), ("colelction.delim", ","), ("mapkey.delim", ":")], columns)
}

#[test]
fn ragged_lines_are_rows_and_counted() {
    let rows =
        [r#"1 "a""#, "2 null", r#"3 "b""#, "null null", r#"null """#, "null null", r#"4 "the long string of row 7""#];
    let seen = commas("a int, b string").check("1,a\n2\n3,b,c\n\n,\n\\N,\\N\n4,the long string of row 7", &rows);
    assert_eq!(seen.losses(), [(Fault::MissingFields, 1, 2), (Fault::ExtraFields, 1, 3)]);
}

#[test]
fn every_line_end_ends_a_line() {
    commas("a int").check("1\n\u{feff}2\r\u{feff}\n\u{feff}\u{feff}3\n", &["1", "2", "null", "3"]);
    commas("a int").check("\u{feff}1\r\n2\r3\r\r\n4\n\r5", &["1", "2", "3", "null", "4", "null", "5"]);
}

#[test]
fn delimiters_are_used_whole_and_from_the_left() {
    let with = |delimiter| table(TextFormat::delimited(delimiter), "a string, b string, c string");
    with("||").check("a|||b||c\n||||\n", &[r#""a" "|b" "c""#, r#""" "" """#]);
    with("~~^").check("a~~~^~b~~^\n", &[r#""a~" "~b" """#]);
    with("、").check("甲。、乙、", &[r#""甲。" "乙" """#]);
    with("\n").check("a,b\r\nc\n", &[r#""a,b" null null"#, r#""c" null null"#]);
    let seen = lazy(&[("field.delim", "-2")], "a string, b string")
        .check(b"a\xfeb\n\xff\xfe\xff", &[r#""a" "b""#, r#""�" "�""#]);
    assert_eq!(seen.losses(), [(Fault::InvalidText, 1, 2)]);
}

#[test]
fn null_has_the_spelling_of_the_table() {
    for null in ["", "0", "NULL", "(no value here)"] {
        let table = lazy(&[("field.delim", ","), ("serialization.null.format", null)], "a int, b string, c array<int>");
        let seen = table.check(format!("{null},{null},{null}\n1,\\N,2"), &["null null null", r#"1 "\\N" [2]"#]);
        assert_eq!(seen.losses(), []);
    }
}

#[test]
fn escapes_protect_delimiters() {
    let properties = [("field.delim", ","), ("escape.delim", "^"), ("collection.delim", "/"), ("mapkey.delim", "=")];
    let rows = [r#""a,b\n" ["c/d","^"] {"k=1":"v"}"#, r#""ends^" null null"#];
    lazy(&properties, "s string, l array<string>, m map<string,string>").check("a^,b^n,c^/d/^^,k^=1=v\nends^\n", &rows);
}

#[test]
fn the_last_column_can_take_the_rest() {
    let table = lazy(&[("field.delim", ","), ("serialization.last.column.takes.rest", "true")], "a int, b string");
    assert_eq!(table.check("1,a,b,\n2,c", &[r#"1 "a,b,""#, r#"2 "c""#]).losses(), []);
}

#[test]
fn collections_follow_hive() {
    collections("l array<int>").check("1,,3\n\n\\N\n,", &["[1,null,3]", "[]", "null", "[null,null]"]);
    collections("s struct<x:int,y:string>")
        .check("1,a\n1\n\\N", &[r#"{"x":1,"y":"a"}"#, r#"{"x":1,"y":null}"#, "null"]);
    let rows = [r#"{"a":"1:2","b":null}"#, r#"{"a":"1"}"#, r#"{"b":null}"#, r#"{"a":"1","":null}"#];
    let seen = collections("m map<string,string>").check("a:1:2,b\na:1,a:2\n\\N:1,b:\\N\na:1,", &rows);
    assert_eq!(seen.losses(), [(Fault::CutValue, 2, 2)]);
    collections("m map<int,array<int>>").check("1:2\x043,01:4,x:5", &[r#"{"1":[2,3]}"#]);
    collections("u uniontype<int,string>").check("0,5\n1,a\n7,b", &[r#"{"0":5}"#, r#"{"1":"a"}"#, "null"]);
}

#[test]
fn a_bad_item_is_traced_to_its_line() {
    let table = collections("l array<array<int>>");
    assert_eq!(table.read("1:2,3\n\n4,5:x\n6").unwrap().losses(), [(Fault::BadValue, 1, 3)]);
    assert_eq!(table.strict().check("1:2,3\n4,5:x\n6", &["[[1,2],[3]]", "[[6]]"]).rejected(), [(2, Fault::BadValue)]);
}

#[test]
fn values_are_cut_or_null_as_in_hive() {
    let table = commas("i tinyint, v varchar(2), c char(3), b binary, d date, ok boolean");
    let rows = [r#"1 "汉字" "a  " "aGk=" "2024-03-01" true"#, r#"null "ab" "abc" "/yE=" null null"#];
    let seen = table
        .check(["1.5,汉字文,a    ,aGk=,2024-02-30,TRUE\n128,ab,abc,".as_bytes(), &b"\xff!,soon,1"[..]].concat(), &rows);
    assert_eq!(seen.losses(), [(Fault::BadValue, 3, 2), (Fault::CutValue, 2, 1)]);
}

#[test]
fn times_have_further_spellings() {
    let table = lazy(&[("timestamp.formats", "dd/MM/yyyy HH:mm,MMM d\\, yyyy,millis")], "t timestamp");
    let rows = [
        r#""2024-03-01 07:08:00""#,
        r#""2024-02-09 00:00:00""#,
        r#""1970-01-01 00:00:01.5""#,
        r#""2024-01-02 03:04:05""#,
    ];
    table.check("01/03/2024 07:08\nFeb 9, 2024\n1500\n2024-01-02 03:04:05", &rows);
    let zoned =
        commas("t timestamp").with(|format| format.times.zone = Some(jiff::tz::TimeZone::fixed(jiff::tz::offset(8))));
    zoned.check("2024-01-02T20:00:00Z", &[r#""2024-01-03 04:00:00""#]);
    let seconds = Arc::new(|text: &str| Some(text.parse::<i128>().ok()? * 1_000_000_000));
    let own = commas("t timestamp").with(|format| drop(format.times.parsers.insert("t".into(), seconds)));
    own.check("60\nx", &[r#""1970-01-01 00:01:00""#, "null"]);
}

#[test]
fn the_strict_policy_rejects_what_would_be_lost() {
    let text = b"ID,Day\n1,2024-01-31\n\n2\n3,2024-01-01,x\n , \n4.5,2024-01-01\n5,2024-02-30\n6,2024-01-01 12:00:00\n\xff,\n7.0,\n";
    let seen = commas("id int, day date").strict().check(text, &[r#"1 "2024-01-31""#, "7 null"]);
    let faults = [
        Fault::MissingFields,
        Fault::ExtraFields,
        Fault::CutValue,
        Fault::BadValue,
        Fault::CutValue,
        Fault::InvalidText,
    ];
    let expected: Vec<_> =
        [(1, Fault::Header)].into_iter().chain([4, 5, 7, 8, 9, 10].into_iter().zip(faults)).collect();
    assert_eq!(seen.rejected(), expected);
    assert_eq!((seen.counts().blanks, &seen.rejects[6].bytes[..]), (2, &b"\xff,"[..]));
}

#[test]
fn times_that_do_not_exist_are_rejected() {
    let text = "2024-01-01 24:00:00\n2024-1-1 1:61:00\n2023-02-29 01:00:00\n2024-02-29T23:59:59.75\n2024-1-2";
    commas("t timestamp").strict().check(text, &[r#""2024-02-29 23:59:59.75""#, r#""2024-01-02 00:00:00""#]);
}

#[test]
fn a_wrong_delimiter_is_named() {
    let seen = commas("a string, b string").strict().check("x\ty\n", &[]);
    assert_eq!(
        seen.rejects[0].reason,
        r"expected 2 fields separated by `,`, found 1 in `x\ty`; `\t` as the delimiter would give 2"
    );
}

#[test]
fn headers_and_footers_are_passed_over() {
    let table = commas("a int").with(|format| (format.header_lines, format.footer_lines) = (2, 1));
    let seen = table.check("title\r\nname\r\n1\r\nx\r\ntotal\r\n", &["1", "null"]);
    assert_eq!((seen.losses(), seen.counts().headers), (vec![(Fault::BadValue, 1, 4)], 3));
    table.check("title\n", &[]);
}

#[test]
fn unread_columns_are_not_converted() {
    let mut table = commas("a int, b string, c int");
    table.options.projection = Some(vec![2, 1, 2]);
    assert_eq!(table.check("x,b,3", &[r#"3 "b" 3"#]).losses(), []);
    table.options.projection = Some(vec![]);
    table.check("x\ny\n", &["", ""]);
}

#[test]
fn other_character_sets_are_decoded_before_they_are_split() {
    let encoded = |name| lazy(&[("field.delim", "|"), ("serialization.encoding", name)], "a string, b int");
    let seen = encoded("GBK").strict().check(b"\x96\x7c\xbe\xa9|1\n\xff|2\n", &[r#""東京" 1"#]);
    assert_eq!((seen.rejected(), &seen.rejects[0].bytes[..]), (vec![(2, Fault::InvalidText)], &b"\xff|2"[..]));
    encoded("ISO-8859-1").check(b"\xe9\x80|1", &["\"é\u{80}\" 1"]);
}

#[test]
fn rewrites_keep_the_lines_numbers_and_bytes() {
    let rewrites = vec![
        Rewrite::Custom(Arc::new(|line| !line.starts_with('#'))),
        Rewrite::Replace { from: "||".into(), to: ",".into() },
    ];
    let seen =
        commas("a int, b int").with(|format| format.rewrites = rewrites).strict().check("#\n1||2\n#\nx||3\n", &["1 2"]);
    assert_eq!((seen.rejects[0].line, &seen.rejects[0].bytes[..], seen.counts().dropped), (4, &b"x||3"[..], 2));
}

#[test]
fn a_bad_declaration_says_what_to_write() {
    let error = |class, properties| serde(class, properties, "a int").err().unwrap().to_string();
    assert!(error("NoSuchSerDe", &[]).contains("ROW FORMAT DELIMITED"));
    assert!(error("MultiDelimitSerDe", &[]).contains("'field.delim'"));
    assert!(error("lazy.LazySimpleSerDe", &[("line.delim", "#")]).contains("'\\n'"));
    assert!(error("lazy.LazySimpleSerDe", &[("serialization.encoding", "klingon")]).contains("GBK"));
}
