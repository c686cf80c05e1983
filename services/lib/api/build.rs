//! Generates the messages, services and protobuf JSON of every contract under `proto/`.

use std::{env, error::Error, fs, io, path::PathBuf};

use prost::Message;

/// Messages that can hold Secret values. `src/opaque.rs` gives each a `Debug` that shows nothing.
const OPAQUE: &[&str] = &[
    ".capstan.apply.v1.Log",
    ".capstan.build.v1.Credentials",
    ".capstan.build.v1.Decryption",
    ".capstan.build.v1.Manifest",
    ".capstan.build.v1.Provision",
    ".capstan.build.v1.Releases",
    ".capstan.build.v1.Source",
    ".capstan.build.v1.Values",
];

/// Large fields that most steps lack. A plan has a step for each object, and every list of them would have room for these.
const RARE: [&str; 4] = ["clean_up", "earlier_run", "expiry", "removal"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut files = Vec::new();
    for package in fs::read_dir("proto/capstan")? {
        files.extend(fs::read_dir(package?.path().join("v1"))?.map(|file| file.map(|file| file.path())));
    }
    let mut files = files.into_iter().collect::<io::Result<Vec<PathBuf>>>()?;
    files.sort();

    let descriptors = protox::compile(files, ["proto"])?;
    let encoded = descriptors.encode_to_vec();
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), &encoded)?;

    (RARE.iter())
        .fold(tonic_prost_build::configure(), |builder, field| builder.boxed(format!(".capstan.plan.v1.Step.{field}")))
        .build_transport(false)
        .compile_well_known_types(true)
        .extern_path(".google.protobuf", "::pbjson_types")
        .extern_path(".google.protobuf.Timestamp", "crate::Timestamp")
        .skip_debug(OPAQUE)
        .compile_fds(descriptors)?;
    let mut json = pbjson_build::Builder::new();
    json.register_descriptors(&encoded)?.build(&[".capstan"])?;
    // A status is read by scripts, to which an empty list must not look like one that is unknown.
    json.emit_fields().build(&[".capstan.inspect"])?;
    Ok(())
}
