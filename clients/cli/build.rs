//! Links the binary at a fixed address on Linux, as Go links kustomize and kubectl.
//!
//! Otherwise the loader patches 60,000 pointers at each start, which is a fifth of the time of a small build.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has =
        |variable: &str, value: &str| env::var(variable).is_ok_and(|list| list.split(',').any(|item| item == value));
    let is_static = has("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
