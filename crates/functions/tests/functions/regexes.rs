//! Simple patterns have a matcher of their own. An empty look-ahead sends the same pattern to the general engine.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use skep_functions::Value;
use skep_types::HiveType;

use crate::support::{call, call_typed, seeded, strings};

pub const PARTS: &[&str] = &[
    "a", "ab", "[.]", "é", ".", ".*", ".+?", "[ab]", "[ab]+", "[^a]*", "b?", "a{2,3}", r"\d+", r"\w*?", "^", "$",
    "(a*)", "([^1]+)", "(ab|a|1)", "(?:b1|)", "(a(1?))", "(?i:B)", "(a){0}", "(b)?",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn simple_patterns_match_as_the_general_engine_does(
        texts in vec(r"[aab1.]{0,12}|[ab]{30,70}1?|[ab1é\n]{0,6}", 1..30),
        parts in vec(select(PARTS), 1..5),
    ) {
        let text = |text: &str| Value::Constant(strings(&[text]));
        let answers = |pattern: String| -> [ArrayRef; 4] {
            let (texts, group) = (Value::Rows(strings(&texts)), i32::from(parts.iter().any(|part| part.starts_with("(a"))));
            let extract = [texts.clone(), text(&pattern), Value::Constant(Arc::new(Int32Array::from(vec![group])))];
            [
                call("rlike", &extract[..2]),
                call("split", &extract[..2]),
                call("regexp_replace", &[texts, text(&pattern), text("<>")]),
                call_typed("regexp_extract", &extract, &[HiveType::String, HiveType::String, HiveType::Int]),
            ]
        };
        prop_assert_eq!(answers(parts.concat()), answers(parts.concat() + "(?!#)"));
    }
}
