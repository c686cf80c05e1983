//! `vars`: `$(NAME)` in certain fields stands for a field of an object.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use capstan_yaml::{Node, Style, Tag, Text};
use compact_str::{ToCompactString, format_compact};

use crate::{
    error::{Error, Errors, Location, Result},
    kinds::{
        field_spec::{FieldSpec, Make},
        gvk::Gvk,
    },
    load::{args::ObjectReference, kustomization::Kustomization},
    objects::{resource::Resource, set::Set, taint::Taint},
    session::Session,
    transform::replacement::path::{find, split_dotted, top_field},
    tree::edit::{Editor, mismatch},
};

/// The field path of each var, and where it was declared. The objects know which vars they supply.
#[derive(Clone, Default)]
pub(crate) struct Vars(BTreeMap<Text, (Text, Location)>);

/// A var's value, unless that is a collection, and the files that it came from.
struct Value {
    scalar: Option<Node>,
    sources: Vec<Arc<Path>>,
    taint: Taint,
}

impl Vars {
    fn add(&mut self, name: Text, var: (Text, Location)) -> Result {
        match self.0.get(&name) {
            Some((_, first)) => {
                Err(Error::invalid(format!("the var {name} is declared already, at {first}")).at(&var.1))
            }
            None => {
                self.0.insert(name, var);
                Ok(())
            }
        }
    }

    pub(crate) fn include(&mut self, more: Self) -> Result {
        more.0.into_iter().try_for_each(|(name, var)| self.add(name, var))
    }

    pub(crate) fn declare(&mut self, kustomization: &Kustomization, set: &mut Set, session: &Session<'_>) -> Result {
        for var in &kustomization.vars {
            let (ObjectReference { api_version, id }, location) = (&var.object, kustomization.at(var.line));
            let gvk = match api_version.contains('/') {
                _ if api_version.is_empty() => id.gvk.clone(),
                true => Gvk::new(api_version, &id.gvk.kind),
                false => Gvk { version: api_version.clone(), ..id.gvk.clone() },
            };
            let places = set.find(Some(&id.name), |resource| {
                let mut aliases = resource.aliases().filter(|alias| alias.name == id.name && alias.kind == gvk.kind);
                aliases.any(|alias| id.namespace.is_empty() || alias.scope == id.namespace)
                    && (&resource.id.gvk.group, &resource.id.gvk.version) == (&gvk.group, &gvk.version)
            });
            match places[..] {
                [] => {}
                [place] => set.edit(place, session, |resource| {
                    resource.vars.push(var.name.clone());
                    Ok(())
                })?,
                _ => {
                    return Err(Error::transform(format!(
                        "the objref of the var {} matches {} objects",
                        var.name,
                        places.len()
                    ))
                    .at(&location));
                }
            }
            self.add(var.name.clone(), (var.field.path.clone(), location))?;
        }
        Ok(())
    }

    pub(super) fn substitute(
        &self,
        set: &mut Set,
        specs: &[Arc<FieldSpec>],
        session: &Session<'_>,
    ) -> Result<(), Errors> {
        if self.0.is_empty() {
            return Ok(());
        }
        let owners: BTreeMap<&Text, &Resource> =
            set.live().flat_map(|(_, owner)| owner.vars.iter().map(move |name| (name, owner))).collect();
        let (mut values, mut errors) = (BTreeMap::new(), Errors::default());
        for (name, (path, location)) in &self.0 {
            let value = owners
                .get(name)
                .ok_or_else(|| Error::transform("its objref matches no object"))
                .and_then(|owner| read(owner, path));
            values.extend(
                errors
                    .keep(value.map_err(|error| error.during(format_args!("the var {name}")).at(location)))
                    .map(|value| (name.as_str(), value)),
            );
        }
        errors.or(())?;
        let any_secret = values.values().any(|value| !value.taint.is_empty());
        let unused = parking_lot::Mutex::new(self.0.clone());
        set.edit_all(session, |resource| {
            let before = any_secret.then(|| resource.node.clone());
            let taint = std::mem::take(&mut resource.taint);
            let mut expander = Expander { values: &values, used: Vec::new(), taint, session };
            for spec in specs.iter().filter(|spec| spec.gvk.selects(&resource.id.gvk)) {
                spec.visit(&mut resource.node, Make::Nothing, |node, editor| expander.field(node, editor))
                    .map_err(|error| error.at(&resource.location))?;
            }
            resource.taint = expander.taint;
            if let Some(before) = before {
                resource.refuse_secret_identity(&before, session).map_err(|error| error.at(&resource.location))?;
            }
            for name in expander.used {
                resource.add_inputs(&values[name].sources);
                unused.lock().remove(name);
            }
            Ok(())
        })?;
        for (name, (_, location)) in std::mem::take(&mut *unused.lock()) {
            session.warn(location, format!("the var {name} is never used"));
        }
        Ok(())
    }
}

