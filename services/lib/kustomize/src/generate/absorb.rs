//! How what a generator makes joins the objects that are there.

use crate::{
    error::{Error, ErrorKind, Errors, Result},
    objects::{
        origin::ORIGIN,
        resource::{Resource, set_identity},
        set::Set,
    },
    session::Session,
    tree::edit::{set_string_map, string_pairs, text_at},
};

/// What to do when the object is there already.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Behavior {
    Create,
    Replace,
    Merge,
}

pub(crate) type Generated = Vec<(Resource, Behavior)>;

/// Adds each generated object to `set`, or lets it take the place of the one that has or had its name.
pub(crate) fn absorb(generated: Generated, set: &mut Set, session: &Session<'_>) -> Result<(), Errors> {
    let mut errors = Errors::default();
    for (new, behavior) in generated {
        let fail = |kind, message: String| Error::new(kind, message).at(&new.location).about(&new.id);
        match (&set.find_id(&new.id)[..], behavior) {
            ([], Behavior::Create) => set.push(new),
            ([], _) => errors.add(fail(ErrorKind::Transform, "no base has this object to merge or replace".into())),
            (&[place], Behavior::Create) => {
                let first = &set.items()[place].location;
                errors.add(fail(
                    ErrorKind::Duplicate,
                    format!("the object comes from {first} already; set `behavior` to merge or replace, in lower case"),
                ));
            }
            (&[place], _) => drop(errors.keep(set.edit(place, session, |old| succeed(old, new, behavior)))),
            _ => errors.add(fail(ErrorKind::Transform, "several objects have had this name".into())),
        }
    }
    errors.or(())
}

/// Puts `new` in the place of `old`, with its name, lineage, labels and annotations, and on a merge its data.
fn succeed(old: &mut Resource, mut new: Resource, behavior: Behavior) -> Result {
    for field in ["labels", "annotations"] {
        let pairs: Vec<_> =
            [&*old, &new].into_iter().flat_map(|side| string_pairs(side.node.at(&["metadata", field]))).collect();
        if let Some(metadata) = new.node.get_mut("metadata") {
            set_string_map(metadata, field, pairs);
        }
    }
    set_identity(&mut new.node, Some(&old.id.name), &old.id.namespace)?;
    if behavior == Behavior::Merge {
        for field in ["data", "binaryData"] {
            let entries = [&*old, &new].into_iter().filter_map(|side| side.node.get(field)?.as_map()).flatten();
            let pairs: Vec<_> = entries.map(|entry| (entry.key.clone(), text_at(&entry.value, &[]).into())).collect();
            set_string_map(&mut new.node, field, pairs);
        }
        if let Some(origin) = old.annotation(ORIGIN) {
            new.annotate(ORIGIN, origin);
        }
        new.add_inputs(old.sources());
        new.weight += old.weight;
    }
    old.lineage.needs_hash &= new.lineage.needs_hash;
    new.lineage = std::mem::take(&mut old.lineage);
    new.taint = std::mem::take(&mut old.taint);
    new.vars = std::mem::take(&mut old.vars);
    *old = new;
    Ok(())
}
