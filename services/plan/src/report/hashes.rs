//! The hash suffixes of generated names. That of a Secret is a digest from which its values could be guessed.

use std::collections::HashSet;

use capstan_object::redact::Secrecy;

use crate::decide::{
    objects::{split_hash, strip_hash},
    snapshot::Snapshot,
};

const MASKED: &str = "**********";

/// Masks every suffix in a text but those that are known to belong to ordinary ConfigMaps. A live object may still
/// name a Secret that the plan knows nothing else about.
#[derive(Default)]
pub struct Hashes {
    public: HashSet<String>,
}

impl Hashes {
    pub fn of(snapshot: &Snapshot) -> Self {
        let is_generated = |id: &&capstan_object::Id| id.is("", "ConfigMap") && strip_hash(&id.name).is_some();
        let is_public = |id: &&capstan_object::Id| match snapshot.objects.get(id) {
            Some(object) => Secrecy::of([object.body()]).is_empty(),
            None => snapshot.live.found(id).is_some_and(|live| Secrecy::of([&live.parse()]).is_empty()),
        };
        let known = snapshot.objects.ids().chain(snapshot.inventory.members.keys());
        Self::but(known.filter(is_generated).filter(is_public).map(|id| id.name.as_str()))
    }

    /// All but those of these names.
    pub fn but<'a>(public: impl Iterator<Item = &'a str>) -> Self {
        Self { public: public.filter_map(|name| Some(name.rsplit_once('-')?.1.into())).collect() }
    }

    pub fn mask(&self, text: &str) -> String {
        let mut words = text.split('-');
        let mut masked = words.next().unwrap_or_default().to_owned();
        for word in words {
            masked.push('-');
            match split_hash(word) {
                Some((hash, rest)) if !rest.starts_with(char::is_alphanumeric) && !self.public.contains(hash) => {
                    masked.extend([MASKED, rest]);
                }
                _ => masked.push_str(word),
            }
        }
        masked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_unknown_suffixes_are_masked() {
        let hashes = Hashes { public: ["hh8f9k5c2m".into()].into() };
        assert_eq!(
            hashes.mask("a-hh8f9k5c2m, token-2b4ctm5g9d\" c-2b4ctm5g9dd é-deployment"),
            "a-hh8f9k5c2m, token-**********\" c-2b4ctm5g9dd é-deployment"
        );
    }
}
