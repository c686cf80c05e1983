//! The strategic merge of lists whose items are matched by keys, or by value.
//!
//! With one key, the patch's items come first and the others follow. With two, as for ports, only new items come first.
//! Items that lack a key get the odd results that kustomize gives them.

use capstan_yaml::{Node, Text};

use super::merge::{Change, DIRECTIVE, Directive, Merger, directive, vacancy};
use crate::{
    error::{Error, ErrorKind, Result},
    kinds::schema::shape::Shape,
    tree::edit::{expect_scalar, is_blank, mismatch, new_entry, text_at, text_of, untyped},
};

/// The work grows with the square of this.
const MOST_ITEMS: usize = 2_000;

/// The value of each key of an item; empty where it has none. The key `""` stands for the item itself.
type Identity = Vec<Text>;

impl<'a> Merger<'a> {
    /// Follows a directive that is an item of its own, then merges the items. Says whether the list stays.
    pub(super) fn list(&mut self, node: &mut Node, change: Change<'_>, shape: &'a Shape) -> Result<bool> {
        let mut patch = match change {
            Change::Nothing => return self.items(node, change, shape).map(|()| true),
            Change::With(patch) => patch.clone(),
            Change::Itself => node.clone(),
        };
        let marked = patch.as_seq().unwrap_or_default().iter().find(|item| item.get(DIRECTIVE).is_some());
        let alone = marked.filter(|item| item.as_map().is_some_and(|entries| entries.len() == 1)).cloned();
        let found = alone.as_ref().map(directive).transpose()?.flatten();
        if let (Some(alone), Some(items)) = (&alone, found.and_then(|_| patch.as_seq_mut())) {
            put(items, &[DIRECTIVE], &[text_at(alone, &[DIRECTIVE]).into()], None)?;
        }
        match (found, change) {
            (Some(Directive::Delete), _) => return Ok(false),
            (Some(Directive::Replace), _) | (_, Change::Itself) => {
                node.content = patch.content;
                self.items(node, Change::Itself, shape)?;
            }
            _ => self.items(node, Change::With(&patch), shape)?,
        }
        Ok(true)
    }

    pub(super) fn items(&mut self, node: &mut Node, change: Change<'_>, shape: &'a Shape) -> Result {
        let Some(old) = node.as_seq_mut() else { return Ok(()) };
        let mut patches =
            if let Change::With(patch) = change { patch.as_seq().unwrap_or_default().to_vec() } else { Vec::new() };
        if old.len().max(patches.len()) > MOST_ITEMS {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("a list that is merged has more than {MOST_ITEMS} items"),
            ));
        }
        let declared = shape.merge_keys.as_deref().unwrap_or_default();
        let (keys, identities) = identify(declared, patches.iter().chain(&*old));
        let mut merged = Vec::with_capacity(identities.len());
        for identity in &identities {
            let (old_place, patch_place) = (position(old, &keys, identity), position(&patches, &keys, identity));
            let patch = patch_place.map(|place| &patches[place]);
            let mut item = old_place
                .map(|place| old[place].clone())
                .or(patch.map(vacancy))
                .unwrap_or_else(|| vacancy(&Node::null()));
            let item_change =
                patch.map_or(if let Change::With(_) = change { Change::Nothing } else { change }, Change::With);
            let stays = self.value(&mut item, item_change, self.schema.item(shape))? && !item.is_null();
            for (key, value) in keys.iter().zip(identity) {
                if stays && !value.is_empty() && !is_blank(&item) && item.get(key).is_none() {
                    item.as_map_mut()
                        .into_iter()
                        .for_each(|entries| entries.push(new_entry(*key, untyped(value.clone()))));
                }
            }
            // An item's own `$patch: replace` has no effect: the old item comes back below.
            let replaced = patch.is_some_and(|patch| matches!(directive(patch), Ok(Some(Directive::Replace))));
            if let Some(place) = old_place.filter(|_| stays && !replaced) {
                old[place] = item.clone();
            }
            if let Some(place) = patch_place.filter(|_| keys.len() > 1) {
                patches[place].remove(DIRECTIVE);
            }
            if stays && !is_empty_map(&item) {
                put(&mut merged, &keys, identity, Some(item))?
            } else {
                put(old, &keys, identity, None)?
            }
        }
        if !identities.is_empty() {
            for item in std::mem::take(old) {
                restore(&mut merged, &keys, item)?;
            }
            *old = merged;
        }
        Ok(())
    }
}

