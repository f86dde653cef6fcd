use skep_text::{Charset, Fault, TextFormat};

use crate::harness::{Table, serde, table};

fn standard() -> Table {
    table(TextFormat::csv(), "n int, s string")
}

fn open_csv(properties: &[(&str, &str)]) -> Table {
    serde("OpenCSVSerde", properties, "a string, b string").unwrap()
}

#[test]
fn standard_fields() {
    standard().check("1,\"a,\"\"b\"\"\"\r\n\"2\",\"\"\n\"\",\n", &[r#"1 "a,\"b\"""#, r#"2 """#, "null null"]);
    standard().check("1,5\" disk\n2, \"a,b\" \n3,c:\\dir", &[r#"1 "5\" disk""#, r#"2 "a,b""#, r#"3 "c:\\dir""#]);
}

#[test]
fn a_quoted_line_break_stays_in_its_field() {
    let seen = standard().strict().check("1,\"a\r\n2,b\n\"\nx,\"c\nd\"\n,\n3,e", &[r#"1 "a\r\n2,b\n""#, r#"3 "e""#]);
    assert_eq!((seen.rejects[0].line, &seen.rejects[0].bytes[..]), (4, &b"x,\"c\nd\""[..]));
    assert_eq!((seen.counts().continued, seen.counts().blanks), (3, 1));
    open_csv(&[("skip.header.line.count", "1")]).check("\"a\nb\",c\n1,\"x\n\ny\"\n", &[r#""1" "x\n\ny""#]);
}

#[test]
fn a_record_may_have_many_lines_but_few_fields_with_breaks() {
    let seen = standard().strict().read(format!("1,\"{}\"\n", "a\n".repeat(300))).unwrap();
    assert_eq!((seen.rows.len(), seen.counts().continued), (1, 300));
    let seen = standard().strict().read(format!("1{}\n", ",\"a\nb\"".repeat(101))).unwrap();
    assert_eq!(seen.rejected()[0], (1, Fault::Malformed));
}

#[test]
fn an_unclosed_quote_spoils_only_its_line() {
    let text = "1,\"cut\n2,b\n3,\"c\"\n4,\"cut\n5,e\n";
    let seen = standard().strict().check(text, &[r#"2 "b""#, r#"3 "c""#, r#"5 "e""#]);
    assert_eq!(seen.rejected(), [(1, Fault::Malformed), (4, Fault::Malformed)]);
    let seen = open_csv(&[]).check(text, &[r#""1" null"#, r#""2" "b""#, r#""3" "c""#, r#""4" null"#, r#""5" "e""#]);
    assert_eq!(seen.losses(), [(Fault::Malformed, 2, 1)]);
}

#[test]
fn only_the_names_make_a_header_however_they_are_quoted_or_spaced() {
    let pairs = table(TextFormat::csv(), "a string, b_c string").strict();
    let seen = pairs.check("6a7,b_c\n\"6a,\",b_c\n\"A\",B C ($)\n", &[r#""6a7" "b_c""#, r#""6a," "b_c""#]);
    assert_eq!(seen.rejected(), [(3, Fault::Header)]);
}

#[test]
fn open_csv_has_its_own_rules() {
    let rows = [r#""a\"b" "c\\d""#, r#""1" "abc\"d\"e""#, r#""2" "a,b""#, r#""" "N""#, "null null"];
    open_csv(&[]).check("\"a\\\"b\",c\\\\d\n1,abc\"d\"e\n2, \"a,b\"\n,\\N\n\n", &rows);
    open_csv(&[("separatorChar", "|"), ("quoteChar", "'"), ("escapeChar", "~")])
        .check("'a~'|'|c:\\", &[r#""a'|" "c:\\""#]);
}

#[test]
fn the_second_byte_of_a_character_is_no_escape() {
    let table = open_csv(&[]).with(|format| format.charset = Charset::named("GBK").unwrap());
    table.check(b"\"\xd5\x5c\",\"a\nb\"\n1,2\n", &[r#""誠" "a\nb""#, r#""1" "2""#]);
}
