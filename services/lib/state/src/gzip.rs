//! The compression of all that is stored.

use std::io::{Read, Write};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};

const MAX_UNPACKED_BYTES: u64 = 64 << 20;

pub fn unzip(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    GzDecoder::new(bytes).take(MAX_UNPACKED_BYTES).read_to_end(&mut plain).ok().map(|_| plain)
}

/// For what must fit in the one Secret of an inventory.
pub fn zip(bytes: &[u8]) -> Vec<u8> {
    at_level(bytes, Compression::default())
}

pub fn zip_quickly(bytes: &[u8]) -> Vec<u8> {
    at_level(bytes, Compression::new(2))
}

fn at_level(bytes: &[u8], level: Compression) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes any bytes")
}
