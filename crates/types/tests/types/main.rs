//! Properties of the parsers, printers and conversions. Hive's answers for particular values are conformance cases.
#![cfg(test)]

mod columns;
mod interchange;
mod lines;
mod numbers;
mod times;
mod type_text;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn printed(print: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    print(&mut out);
    String::from_utf8(out).unwrap()
}
