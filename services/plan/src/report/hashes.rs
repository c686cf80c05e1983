//! The hash suffixes of generated names. That of a Secret is a digest from which its values could be guessed.

use std::collections::HashSet;

use capstan_object::redact::Secrecy;

use crate::planner::Planner;

const LENGTH: usize = 10;
const MASKED: &str = "**********";

fn is_hash(text: &str) -> bool {
    text.len() == LENGTH && text.bytes().all(|byte| b"2456789bcdfghkmt".contains(&byte))
}

/// A generated name without its suffix.
pub fn strip_hash(name: &str) -> Option<&str> {
    name.rsplit_once('-').filter(|(_, suffix)| is_hash(suffix)).map(|(stem, _)| stem)
}

/// Masks every suffix in a text but those that are known to belong to ordinary ConfigMaps. A live object may still
/// name a Secret that the plan knows nothing else about.
#[derive(Default)]
pub struct Hashes {
    public: HashSet<String>,
}

impl Hashes {
    pub fn of(planner: &Planner) -> Self {
        let is_generated = |id: &&capstan_object::Id| id.is("", "ConfigMap") && strip_hash(&id.name).is_some();
        let is_public = |id: &&capstan_object::Id| match planner.objects.get(id) {
            Some(wanted) => Secrecy::of([wanted.body()]).is_empty(),
            None => planner.live.found(id).is_some_and(|live| Secrecy::of([&live.parse()]).is_empty()),
        };
        let known = planner.objects.ids().chain(planner.inventory.members.keys());
        Self {
            public: known
                .filter(is_generated)
                .filter(is_public)
                .map(|id| id.name[id.name.len() - LENGTH..].into())
                .collect(),
        }
    }

    pub fn mask(&self, text: &str) -> String {
        let mut pieces = text.split('-');
        let mut masked = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            masked.push('-');
            match piece.split_at_checked(LENGTH) {
                Some((hash, rest))
                    if is_hash(hash) && !rest.starts_with(char::is_alphanumeric) && !self.public.contains(hash) =>
                {
                    masked.extend([MASKED, rest]);
                }
                _ => masked.push_str(piece),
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
