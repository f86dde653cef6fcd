use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use proptest::test_runner::{Config, RngSeed};
use skep_functions::{Argument, Context, Registry, Value};
use skep_types::HiveType;

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn context() -> Context {
    let (time_zone, now) = (jiff::tz::TimeZone::UTC, jiff::Timestamp::UNIX_EPOCH);
    Context { time_zone, now, database: "default".into(), user: "etl".into() }
}

pub fn strings(values: &[impl AsRef<str>]) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(values.iter().map(AsRef::as_ref)))
}

pub fn argument(ty: HiveType, value: &Value) -> Argument {
    Argument { ty, constant: if let Value::Constant(array) = value { Some(array.clone()) } else { None } }
}

/// Calls a function of strings.
pub fn call(name: &str, values: &[Value]) -> ArrayRef {
    call_typed(name, values, &vec![HiveType::String; values.len()])
}

pub fn call_typed(name: &str, values: &[Value], types: &[HiveType]) -> ArrayRef {
    let arguments: Vec<_> = values.iter().zip(types).map(|(value, ty)| argument(ty.clone(), value)).collect();
    let scalar = Registry::default().find(name).unwrap().bind_scalar(&arguments, &context()).unwrap();
    scalar.kernel.evaluate(values, values.iter().map(|value| value.array().len()).max().unwrap()).unwrap()
}
