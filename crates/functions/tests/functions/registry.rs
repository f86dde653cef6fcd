use skep_functions::kernel::Text;
use skep_functions::{Function, Registry};

#[test]
fn no_name_is_taken_twice() {
    let functions: Vec<_> = Registry::sections().flat_map(|(_, functions)| functions).collect();
    let mut names: Vec<_> = functions.iter().flat_map(|f| f.aliases().iter().copied().chain([f.name()])).collect();
    names.sort_unstable();
    assert_eq!(names, Registry::default().names());
}

#[test]
fn a_misspelling_finds_its_name() {
    assert_eq!(Registry::default().nearest("Regex_Replace"), ["regexp_replace"]);
    assert!(Registry::default().nearest("nothing_like_it").is_empty());
}

#[test]
fn classes_resolve_to_registered_functions_and_to_built_ins() {
    let mut registry = Registry::default();
    assert!(registry.find_class("com.example.Clean").is_none());

    let clean = Function::scalar("clean(text)", "Trims.", |call| call.map_text::<Text>(|text, _| Some(text.trim())));
    registry.register_class("com.example.Clean", clean);
    registry.register("Tidy", registry.find_class("com.example.Clean").unwrap());
    let built_in = registry.find_class("org.apache.hadoop.hive.ql.udf.generic.GenericUDFConcatWS").unwrap();
    assert_eq!(registry.find("tidy").unwrap().name(), "clean");
    assert_eq!(built_in.name(), "concat_ws");

    assert!(registry.remove("TIDY") && !registry.remove("concat"));
    assert!(registry.find("tidy").is_none());
}
