use proptest::collection::vec;
use proptest::prelude::*;
use skep_functions::Value;

use crate::support::{call, seeded, strings};

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..seeded() })]

    #[test]
    fn a_constant_part_is_what_a_varying_one_is(urls in vec("(https?://|ftp:)?(([a-c1区]{0,40}|k=)[/?#&:@\\[=]){0,8}", 20)) {
        let parts = ["HOST", "PATH", "QUERY", "REF", "AUTHORITY", "FILE", "USERINFO"].map(|part| vec![part]);
        for names in parts.into_iter().chain([vec!["QUERY", "k"]]) {
            // Only constant parts are searched for with vector instructions.
            let with = |value: &dyn Fn(&str) -> Value| {
                let arguments = [Value::Rows(strings(&urls))].into_iter().chain(names.iter().map(|name| value(name)));
                call("parse_url", &arguments.collect::<Vec<_>>())
            };
            let varying = with(&|name| Value::Rows(strings(&vec![name; urls.len()])));
            prop_assert_eq!(&with(&|name| Value::Constant(strings(&[name]))), &varying, "{:?}", names);
        }
    }
}
