//! Packs the binary's relative relocations, where the system can load that.
//!
//! The binary is position-independent, so the loader patches some 60,000 pointers at each start. Packed (`DT_RELR`),
//! their table is a few pages and not 1.4 MB. That needs glibc 2.36, and an older linker refuses or ignores the option.
//! So a small program is linked and started in the same way first. If that fails, or cannot be tried, they stay unpacked.

use std::{env, fs, path::PathBuf, process::Command};

const PACK: &str = "-Wl,-z,pack-relative-relocs";
/// It ends well only if the pointer in its static was relocated.
const PROBE: &str = r#"static TEXT: &str = "a"; fn main() { assert_eq!(*std::hint::black_box(&TEXT), "a"); }"#;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if packing_works() == Some(true) {
        println!("cargo::rustc-link-arg-bins={PACK}");
    }
}

fn packing_works() -> Option<bool> {
    let variable = |name| env::var(name).ok();
    if variable("CARGO_CFG_TARGET_OS")? != "linux" || variable("TARGET")? != variable("HOST")? {
        return None;
    }
    let program = PathBuf::from(variable("OUT_DIR")?).join("probe");
    let source = program.with_extension("rs");
    fs::write(&source, PROBE).ok()?;
    let mut rustc = Command::new(variable("RUSTC")?);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS")?.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(variable("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args([&format!("-Clink-arg={PACK}"), "-o"]).args([&program, &source]);
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    Some(succeeds(&mut rustc) && succeeds(&mut Command::new(&program)))
}
