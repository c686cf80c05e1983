//! The little of DER and PEM that keys and certificates need.

use pem::{EncodeConfig, LineEnding, Pem};

use crate::Str;

pub(super) const BOOLEAN_TRUE: &[u8] = &[1, 1, 0xff];
pub(super) const NULL: &[u8] = &[5, 0];
pub(super) const INTEGER: u8 = 2;
pub(super) const BITS: u8 = 3;
pub(super) const OCTETS: u8 = 4;
pub(super) const OID: u8 = 6;
pub(super) const SEQUENCE: u8 = 0x30;

/// One element: its tag, and what is in it.
pub(super) type Element<'a> = (u8, &'a [u8]);

pub(super) fn element(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let length = content.len().to_be_bytes();
    let length = &length[(content.len().leading_zeros() as usize / 8).min(length.len() - 1)..];
    let count = (content.len() >= 0x80).then_some(0x80 | length.len() as u8);
    [&[tag], count.as_slice(), length, &content].concat()
}

pub(super) fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    element(SEQUENCE, parts)
}

pub(super) fn oid(encoded: &[u8]) -> Vec<u8> {
    element(OID, &[encoded])
}

pub(super) fn bits(bytes: &[u8]) -> Vec<u8> {
    element(BITS, &[&[0], bytes])
}

/// A number that is not negative, from its bytes with the greatest first.
pub(super) fn integer(bytes: &[u8]) -> Vec<u8> {
    let digits = &bytes[bytes.iter().take_while(|byte| **byte == 0).count()..];
    element(INTEGER, &[digits.first().is_none_or(|first| *first >= 0x80).then_some(0).as_slice(), digits])
}

/// The elements that follow each other in `bytes`.
pub(super) fn elements(mut bytes: &[u8]) -> Option<Vec<Element<'_>>> {
    let mut all = Vec::new();
    while let [tag, first, rest @ ..] = bytes {
        let (length, rest) = match first {
            ..=0x7f => (usize::from(*first), rest),
            0x81..=0x83 => {
                let (digits, rest) = rest.split_at_checked(usize::from(first & 3))?;
                (digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit)), rest)
            }
            _ => return None,
        };
        let (content, after) = rest.split_at_checked(length)?;
        all.push((*tag, content));
        bytes = after;
    }
    bytes.is_empty().then_some(all)
}

/// The elements in the one sequence that `bytes` is.
pub(super) fn members(bytes: &[u8]) -> Option<Vec<Element<'_>>> {
    if let [(SEQUENCE, content)] = elements(bytes)?[..] { elements(content) } else { None }
}

pub(super) fn to_pem(label: &str, bytes: Vec<u8>) -> Str {
    pem::encode_config(&Pem::new(label, bytes), EncodeConfig::new().set_line_ending(LineEnding::LF)).into()
}
