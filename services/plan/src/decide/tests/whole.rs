use itertools::Itertools;
use serde_json::json;

use super::world::{Build, World, id, object};
use crate::decide::{
    decision::Problem,
    departure,
    whole::{mass_prune, prerequisites},
};

#[test]
fn a_mass_prune_is_counted_among_the_selected_members() {
    // Of 40 members, the first 20 are in the tier web.
    for (left, selector, expected) in [
        (1..40, None, None),
        (20..40, None, None),
        (21..40, None, Some((21, 40))),
        (0..0, None, Some((40, 40))),
        (0..0, Some("tier=web"), Some((20, 20))),
        (0..9, Some("tier=web"), Some((11, 20))),
        (0..10, Some("tier=web"), None),
    ] {
        let tier = |number| json!({"metadata": {"labels": {"tier": if number < 20 { "web" } else { "db" }}}});
        let member = |number: usize| object(&format!("ConfigMap/c{number}")).with(tier(number));
        let world = World {
            source: left.map(member).collect(),
            members: (0..40).map(member).collect(),
            selector,
            ..World::default()
        };
        let snapshot = world.snapshot();
        let decide = |id| world.ask(&snapshot, |snapshot| departure::decide(snapshot, id));
        let departures = snapshot.departed().filter_map(|(id, _)| Some(decide(id)?.0)).collect_vec();
        assert_eq!(
            mass_prune(&snapshot, &departures),
            expected.map(|(deletes, members)| Problem::MassPrune { deletes, members })
        );
    }
}

#[test]
fn a_dependency_and_the_sets_namespace_must_be_in_the_source_or_the_cluster() {
    let dependent = || object("ConfigMap/x").marked("config.kubernetes.io/depends-on", "/namespaces/a/Secret/s");
    let needed = || vec![object("Secret/s"), object("Namespace/home")];
    for (source, others, expected) in [
        (needed(), vec![], vec![]),
        (vec![], needed(), vec![]),
        (
            vec![],
            vec![],
            vec![(Some(0), Problem::NoDependency(id("Secret/s"))), (None, Problem::NoHome("home".into()))],
        ),
    ] {
        let world = World { source: [vec![dependent()], source].concat(), others, ..World::default() };
        assert_eq!(world.ask(&world.snapshot(), prerequisites), expected);
    }
}