fn read(owner: &Resource, path: &str) -> Result<Value> {
    let path = if path.is_empty() { "metadata.name" } else { path };
    // A var may also write an index as `ports[0]`.
    let indexed = |step: &Text| {
        let parts = step
            .strip_suffix(']')
            .and_then(|step| step.rsplit_once('['))
            .filter(|(_, index)| index.parse::<usize>().is_ok());
        parts.map_or_else(|| vec![step.clone()], |(key, index)| vec![key.into(), index.into()])
    };
    let steps: Vec<Text> = split_dotted(path).iter().flat_map(indexed).collect();
    let missing = || Error::transform(format!("its object has no usable value at {path}")).about(&owner.id);
    let node = find(&owner.node, &steps).ok().flatten().ok_or_else(missing)?;
    let scalar = |text: &str| match node.tag {
        Tag::Int => Some(Node::scalar(text.parse::<i64>().ok()?.to_compact_string(), Tag::Int)),
        Tag::Float => Some(Node::scalar(format_compact!("{}", text.parse::<f64>().ok()?), Tag::Float)),
        Tag::Bool => Some(Node::scalar(text.to_ascii_lowercase().parse::<bool>().ok()?.to_compact_string(), Tag::Bool)),
        _ => Some(Node::string(text)),
    };
    let scalar = node.as_text().map(|text| scalar(text).ok_or_else(missing)).transpose()?;
    let taint = scalar.as_ref().map(|scalar| owner.taint_of(top_field(&steps), scalar)).unwrap_or_default();
    Ok(Value { scalar, sources: owner.sources().cloned().collect(), taint })
}

struct Expander<'a> {
    values: &'a BTreeMap<&'a str, Value>,
    used: Vec<&'a str>,
    taint: Taint,
    session: &'a Session<'a>,
}

fn is_string(node: &Node) -> bool {
    node.as_text().is_some() && matches!(node.tag, Tag::Str | Tag::Unset)
}

impl<'a> Expander<'a> {
    fn field(&mut self, node: &mut Node, editor: &mut Editor) -> Result {
        if let Some(other) = node.as_seq().unwrap_or_default().iter().find(|item| !is_string(item)) {
            return Err(mismatch("only strings in this list", other));
        }
        node.as_seq_mut().into_iter().flatten().try_for_each(|item| self.scalar(item, editor))?;
        node.as_map_mut().into_iter().flatten().try_for_each(|entry| self.scalar(&mut entry.value, editor))?;
        self.scalar(node, editor)
    }

    fn scalar(&mut self, node: &mut Node, editor: &mut Editor) -> Result {
        let Some(text) = node.as_text().filter(|_| is_string(node)) else { return Ok(()) };
        if text.contains('$') {
            let earlier = self.used.len();
            let expanded = self.expand(text)?;
            let mut incoming = Taint::default();
            self.used[earlier..].iter().for_each(|name| incoming.add(&self.values[name].taint));
            self.taint.write(&incoming, node, |node| editor.replace(node, expanded));
        } else {
            node.tag = Tag::Str;
        }
        node.style = Style::Plain;
        Ok(())
    }

    fn value(&mut self, name: &str) -> Option<&'a Node> {
        let (name, value) = self.values.get_key_value(name)?;
        value.scalar.as_ref().inspect(|_| self.used.push(name))
    }

    /// A text that is just one reference takes the type of the value. `$$` is a `$`.
    fn expand(&mut self, text: &str) -> Result<Node> {
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            out.push_str(before);
            let Some((name, after)) = after.strip_prefix('(').and_then(|after| after.split_once(')')) else {
                out.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let value = self.value(name);
            self.session.count_written(value.and_then(Node::as_text).map_or(0, str::len))?;
            match value {
                Some(value) if name.len() + 3 == text.len() => return Ok(value.clone()),
                Some(value) => out.push_str(&inline(value)),
                None => out.extend(["$(", name, ")"]),
            }
            rest = after;
        }
        Ok(Node::string(out + rest))
    }
}

/// A value as Go prints it inside a text.
fn inline(value: &Node) -> Text {
    let text = value.as_text().unwrap_or_default();
    let number = text.parse::<f64>().ok().filter(|_| value.tag == Tag::Float);
    number.map_or_else(|| text.into(), capstan_yaml::format_float)
}
