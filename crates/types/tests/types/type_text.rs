use proptest::prelude::*;
use skep_types::{Column, Error, HiveType, MAX_NESTING, parse_columns};

use crate::seeded;

pub fn any_type() -> impl Strategy<Value = HiveType> {
    use HiveType::*;
    let primitives = vec![
        Boolean,
        TinyInt,
        SmallInt,
        Int,
        BigInt,
        Float,
        Double,
        Decimal(38, 9),
        String,
        Varchar(5),
        Char(2),
        Binary,
        Date,
        Timestamp,
        IntervalYearMonth,
        IntervalDayTime,
    ];
    let primitive = proptest::sample::select(primitives);
    primitive.clone().prop_recursive(3, 12, 3, move |inner| {
        let field = ("[a-cA-C`:,<> é-]{0,4}", inner.clone()).prop_map(|(name, ty)| Column::new(name, ty));
        prop_oneof![
            inner.clone().prop_map(HiveType::array),
            (primitive.clone(), inner.clone()).prop_map(|(key, value)| HiveType::map(key, value)),
            proptest::collection::vec(field, 0..3).prop_map(Struct),
            proptest::collection::vec(inner, 1..3).prop_map(Union),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_type_reads_back_from_its_text_and_from_its_field(ty in any_type()) {
        prop_assert_eq!(&ty.to_quoted_string().parse::<HiveType>().unwrap(), &ty);
        let column = Column::new("c", ty);
        prop_assert_eq!(Column::from_field(&column.annotated_field()).unwrap(), column);
    }
}

#[test]
fn the_parts_of_a_type_are_found_at_any_depth() {
    let ty: HiveType = "array<struct<a:map<date,uniontype<int,timestamp>>,b:string>>".parse().unwrap();
    let plain: Vec<_> = ty.parts().into_iter().filter(|part| !part.is_nested()).map(ToString::to_string).collect();
    assert_eq!(plain, ["date", "int", "timestamp", "string"]);
    assert_eq!((ty.children().len(), ty.parts().len()), (1, 8));
}

#[test]
fn comments_and_synonyms_leave_no_trace() {
    let text = "STRUCT<`a b`: integer COMMENT 'it\\'s', -- why\n b: double precision> ";
    assert_eq!(text.parse::<HiveType>().unwrap().to_string(), "struct<a b:int,b:double>");
}

#[test]
fn faults_name_their_place() {
    let deep = format!("a {}int", "array<".repeat(MAX_NESTING + 1));
    for (text, place, cause) in [
        ("a int, b text", 9, "write STRING"),
        ("a decimal(3,4)", 12, "between 0 and 3"),
        ("a map<array<int>,int>", 6, "primitive"),
        ("a int b int", 6, "a comma"),
        (&deep, deep.len() - 3, "nest"),
    ] {
        let Err(Error::Syntax { offset, message }) = parse_columns(text) else { panic!("{text} was accepted") };
        assert!(offset == place && message.contains(cause), "{text}: {offset}: {message}");
    }
}
