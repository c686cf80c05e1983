//! Go's strings, which are any bytes.

use std::{
    borrow::{Borrow, Cow},
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    ops::Deref,
    sync::Arc,
};

const INLINE: usize = 22;
const STRAY_BYTES: u32 = 0x10_fe00;

/// Bytes that are cheap to clone, and need no allocation when they are few.
#[derive(Clone)]
pub struct Str(Storage);

#[derive(Clone)]
enum Storage {
    Inline(u8, [u8; INLINE]),
    Shared(Arc<[u8]>),
    /// A large buffer, which is not worth copying.
    Buffer(Arc<Vec<u8>>),
}

impl Str {
    /// The empty string.
    pub const EMPTY: Self = Self(Storage::Inline(0, [0; INLINE]));

    /// The text, with U+FFFD for what is not UTF-8.
    pub fn lossy(&self) -> Cow<'_, str> {
        std::str::from_utf8(self).map_or_else(|_| bstr::ByteSlice::to_str_lossy(&**self), Cow::Borrowed)
    }

    /// The text, with a character of private use for each byte that is not UTF-8. [`Str::restored`] undoes that.
    pub(crate) fn widened(&self) -> Cow<'_, str> {
        let stand_in = |byte: &u8| char::from_u32(STRAY_BYTES + u32::from(*byte));
        let widen = |_| {
            self.utf8_chunks()
                .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(stand_in)))
                .collect()
        };
        std::str::from_utf8(self).map_or_else(widen, Cow::Borrowed)
    }

    pub(crate) fn restored(text: &str) -> Self {
        if text.is_ascii() {
            return text.into();
        }
        let mut bytes = Vec::with_capacity(text.len());
        for c in text.chars() {
            match u32::from(c).checked_sub(STRAY_BYTES).and_then(|byte| u8::try_from(byte).ok()) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        bytes.into()
    }
}

impl Default for Str {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline(length, bytes) => &bytes[..usize::from(*length).min(INLINE)],
            Storage::Shared(bytes) => bytes,
            Storage::Buffer(bytes) => bytes,
        }
    }
}

impl From<&[u8]> for Str {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        if bytes.len() > INLINE {
            return Self(Storage::Shared(bytes.into()));
        }
        let mut inline = [0; INLINE];
        inline[..bytes.len()].copy_from_slice(bytes);
        Self(Storage::Inline(bytes.len() as u8, inline))
    }
}

impl From<Vec<u8>> for Str {
    #[inline]
    fn from(bytes: Vec<u8>) -> Self {
        if bytes.len() > 256 { Self(Storage::Buffer(Arc::new(bytes))) } else { bytes.as_slice().into() }
    }
}

impl From<&str> for Str {
    #[inline]
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Str {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl AsRef<[u8]> for Str {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Str {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Str {}

impl PartialOrd for Str {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Str {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        compare(self, other)
    }
}

/// Keys mostly differ in their first bytes, where a loop is quicker than a call of `memcmp`.
#[inline]
pub(super) fn compare(a: &[u8], b: &[u8]) -> Ordering {
    match a.iter().zip(b).take(24).find(|(x, y)| x != y) {
        Some((x, y)) => x.cmp(y),
        None if a.len().min(b.len()) <= 24 => a.len().cmp(&b.len()),
        None => a.cmp(b),
    }
}

impl Hash for Str {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

/// Shows no content, which may be a secret.
impl fmt::Debug for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Str({} bytes)", self.len())
    }
}
