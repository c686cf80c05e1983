//! Go's `path`: names with slashes, taken apart with no look at any disk.

use bstr::ByteSlice;

/// The last element.
pub fn base(path: &[u8]) -> &[u8] {
    match path.rsplit(|byte| *byte == b'/').find(|part| !part.is_empty()) {
        Some(last) => last,
        None if path.is_empty() => b".",
        None => b"/",
    }
}

/// All but the last element, cleaned.
pub(crate) fn dir(path: &[u8]) -> Vec<u8> {
    clean(&path[..path.rfind_byte(b'/').map_or(0, |slash| slash + 1)])
}

/// The last element's last dot, and what follows it.
pub(crate) fn extension(path: &[u8]) -> &[u8] {
    path.rfind_byteset(b"./").filter(|&at| path[at] == b'.').map_or(&[], |dot| &path[dot..])
}

/// The shortest path that means the same.
pub fn clean(path: &[u8]) -> Vec<u8> {
    let rooted = path.starts_with(b"/");
    let mut parts: Vec<&[u8]> = Vec::new();
    for part in path.split(|byte| *byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." if parts.last().is_some_and(|last| *last != b"..") => drop(parts.pop()),
            b".." if rooted => {}
            _ => parts.push(part),
        }
    }
    let lead: &[u8] = if rooted {
        b"/"
    } else if parts.is_empty() {
        b"."
    } else {
        b""
    };
    [lead, &parts.join(&b'/')].concat()
}
