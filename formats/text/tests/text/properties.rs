//! Seeded random inputs: cuts and threads change nothing, and the fast paths agree with plain ones.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use skep_text::java_regex::JavaRegex;
use skep_text::json::Cursor;
use skep_text::{LogFormat, TextFormat};
use skep_types::print::json_string;

use crate::harness::{Table, lazy, serde, stream_of, table};
use crate::writing::round_trip;

/// Up to `most` of the pieces, which have `'` between them.
fn soup(pieces: &'static [u8], most: usize) -> impl Strategy<Value = Vec<u8>> {
    let pieces: Vec<_> = pieces.split(|&byte| byte == b'\'').collect();
    prop::collection::vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn words(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    soup(pieces.as_bytes(), most).prop_map(|bytes| String::from_utf8(bytes).unwrap())
}

fn quoted(text: &str) -> String {
    let mut out = Vec::new();
    json_string(text.as_bytes(), &mut out);
    String::from_utf8(out).unwrap()
}

/// A text in a table's format, more or less.
fn samples() -> impl Strategy<Value = (usize, Vec<u8>)> {
    let delimited = || soup(b"1'ab'a long stretch of text'||'||'|','':'\\'\\N'\n'\n'\r'\xe6\xb1\x89'\xe6", 80);
    let csv = || soup(b"1'ab','','\"'\"x\"'\",\"'\"\"' '\\'\n'\n'\r\n'\xd5", 60);
    let json = soup(b"{\"n\":1}\n'{\"l\":[{\"s\":\"a\"}],\"n\":\"x\"}\n'{\"m\":{\"k\":1,\"k\":[]}}\r\n'{\"l\":[{'\"s\":'\"\\n\xff\"'}']','1'\n", 30);
    let log = soup(b"a - - [01/Jan/2024:00:00:00 +0100] \"GET / HTTP/1\" 200 5\n'a - - ['] \"'\" 1 -' '\\'\"']'\n", 30);
    prop_oneof![(0..2_usize, delimited()), (2..5_usize, csv()), (Just(5), json), (Just(6), delimited()), (Just(7), log)]
}

fn sample_table(kind: usize) -> Table {
    let nested = "n int, m map<string,array<int>>, s struct<a:varchar(2),b:binary>";
    match kind {
        0 => lazy(
            &[("field.delim", "||"), ("collection.delim", ","), ("mapkey.delim", ":"), ("escape.delim", "\\")],
            nested,
        ),
        1 => table(TextFormat::delimited("|"), "a string, b string, n int"),
        2 => table(TextFormat::csv(), "n int, s string"),
        3 => serde("OpenCSVSerde", &[], "a string, b string").unwrap(),
        4 => serde("OpenCSVSerde", &[("serialization.encoding", "GBK")], "a string, b string").unwrap(),
        5 => serde(
            "JsonSerDe",
            &[("ignore.malformed.json", "true")],
            "n int, l array<struct<s:string>>, m map<string,int>",
        )
        .unwrap(),
        6 => table(TextFormat::regex(r"([^|]*)\|+(.*?)(1)?"), "a string, b string, n int"),
        _ => {
            let mut table = table(TextFormat::log(LogFormat::Common, jiff::tz::TimeZone::UTC), "n int");
            table.options.columns = LogFormat::Common.columns();
            table
        }
    }
}

fn patterns() -> impl Strategy<Value = String> {
    let atoms =
        vec!["a", "b", "é", " ", "ab", ".", "[ab]", "[^a]", "[^ ]", r"\w", r"\S", "[aé]", "[^é]", "(?i:a)", "^", "$"];
    let counts = || select(vec!["", "", "*", "*", "+", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{2,}", "{0,2}?"]);
    let repeated = (select(atoms), counts()).prop_map(|(atom, count)| format!("{atom}{count}"));
    repeated.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            inner.clone().prop_map(|inner| format!("({inner})")),
            (inner.clone(), inner.clone(), counts())
                .prop_map(|(one, other, count)| format!("(?:{one}|{other}){count}")),
            (inner, counts()).prop_map(|(inner, count)| format!("({inner}){count}")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn cuts_and_threads_change_nothing((kind, text) in samples(), strict: bool, block in 1..90_usize, header in 0..2_u64, footer in 0..2_u64) {
        let table = Table { strict, ..sample_table(kind) }.with(|format| (format.header_lines, format.footer_lines) = (header, footer));
        let whole = table.scan(vec![stream_of(&text)], 1);
        prop_assert!(whole.as_ref().is_ok_and(|seen| seen.counts().bytes == text.len() as u64));
        table.blocks(block).agrees(&text, &whole);
    }

    /// A stray quote at the end makes the whole block go record by record.
    #[test]
    fn enclosing_quotes_are_read_as_record_by_record(
        kind in 2..4_usize,
        strict: bool,
        block in 1..200_usize,
        fields in prop::collection::vec((any::<bool>(), words("1'ab','\"\"' '\n'\r\n'\r'a stretch that is long", 5), select(vec![",", ",", "\n", "\r\n"])), 0..30),
    ) {
        let field = |(is_quoted, value, end): &(bool, String, &str)| match is_quoted {
            true => format!("\"{value}\"{end}"),
            false => value.replace('"', "") + end,
        };
        let (table, text) = (Table { strict, ..sample_table(kind) }, fields.iter().map(field).collect::<String>() + "\n");
        let read = |last: &str| table.scan(vec![stream_of(format!("{text}{last}").as_bytes())], 1);
        let (quick, careful) = (read("1, x"), read("1, \"x\"").unwrap());
        let seen = quick.as_ref().unwrap();
        prop_assert_eq!(seen.rows.split_last().unwrap().1, careful.rows.split_last().unwrap().1);
        prop_assert_eq!((seen.rejected(), seen.losses()), (careful.rejected(), careful.losses()));
        prop_assert_eq!((seen.counts().lines, seen.counts().continued), (careful.counts().lines, careful.counts().continued));
        table.blocks(block).agrees(format!("{text}1, x").as_bytes(), &quick);
    }

    #[test]
    fn regex_steps_agree_with_the_general_engine(head in patterns(), tail in patterns(), lines in prop::collection::vec(words("a'a'b' 'é'A'汉", 7), 60)) {
        let pattern = format!("({head}){tail}");
        let regex = JavaRegex::whole(&pattern, false).unwrap();
        let mut groups = regex.groups();
        let expected: Vec<_> = lines.iter().map(|line| {
            regex.captures_at(line, 0, &mut groups).unwrap();
            let value = |group| groups.get(group).map_or("null".into(), |range| quoted(&line[range]));
            (1..=regex.group_count()).map(value).collect::<Vec<_>>().join(" ")
        }).collect();
        let columns: Vec<_> = (0..regex.group_count()).map(|group| format!("g{group} string")).collect();
        let seen = table(TextFormat::regex(&pattern), &columns.join(",")).scan(vec![stream_of((lines.join("\n") + "\n").as_bytes())], 1);
        prop_assert_eq!(seen.unwrap().rows, expected);
    }

    #[test]
    fn json_is_checked_as_by_serde_json(texts in prop::collection::vec(words(r#"{'{"a":'}'}'['']',',"b":':'"x"'"'\'\u00e9'1'0'-'.'.5'e2'null'tru' "#, 6), 40)) {
        let strings = table(TextFormat::json(), "a string").blocks(200);
        for text in texts {
            let mut cursor = Cursor::new(text.as_bytes());
            let valid = cursor.skip_value().is_ok() && cursor.peek().is_none();
            let lines = format!("{{\"a\":0}}\n{{\"a\":{text}}}");
            let read = strings.scan(vec![stream_of(lines.as_bytes())], 1);
            prop_assert_eq!(read.is_ok(), serde_json::from_str::<serde_json::Value>(&lines[8..]).is_ok(), "{}", lines);
            prop_assert_eq!(valid, serde_json::from_str::<serde_json::Value>(&text).is_ok(), "{}", text);
        }
    }

    #[test]
    fn what_is_written_reads_back(values in prop::collection::vec(words("a'N'n','|':'\\'\"' '\n'\r'汉'a long stretch", 6), 1..8)) {
        let line = |value: &String| format!("{{\"a\":{0},\"b\":{0},\"m\":{{{0}:[{0},\"x\"]}}}}\n", quoted(value));
        let (json, nested) = (values.iter().map(line).collect::<String>(), "a string, m map<string,array<string>>, b string");
        round_trip(&lazy(&[("field.delim", "||"), ("collection.delim", ","), ("mapkey.delim", ":"), ("escape.delim", "\\")], nested), &json, None);
        round_trip(&table(TextFormat::json(), nested), &json, None);
        round_trip(&table(TextFormat::csv(), "a string, b string").strict(), &json, None);
        round_trip(&serde("OpenCSVSerde", &[], "a string, b string").unwrap(), &json, None);
    }
}
