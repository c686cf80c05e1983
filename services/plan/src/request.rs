//! Checks a request once, into the types that the rules take.

use capstan_api::{
    Call, Error, Fault, Reason, Result,
    build::v1::Provision,
    plan::v1::{self, Options},
    source,
};
use capstan_kustomize::LabelSelector;
use capstan_object::{Id, SetName};

use crate::decide::{
    expected::{Definition, Expected},
    guard::{Foreseen, Route},
    recheck::Planned,
    scope::{Consents, IgnoreRule, Method, Run, Scope},
};

/// The scope of a whole plan. `context_namespace` is the kubeconfig's.
pub fn scope(set: &str, options: Options, run: Run, call: &Call, context_namespace: &str) -> Result<Scope> {
    let confined = !options.namespace.is_empty();
    let namespace = if confined { &options.namespace } else { context_namespace };
    let of_objects = source::default_namespace(&source::target(set, &options), call, context_namespace);
    let set = (!set.is_empty()).then(|| SetName::parse(set, namespace)).transpose()?;
    if run == Run::Destroy && set.is_none() {
        return Err(Error::bad_request("destroy needs a set"));
    }
    let selector = (!options.selector.trim().is_empty()).then(|| options.selector.parse::<LabelSelector>());
    Ok(Scope {
        set,
        run,
        method: if options.thorough { Method::Thorough } else { Method::Receipts },
        namespace: of_objects,
        confined,
        creates_namespaces: options.create_namespace,
        selector: selector.transpose().map_err(|error| Error::bad_request(error.to_string()))?,
        mode: options.mode().into(),
        consents: Consents {
            adopt: options.adopt,
            force_conflicts: options.force_conflicts,
            recreate: options.recreate,
            mass_prune: options.allow_mass_prune,
            data_loss: options.allow_data_loss,
        },
        rules: options.ignore.into_iter().map(rule).collect::<Result<_>>()?,
        ..Scope::default()
    })
}

/// Adds what a request says of rollbacks to its scope.
pub fn rollback(scope: &mut Scope, restoration: Option<&v1::Restoration>, on_failure: bool) -> Result<()> {
    if scope.set.is_none() && (on_failure || restoration.is_some()) {
        let fault = Fault::new(Reason::InvalidRequest, "a rollback needs a set, which keeps the history");
        return Err(fault.with_hint("name one with --set").into());
    }
    scope.left_alone = restoration.map(|restoration| restoration.left_alone.iter().map(Id::from).collect());
    scope.rollback_on_failure = on_failure && scope.run == Run::Apply;
    Ok(())
}

/// What `provisions` say of `cluster`. A CRD's text is taken from them: a build needs only its APIs.
pub fn expected(provisions: &mut [Provision], cluster: &str) -> Expected {
    let mut expected = Expected::default();
    for provision in provisions {
        let id = provision.object.as_ref().map(Id::from).unwrap_or_default();
        let definition =
            id.is_crd().then(|| Definition::new(provision.apis.clone(), std::mem::take(&mut provision.text)));
        if provision.cluster == cluster {
            expected.definitions.extend(definition.map(|definition| (id.clone(), definition)));
            expected.new_namespaces.extend((provision.is_new && id.is_namespace()).then(|| id.name.clone()));
            expected.ids.insert(id);
        }
    }
    expected
}

fn rule(v1::IgnoreRule { kind, namespace, name, paths, managers }: v1::IgnoreRule) -> Result<IgnoreRule> {
    let paths = paths.iter().map(|path| path.parse()).collect::<Result<_, String>>().map_err(Error::bad_request)?;
    Ok(IgnoreRule { kind, namespace, name, paths, managers })
}

/// A removal that is to be judged again.
pub fn recheck(removal: v1::Removal) -> Result<Planned> {
    let route = match removal.route() {
        v1::Route::Unspecified => return Err(Error::bad_request("a recheck has no route")),
        v1::Route::Prune => Route::Prune,
        v1::Route::Recreate => Route::Recreate,
        v1::Route::Rerun => Route::Rerun,
        v1::Route::CleanUp => Route::CleanUp,
        v1::Route::Update => Route::Update,
    };
    let after = (route == Route::Update).then(|| serde_json::from_str(&removal.after)).transpose();
    let object = removal.object.unwrap_or_default();
    Ok(Planned {
        id: Id::from(&object),
        api_version: object.api_version,
        uid: removal.uid,
        route,
        after: after.map_err(|_| Error::bad_request("the recheck of an update has no object"))?.unwrap_or_default(),
        foreseen: Foreseen { items: removal.foreseen.into_iter().collect(), made_by_apply: removal.made_by_apply },
    })
}
