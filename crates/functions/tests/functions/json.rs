use arrow::array::AsArray;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value as Json;
use skep_functions::{JsonPart, Value, json_parts};

use crate::support::{call, seeded, strings};

/// Text with repeated keys, escapes and odd spacing, and no floats, which serde_json prints in its own way.
fn document() -> impl Strategy<Value = String> {
    let member = |value| {
        ("[ \n]?\"(a|b|\\\\u0061|a_key_of_many_letters)\" ?: ?", value).prop_map(|(k, v): (String, String)| k + &v)
    };
    let object =
        move |value: BoxedStrategy<String>| vec(member(value), 0..4).prop_map(|all| format!("{{{}}}", all.join(",")));
    let scalar = "null|true|-?[1-9][0-9]{0,3}|\"([a-z数]|\\\\[n\"]){0,16}\"";
    object(scalar.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![3 => object(inner.clone()), 1 => vec(inner, 0..3).prop_map(|items| format!("[{} ]", items.join(", ")))]
    }).boxed())
}

fn damaged() -> impl Strategy<Value = String> {
    (document(), any::<prop::sample::Index>(), "[{}\\[\\],:\"1]?").prop_map(|(text, place, new)| {
        let (at, old) = text.char_indices().nth(place.index(text.chars().count())).unwrap();
        format!("{}{new}{}", &text[..at], &text[at + old.len_utf8()..])
    })
}

fn one_pass(texts: &[String], parts: &[JsonPart]) -> arrow::array::StructArray {
    json_parts(parts).kernel.evaluate(&[Value::Rows(strings(texts))], texts.len()).unwrap().as_struct().clone()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn keys_give_what_a_tree_holds(texts in vec(prop_oneof![3 => document(), 1 => damaged()], 1..30)) {
        let found = one_pass(&texts, &[JsonPart::Key("a"), JsonPart::Path("$.b.a.b")]);
        for (text, found) in texts.iter().zip(found.column(0).as_string_view()) {
            let tree = serde_json::Deserializer::from_str(text).into_iter::<Json>().next().unwrap();
            // Hive is the more lenient about backslashes and line breaks in strings.
            if tree.is_err() && text.contains(['\\', '\n']) {
                continue;
            }
            match &tree.unwrap_or_default()["a"] {
                Json::Null => prop_assert_eq!(found, None, "{}", text),
                Json::String(string) => prop_assert_eq!(found, Some(string.as_str())),
                other => prop_assert_eq!(&serde_json::from_str::<Json>(found.unwrap()).unwrap(), other),
            }
        }
    }

    #[test]
    fn texts_of_a_known_shape_give_what_they_give_alone(
        models in vec(document(), 1..3),
        edits in vec((any::<prop::sample::Index>(), 0..70_usize, "[{}\\[\\],:\"ab0019.e \\\\-]?|0\\.05|100"), 100),
    ) {
        let paths = ["$.a", "$.b", "$.a.a", "$.b.a", "$.a_key_of_many_letters[0]", "$.n", "$"].map(JsonPart::Path);
        let texts = edits.iter().zip(models.iter().cycle()).map(|((place, padding, new), model)| {
            // The padding moves the rest across the borders of the blocks.
            let model = model.replace("\\u0061", "c").replace('\\', "/").replace("/\"", "/");
            let text = format!(r#"{{"p":"{}","n":10.5,{} "#, "1".repeat(*padding), &model[1..]);
            let mut places = text.char_indices().skip(7 + padding);
            let (at, old) = places.nth(place.index(2 * text.len())).unwrap_or((text.len() - 1, ' '));
            format!("{}{new}{}", &text[..at], &text[at + old.len_utf8()..])
        });
        let texts: Vec<_> = texts.collect();
        let together = one_pass(&texts, &paths);
        for (row, text) in texts.iter().enumerate() {
            prop_assert_eq!(together.slice(row, 1), one_pass(std::slice::from_ref(text), &paths), "{}", text);
        }
    }

    #[test]
    fn one_pass_gives_what_each_path_gives_alone(
        texts in vec(prop_oneof![3 => document(), 1 => damaged()], 1..30),
        paths in vec(r"\$(\.(a|b|a_key_of_many_letters)(\[[01*]\])?){0,3}", 1..8),
    ) {
        let found = one_pass(&texts, &paths.iter().map(|path| JsonPart::Path(path)).collect::<Vec<_>>());
        for (path, found) in paths.iter().zip(found.columns()) {
            // A path that varies by row takes the plain way, which learns nothing from earlier rows.
            let columns = [strings(&texts), strings(&vec![path; texts.len()])].map(Value::Rows);
            prop_assert_eq!(found, &call("get_json_object", &columns), "{}", path);
        }
    }
}

#[test]
fn endless_nesting_is_malformed() {
    let text = format!("{}1{}", r#"{"a":"#.repeat(100_000), "}".repeat(100_000));
    let found = one_pass(&[text], &[JsonPart::Path(&format!("${}", ".a".repeat(100_000)))]);
    assert_eq!(found.column(0).null_count(), 1);
}
