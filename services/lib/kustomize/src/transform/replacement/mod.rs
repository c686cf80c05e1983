//! `replacements`: copies a field of one object into fields of others.

mod embedded;
pub(crate) mod path;

use capstan_yaml::{Content, Node};

use self::path::{find, overwrite, split_dotted, top_field};
use crate::{
    error::{Error, Errors, Location, Result},
    load::{
        args::{FieldOptions, ReplacementArgs, Rule, SourceArgs, TargetArgs},
        loader::Loader,
    },
    objects::{
        id::{Alias, or_default},
        resource::Resource,
        selector::{IdArgs, Selector},
        set::Set,
        taint::Taint,
    },
    session::Session,
    tree::{
        decode::{Rules, decode},
        edit::{Editor, expect_scalar, is_blank, move_to_line, text_at, untyped, weight},
    },
};

const DEFAULT_FIELD: &str = "metadata.name";

pub(crate) struct Replacement {
    rule: Rule,
    location: Location,
}

/// What a replacement writes.
#[derive(Clone)]
struct Copied {
    value: Node,
    taint: Taint,
}

/// The names that a replacement knows an object by. Unlike a patch, it sees the present namespace as written.
fn names(resource: &Resource) -> impl Iterator<Item = Alias<'_>> {
    resource.former().chain([Alias { scope: &resource.id.namespace, ..resource.id.alias() }])
}

fn selects(selector: &Selector, resource: &Resource) -> bool {
    let named = |alias: Alias<'_>| {
        selector.kind.matches(alias.kind)
            && selector.name.matches(alias.name)
            && selector.namespace.matches(alias.scope)
    };
    names(resource).any(named) && selector.matches_api(&resource.id.gvk)
}

impl Replacement {
    /// The replacement that an entry holds, or those in the file that it names.
    pub(crate) fn load(loader: &Loader<'_>, location: &Location, args: &ReplacementArgs) -> Result<Vec<Self>, Errors> {
        let has_targets = args.rule.targets.as_ref().is_some_and(|targets| !targets.is_empty());
        if args.path.is_empty() {
            let targets = args.rule.targets.clone().filter(|_| has_targets);
            return Ok(vec![Self { rule: Rule { targets, ..args.rule.clone() }, location: location.clone() }]);
        }
        if args.rule.source.is_some() || has_targets {
            return Err(Error::invalid("a replacement has a path, or a source and targets, but not both").into());
        }
        let file = loader.load(&args.path)?;
        let node = file.settings(&loader.session.options.limits.yaml)?;
        let rule = |node: &Node| {
            Ok(Self { rule: decode(node, &file.path, Rules::Plugin)?, location: file.location(node.line) })
        };
        node.as_seq().unwrap_or(std::slice::from_ref(&node)).iter().map(rule).collect()
    }

    pub(crate) fn apply(&self, set: &mut Set, session: &Session<'_>) -> Result<(), Errors> {
        let here = |error: Box<Error>| error.at(&self.location);
        let incomplete = || here(Error::invalid("a replacement needs targets, and either a source or a sourceValue"));
        let targets = self.rule.targets.as_ref().ok_or_else(incomplete)?;
        let (source, mut copied) = match (&self.rule.source, &self.rule.value) {
            (Some(source), None) => {
                let place = source.locate(set).map_err(here)?;
                (Some((source, place)), source.read(&set.items()[place]).map_err(here)?)
            }
            (None, Some(text)) => (None, Copied { value: untyped(text.clone()), taint: Taint::default() }),
            _ => return Err(incomplete().into()),
        };
        let inputs: Vec<_> = source
            .iter()
            .flat_map(|&(_, place)| set.items()[place].sources())
            .chain([&self.location.file])
            .cloned()
            .collect();
        let mut errors = Errors::default();
        for target in targets {
            let at_target = |error: Box<Error>| error.at(&Location { line: target.line, ..self.location.clone() });
            let default = [DEFAULT_FIELD.into()];
            let fields = if target.fields.is_empty() { &default[..] } else { &target.fields };
            for place in errors.keep(target.select(set, session).map_err(at_target)).into_iter().flatten() {
                let written = set.edit(place, session, |resource| {
                    session.checkpoint()?;
                    resource.add_inputs(&inputs);
                    for field in fields {
                        resource
                            .receive(!copied.taint.is_empty(), session, |resource| {
                                write(resource, field, &copied, &target.options, session)
                            })
                            .map_err(|error| error.during(format_args!("at {field}")))?;
                        // The source is read in place, so later fields see what earlier ones did to it.
                        if let Some((source, _)) =
                            source.filter(|&(source, from)| from == place && source.options.delimiter.is_empty())
                        {
                            copied = source.read(resource).unwrap_or_else(|_| copied.clone());
                        }
                    }
                    Ok(())
                });
                errors.keep(written.map_err(at_target));
            }
        }
        errors.or(())
    }
}

