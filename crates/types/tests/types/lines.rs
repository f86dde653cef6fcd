use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, StringViewArray};
use proptest::prelude::*;
use skep_types::print::{LinePrinter, Printer, Style};
use skep_types::{Column, HiveType};

use crate::{printed, seeded};

proptest! {
    #![proptest_config(seeded(200))]

    /// The strings lie side by side, so what follows a plain one is often special.
    #[test]
    fn a_line_has_what_the_printers_give(texts in prop::collection::vec(prop::option::of("[aé]{0,28}[\"\\\\\n\0]?b{0,20}"), 1..20)) {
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

#[test]
fn numbers_in_a_line_are_as_rust_prints_them() {
    let around = |power: i64| [power - 1, power, power + 1, power / 7].into_iter().flat_map(|size| [size, -size]);
    let numbers: Vec<_> = (0..19).flat_map(|digits| around(10_i64.pow(digits))).chain([i64::MIN]).collect();
    let reals = numbers.iter().map(|number| (number % 10_000_000) as f64 + 0.25);
    let arrays: [ArrayRef; 2] =
        [Arc::new(Int64Array::from(numbers.clone())), Arc::new(Float64Array::from_iter_values(reals.clone()))];
    let line = LinePrinter::json(&[Column::new("n", HiveType::BigInt), Column::new("x", HiveType::Double)], &arrays);
    let wanted: String = numbers.iter().zip(reals).map(|(n, x)| format!("{{\"n\":{n},\"x\":{x}}}\n")).collect();
    assert_eq!(printed(|out| line.as_ref().unwrap().append_all(0..numbers.len(), out).unwrap()), wanted);
}
