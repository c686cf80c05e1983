//! Has the linker make the binary smaller and quicker to start, where the system can.
//!
//! An older linker refuses or ignores these options, and packed relocations need glibc 2.36 to load. So a small program
//! is linked and started with each first. If that fails, or cannot be tried, the option is left out.

use std::{env, fs, path::PathBuf, process::Command};

const OPTIONS: [&str; 2] = [
    // The loader patches tens of thousands of pointers at each start. Packed, their table is a few pages.
    "-Wl,-z,pack-relative-relocs",
    // Each crate has its own copies of generic functions. Those that are the same are linked once.
    "-Wl,--icf=all",
];
/// It ends well only if the pointer in its static was relocated.
const PROBE: &str = r#"static TEXT: &str = "a"; fn main() { assert_eq!(*std::hint::black_box(&TEXT), "a"); }"#;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for option in OPTIONS.into_iter().filter(|option| works(option) == Some(true)) {
        println!("cargo::rustc-link-arg-bins={option}");
    }
}

fn works(option: &str) -> Option<bool> {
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
    rustc.args([&format!("-Clink-arg={option}"), "-o"]).args([&program, &source]);
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    Some(succeeds(&mut rustc) && succeeds(&mut Command::new(&program)))
}