impl SourceArgs {
    fn locate(&self, set: &mut Set) -> Result<usize> {
        let IdArgs { gvk, name, namespace } = &self.id;
        let places = set.find(Some(name.as_str()).filter(|name| !name.is_empty()), |resource| {
            names(resource).any(|alias| {
                (name.is_empty() || name == alias.name)
                    && (namespace.is_empty() || namespace == or_default(alias.scope))
                    && gvk.selects_as(&resource.id.gvk, alias.kind)
            })
        });
        match places[..] {
            [place] => Ok(place),
            _ => Err(Error::transform(format!(
                "the source {} must match one object, but matches {}",
                self.id.describe(),
                places.len()
            ))),
        }
    }

    fn read(&self, resource: &Resource) -> Result<Copied> {
        let field = if self.field.is_empty() { DEFAULT_FIELD } else { &self.field };
        let about = |error: Box<Error>| error.during(format_args!("at the source's {field}")).about(&resource.id);
        let path = split_dotted(field);
        let internal = match &path[..] {
            [a, b, key] if a == "metadata" && b == "annotations" => resource.lineage.annotation(key),
            _ => None,
        };
        let found = find(&resource.node, &path).map_err(about)?.filter(|node| !is_blank(node));
        let mut value = internal.or(found.cloned()).ok_or_else(|| about(Error::transform("there is no value")))?;
        let mut taint = resource.taint_of(top_field(&path), &value);
        let FieldOptions { delimiter, index, .. } = &self.options;
        if !delimiter.is_empty() {
            let mut parts = expect_scalar(&value).map_err(about)?.split(delimiter.as_str());
            let part = usize::try_from(*index).ok().and_then(|index| parts.nth(index));
            value.content = Content::Scalar(
                part.ok_or_else(|| about(Error::transform(format!("the value has no part {index}"))))?.into(),
            );
            if !taint.is_empty() {
                taint = Taint::of(&value);
            }
        }
        move_to_line(&mut value, 0);
        Ok(Copied { value, taint })
    }
}

impl TargetArgs {
    fn select(&self, set: &mut Set, session: &Session<'_>) -> Result<Vec<usize>> {
        let select =
            Selector::new(self.select.as_ref().ok_or_else(|| Error::invalid("a target needs `select`"))?, session)?;
        let rejects =
            self.reject.iter().map(|args| Ok((args, Selector::new(args, session)?))).collect::<Result<Vec<_>>>()?;
        let is_target = |resource: &Resource| -> Result<bool> {
            let mut selected = select.matches_metadata(resource)? && selects(&select, resource);
            for (args, reject) in &rejects {
                let by_metadata = !(args.labels.is_empty() && args.annotations.is_empty());
                selected = selected
                    && !(by_metadata && reject.matches_metadata(resource)?)
                    && (args.id.is_empty() || !selects(reject, resource));
            }
            Ok(selected)
        };
        let mut failure = None;
        let places =
            select.find(set, |resource| is_target(resource).map_err(|error| failure = Some(error)) == Ok(true));
        failure.map_or(Ok(places), Err)
    }
}

fn write(
    resource: &mut Resource,
    field: &str,
    copied: &Copied,
    options: &FieldOptions,
    session: &Session<'_>,
) -> Result {
    let Copied { value, taint: incoming } = copied;
    let (path, size) = (split_dotted(field), weight(value));
    session.check_nesting(path.len() + value.extent().height)?;
    let walker = path::Walker { session, create: options.create.then_some(value) };
    let edit = |resource: &mut Resource| {
        let count = Editor::on(&mut resource.node, |root, editor| {
            if let Some((count, slot, text)) = embedded::write(root, &path, value, &walker) {
                resource.taint.write(incoming, slot, |slot| slot.content = Content::Scalar(text));
                editor.changed(slot);
                return Ok(count);
            }
            walker.each(root, &path, &mut |slot| {
                session.count_written(size)?;
                if options.delimiter.is_empty() {
                    overwrite(slot, value);
                    resource.taint.write(incoming, slot, |_| ());
                } else {
                    let spliced = splice(expect_scalar(slot)?, value, options);
                    resource.taint.write(incoming, slot, |slot| overwrite(slot, &spliced));
                }
                editor.changed(slot);
                Ok(())
            })
        })?;
        resource.weight += size * count;
        let remedy = if options.create { "" } else { "; `options: {create: true}` would add it" };
        if count == 0 { Err(Error::transform(format!("the object has no such field{remedy}"))) } else { Ok(()) }
    };
    if path[0] != "metadata" || path.get(1).is_some_and(|key| key != "annotations") {
        return edit(resource);
    }
    resource.edit_with_annotations(edit)
}

/// `text` with `value` as one of its parts, or before or after them if the index is out of range.
fn splice(text: &str, value: &Node, FieldOptions { delimiter, index, .. }: &FieldOptions) -> Node {
    let (mut parts, value): (Vec<&str>, _) = (text.split(delimiter.as_str()).collect(), text_at(value, &[]));
    match usize::try_from(*index) {
        Err(_) => parts.insert(0, value),
        Ok(index) if index >= parts.len() => parts.push(value),
        Ok(index) => parts[index] = value,
    }
    untyped(parts.join(delimiter))
}
