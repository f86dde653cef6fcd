//! Properties of the functions. Their answers for particular values are checked by the conformance cases.
#![cfg(test)]

mod aggregates;
mod columns;
mod every_kernel;
mod hashes;
mod json;
mod like;
mod manual;
mod numbers;
mod regexes;
mod registry;
mod strings;
mod support;
mod urls;
