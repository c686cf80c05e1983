//! Runs the target that `FUZZ_TARGET` names under libFuzzer.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names the target");
    capstan_fuzz::TARGETS.iter().find(|(known, _)| *known == name).expect("FUZZ_TARGET names a known target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