fn is_empty_map(node: &Node) -> bool {
    node.as_map().is_some_and(<[_]>::is_empty)
}

/// The keys that some item has, and the distinct identities under them, in order.
fn identify<'k, 'n>(declared: &'k [Text], items: impl Iterator<Item = &'n Node>) -> (Vec<&'k str>, Vec<Identity>) {
    let mut identities: Vec<Identity> = Vec::new();
    for item in items {
        let identity = if declared.is_empty() {
            vec![text_of(item).into()]
        } else {
            declared.iter().map(|key| text_at(item, &[key]).into()).collect()
        };
        if !identities.contains(&identity) {
            identities.push(identity);
        }
    }
    if declared.len() < 2 {
        return (vec![declared.first().map_or("", Text::as_str)], identities);
    }
    // A port without a protocol takes that of a port with its number.
    for first in 0..identities.len() {
        let one = identities[first].clone();
        for second in 0..identities.len() {
            let pairs = || one.iter().zip(&identities[second]);
            if pairs().any(|(a, b)| a == b) && pairs().all(|(a, b)| a == b || a.is_empty() || b.is_empty()) {
                let joined: Identity = pairs().map(|(a, b)| if a.is_empty() { b } else { a }.clone()).collect();
                (identities[first], identities[second]) = (joined.clone(), joined);
            }
        }
    }
    let mut used: Vec<usize> =
        (0..declared.len()).filter(|&key| identities.iter().any(|identity| !identity[key].is_empty())).collect();
    if used.is_empty() {
        used.extend(0..declared.len());
    }
    let narrow = |identity: &Identity| used.iter().map(|&key| identity[key].clone()).collect();
    (used.iter().map(|&key| declared[key].as_str()).collect(), identities.iter().map(narrow).collect())
}

/// The first item that has the parts of `identity` that are set.
fn position(items: &[Node], keys: &[&str], identity: &Identity) -> Option<usize> {
    let anonymous = identity.iter().all(Text::is_empty);
    let has = |item: &Node, key: &str, value: &str| {
        (if key.is_empty() { Some(item) } else { item.get(key) }).is_some_and(|node| text_of(node) == value)
    };
    items.iter().position(|item| {
        keys.iter().zip(identity).all(|(key, value)| (value.is_empty() && !anonymous) || has(item, key, value))
    })
}

/// Puts `new` in the place of every item that matches, or at the end; without `new`, removes them. An empty value matches
/// any item that has the key, and no values at all clear the list. Null and empty items go too.
fn put(items: &mut Vec<Node>, keys: &[&str], values: &[Text], new: Option<Node>) -> Result {
    let lenient = !keys[0].is_empty() && values.first().is_some_and(|value| !value.is_empty());
    let matches = |item: &Node| -> Result<bool> {
        if keys[0].is_empty() {
            return Ok(expect_scalar(item)? == values[0]);
        }
        if item.as_map().is_none() {
            return if lenient { Ok(false) } else { Err(mismatch("a mapping in a list that merges", item)) };
        }
        Ok(keys
            .iter()
            .zip(values)
            .all(|(key, value)| item.get(key).is_some_and(|node| value.is_empty() || text_of(node) == value)))
    };
    items.retain(|item| !values.is_empty() && !item.is_null() && !is_empty_map(item));
    let (mut place, mut found) = (0, false);
    while let Some(item) = items.get_mut(place) {
        let matched = matches(item)?;
        found |= matched;
        match &new {
            None if matched => drop(items.remove(place)),
            _ => {
                new.iter().filter(|_| matched).for_each(|new| *item = new.clone());
                place += 1;
            }
        }
    }
    items.extend(new.filter(|new| !found && !new.is_null()));
    Ok(())
}

/// Puts an item of the object into the merged list, in the place of its match or at the end.
fn restore(merged: &mut Vec<Node>, keys: &[&str], item: Node) -> Result {
    let mut values = Identity::new();
    for key in keys {
        match if key.is_empty() { Some(&item) } else { item.get(key) } {
            Some(value) => values.push(text_of(value).into()),
            None if item.as_map().is_some() || item.is_null() => merged.push(item.clone()),
            None => return Err(mismatch("a mapping in a list that merges", &item)),
        }
    }
    if keys.len() > 1 {
        put(merged, keys, &values, None)?;
    }
    put(merged, keys, &values, Some(item))
}
