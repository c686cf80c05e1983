//! Generates the contracts.
fn main() {}
