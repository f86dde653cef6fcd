use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Int32Array, StringViewArray};
use proptest::prelude::*;
use skep_types::print::{LinePrinter, Printer, Style};
use skep_types::{Column, HiveType};

use crate::{printed, seeded};

proptest! {
    #![proptest_config(seeded(200))]

    /// The strings lie side by side, so what follows a plain one is often special.
    #[test]
    fn a_line_has_what_the_printers_give(texts in prop::collection::vec(prop::option::of("[aé]{0,20}[\"\\\\\n\0]?b{0,20}"), 1..20)) {
        let plain: ArrayRef = Arc::new(StringViewArray::from_iter(texts.iter().map(Option::as_deref)));
        let keys: Int32Array = (0..).zip(&texts).map(|(key, _)| (key % 5 != 4).then_some(key / 2)).collect();
        let arrays = [Arc::clone(&plain), Arc::new(DictionaryArray::new(keys, plain))];
        let line = LinePrinter::json(&["a", "b"].map(|name| Column::new(name, HiveType::String)), &arrays).unwrap();
        for row in 0..texts.len() {
            let [a, b] = arrays.each_ref().map(|array| Printer::new(array, &HiveType::String, Style::Json).unwrap().text(row));
            prop_assert_eq!(printed(|out| line.append(row, out).unwrap()), format!(r#"{{"a":{a},"b":{b}}}"#));
        }
    }
}
