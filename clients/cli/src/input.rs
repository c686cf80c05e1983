//! Reads the files and pipes that arguments name.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use capstan_api::{Fault, Location, Reason, Result};

/// The text of a file.
pub fn text(path: &Path) -> Result<String> {
    let name = path.to_string_lossy();
    decode(&name, &read(&name, File::open(path))?)
}

/// All of a file or pipe, up to the limit for one file.
pub fn read(name: &str, opened: io::Result<impl Read>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = opened.and_then(|reader| reader.take(capstan_build::MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    let fault = match read {
        Ok(size) if size as u64 <= capstan_build::MAX_FILE_BYTES => return Ok(bytes),
        Ok(_) => Fault::new(
            Reason::LimitExceeded,
            format!("past the limit of {} MiB in one file", capstan_build::MAX_FILE_BYTES >> 20),
        ),
        Err(error) => Fault::new(Reason::InvalidSource, error.to_string()),
    };
    Err(fault.at(whole(name)).into())
}

/// The text in the bytes of the file `name`.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let wrong = |error: capstan_yaml::Error| {
        Fault::new(Reason::InvalidSource, error.problem.to_string())
            .at(Location { file: name.into(), line: error.line })
            .into()
    };
    capstan_yaml::decode(bytes).map(String::from).map_err(wrong)
}

/// A file as a whole.
pub fn whole(file: &str) -> Location {
    Location { file: file.into(), line: 0 }
}
