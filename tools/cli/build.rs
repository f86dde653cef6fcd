//! Links the program at a fixed address on Linux.
//!
//! A position-independent one has its tables of pointers patched at each start, which dirties some megabytes and takes
//! a third of the time of a short statement. The heap, the stacks and the system's libraries still move at random.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |key, value| env::var(key).is_ok_and(|given| given == value);
    // A static program starts from other code, which the compiler chooses.
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
