//! Lists, which never change, and dictionaries, which every holder sees change.

use std::{
    cell::{Ref, RefCell},
    ops::Deref,
    rc::{Rc, Weak},
};

use super::{ListType, MapType, Str, Value, text::compare, types};

/// A Go slice.
#[derive(Clone)]
pub struct List {
    items: Rc<Nested<Value>>,
    /// Its Go type.
    pub of: &'static ListType,
}

/// A reference to a Go map. Its entries are in the order of their keys.
#[derive(Clone)]
pub struct Map {
    entries: Rc<Entries>,
    /// Its Go type, which belongs to this reference alone.
    pub of: &'static MapType,
}

type Entries = RefCell<Nested<(Str, Value)>>;

/// Children that can be dropped at any depth.
struct Nested<T>(Vec<T>);

impl<T> Drop for Nested<T> {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            stacker::maybe_grow(32 << 10, 1 << 20, || self.0.clear());
        }
    }
}

impl List {
    /// A list of the given type.
    pub fn new(of: &'static ListType, items: Vec<Value>) -> Self {
        Self { items: Rc::new(Nested(items)), of }
    }

    pub(crate) fn is_shared(&self) -> bool {
        Rc::strong_count(&self.items) > 1
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items.0
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::of_sorted(Vec::new())
    }
}

impl Map {
    /// A `map[string]any`. The last of two equal keys wins.
    pub fn new(mut entries: Vec<(Str, Value)>) -> Self {
        sort(&mut entries);
        Self::of_sorted(entries)
    }

    /// A `map[string]any` with keys that the program knows.
    pub fn of<const N: usize>(entries: [(&str, Value); N]) -> Self {
        Self::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    fn of_sorted(entries: Vec<(Str, Value)>) -> Self {
        Self { entries: Rc::new(RefCell::new(Nested(entries))), of: &types::MAP }
    }

    /// The same map, seen as another type.
    #[must_use]
    pub fn typed(self, of: &'static MapType) -> Self {
        Self { of, ..self }
    }

    /// The entries. The map must not be written to while they are held.
    #[inline]
    pub fn entries(&self) -> Ref<'_, [(Str, Value)]> {
        Ref::map(self.entries.borrow(), |entries| entries.0.as_slice())
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries().len()
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        let entries = self.entries();
        position(&entries, key.as_ref()).ok().map(|index| entries[index].1.clone())
    }

    /// Sets `key`.
    pub fn insert(&self, key: impl Into<Str>, value: Value) {
        let (key, mut entries) = (key.into(), self.entries.borrow_mut());
        match position(&entries.0, &key) {
            Ok(index) => entries.0[index].1 = value,
            Err(index) => entries.0.insert(index, (key, value)),
        }
    }

    /// Sets many keys.
    pub fn extend(&self, more: Vec<(Str, Value)>) {
        let entries = &mut self.entries.borrow_mut().0;
        entries.extend(more);
        sort(entries);
    }

    /// Takes `key` out.
    pub fn remove(&self, key: &[u8]) {
        let mut entries = self.entries.borrow_mut();
        if let Ok(index) = position(&entries.0, key) {
            entries.0.remove(index);
        }
    }

    /// Keeps the entries that `keep` accepts.
    pub fn retain(&self, mut keep: impl FnMut(&Str, &Value) -> bool) {
        self.entries.borrow_mut().0.retain(|(key, value)| keep(key, value));
    }

    /// A new map of the same type and keys, with what `change` makes of each value.
    #[must_use]
    pub fn map_values(&self, mut change: impl FnMut(&Value) -> Value) -> Self {
        Self::of_sorted(self.entries().iter().map(|(key, value)| (key.clone(), change(value))).collect()).typed(self.of)
    }

    /// Whether both refer to one map.
    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.entries, &other.entries)
    }

    /// Whether it is taken wherever a `map[string]any` is.
    pub fn holds_any(&self) -> bool {
        matches!((self.of.zero)(), Value::Nil)
    }

    pub(crate) fn is_shared(&self) -> bool {
        Rc::strong_count(&self.entries) > 1
    }
}

/// Sorts by key, and keeps the last of equal ones.
fn sort(entries: &mut Vec<(Str, Value)>) {
    if !entries.is_sorted_by(|a, b| a.0 < b.0) {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                std::mem::swap(later, kept);
            }
            same
        });
    }
}

#[inline]
fn position(entries: &[(Str, Value)], key: &[u8]) -> Result<usize, usize> {
    let (mut low, mut high) = (0, entries.len());
    while low < high {
        let middle = low.midpoint(high);
        match compare(&entries[middle].0, key) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Equal => return Ok(middle),
            std::cmp::Ordering::Greater => high = middle,
        }
    }
    Err(low)
}

/// The maps that a template has put a list or a map into. Any of them may hold itself and so never be freed, which is
/// why they are emptied when this is dropped.
#[derive(Default)]
pub(crate) struct Knots(Vec<Weak<Entries>>);

impl Knots {
    pub fn add(&mut self, map: &Map) {
        if self.0.last().is_none_or(|last| last.as_ptr() != Rc::as_ptr(&map.entries)) {
            self.0.push(Rc::downgrade(&map.entries));
        }
    }
}

impl Drop for Knots {
    fn drop(&mut self) {
        for entries in self.0.iter().filter_map(Weak::upgrade) {
            drop(entries.replace(Nested(Vec::new())));
        }
    }
}
