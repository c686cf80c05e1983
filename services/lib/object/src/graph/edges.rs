//! Where the edges come from.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use petgraph::graph::NodeIndex;
use serde_json::{Value, json};

use super::{
    parts::{Entry, Links, Role, Subject, Why},
    webhook::{Admission, intercepts, is_webhook_configuration},
};
use crate::{
    Directives, Id, Phase, meta,
    references::{is_built_in, is_cluster_api, kind_of, pod_template, references, supplied, text},
};

const WRITES: &[&str] = &["CREATE", "UPDATE"];

/// A hook phase, a wave within it, a hook weight within that, and a turn. Stages run one after the other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Stage {
    phase: Phase,
    /// `None`, which comes first, for the deletes that make room.
    wave: Option<i64>,
    weight: i64,
    /// The place of a serial hook among those, counted from 1.
    turn: usize,
}

impl Stage {
    fn of(entry: &Entry<'_>, directives: &Directives) -> Self {
        let phase = if let Role::Hook(phase) = entry.role { phase } else { Phase::During };
        let wave = (entry.role != Role::Obstacle).then_some(directives.wave);
        Self { phase, wave, weight: directives.hook.as_ref().map_or(0, |hook| hook.weight), turn: 0 }
    }

    fn name(self) -> String {
        let Some(wave) = self.wave else { return "the deletes that make room".into() };
        let hooks = match self.phase {
            Phase::During => "",
            Phase::Before | Phase::BeforeDestroy => " of the hooks before",
            Phase::After | Phase::AfterDestroy => " of the hooks after",
            Phase::OnFailure => " of the hooks on failure",
        };
        let weight = if self.weight == 0 { String::new() } else { format!(", weight {}", self.weight) };
        let turn = if self.turn == 0 { String::new() } else { format!(", turn {}", self.turn) };
        format!("wave {wave}{weight}{turn}{hooks}")
    }
}

pub(super) struct Builder<'a> {
    entries: &'a [Entry<'a>],
    ids: Vec<Id>,
    directives: Vec<Directives>,
    /// The earliest entry with each identity.
    positions: HashMap<Id, usize>,
    /// The CRD of each group and kind.
    definitions: HashMap<(&'a str, &'a str), usize>,
    /// The stage of each node.
    stages: Vec<Stage>,
    links: Links,
}

impl<'a> Builder<'a> {
    pub fn new(entries: &'a [Entry<'a>]) -> Self {
        let ids: Vec<Id> = entries.iter().map(|entry| Id::of(entry.body)).collect();
        let directives: Vec<_> = entries.iter().map(|entry| Directives::of(entry.body)).collect();
        let definitions = entries.iter().enumerate().filter(|(node, _)| ids[*node].is_crd());
        let defined = |spec: &'a Value| (text(&spec["group"]), text(&spec["names"]["kind"]));
        let mut builder = Self {
            entries,
            positions: ids.iter().cloned().enumerate().map(|(node, id)| (id, node)).rev().collect(),
            definitions: definitions.map(|(node, entry)| (defined(&entry.body["spec"]), node)).collect(),
            stages: entries.iter().zip(&directives).map(|(entry, directives)| Stage::of(entry, directives)).collect(),
            links: Links::with_capacity(entries.len(), entries.len() * 2),
            ids,
            directives,
        };
        builder.order_hooks();
        // Nothing can be written before its Namespace or CRD, so those move up to the first stage that needs them.
        for node in 0..entries.len() {
            builder.links.add_node(Subject::Entry(builder.ids[node].clone()));
            for needed in [builder.namespace(node), builder.definition(node)].into_iter().flatten() {
                builder.stages[needed] = builder.stages[needed].min(builder.stages[node]);
            }
        }
        builder
    }

    /// Gives serial hooks their turns, and moves what a hook names and the cluster lacks up to that hook's stage.
    fn order_hooks(&mut self) {
        let hooks = self.entries.iter().positions(|entry| matches!(entry.role, Role::Hook(_))).collect_vec();
        if hooks.is_empty() {
            return;
        }
        let (ids, stages) = (&self.ids, &mut self.stages);
        let name = |node: usize| (&ids[node].name, meta::text(self.entries[node].body, "generateName"));
        // Under one name, what runs comes after what it may use.
        let place = |node: usize| (name(node), ids[node].is_batch().then_some(node));
        let serial = hooks.iter().filter(|&&node| self.directives[node].hook.as_ref().is_some_and(|hook| hook.serial));
        for together in serial.copied().into_group_map_by(|&node| stages[node]).into_values() {
            let places = together.iter().map(|&node| place(node)).sorted().dedup().collect_vec();
            together.into_iter().for_each(|node| stages[node].turn = places.partition_point(|it| *it <= place(node)));
        }
        for (node, id) in ids.iter().enumerate() {
            self.positions
                .get_mut(id)
                .filter(|first| stages[node] < stages[**first])
                .into_iter()
                .for_each(|first| *first = node);
        }

        let suppliers = self.suppliers();
        let mut pending = hooks;
        while let Some(node) = pending.pop() {
            let (stage, named) = (self.stages[node], references(self.entries[node].body));
            let supplying = named.iter().filter_map(|id| suppliers.get(id)).flatten().copied();
            for needed in named.iter().filter_map(|id| self.find(id)).chain(supplying).collect_vec() {
                // What runs by itself keeps its place, and so does what waits for another object.
                let is_passive =
                    pod_template(self.entries[needed].body).is_none() && self.directives[needed].depends_on.is_empty();
                let may_move = self.entries[needed].role == Role::Member || self.stages[needed].phase == stage.phase;
                if self.entries[needed].is_new && is_passive && may_move && stage < self.stages[needed] {
                    self.stages[needed] = stage;
                    pending.push(needed);
                }
            }
        }
    }

    /// The entries that supply each ServiceAccount, Secret or Namespace with rights, content or limits.
    fn suppliers(&self) -> HashMap<Id, Vec<usize>> {
        let bodies = self.entries.iter().map(|entry| entry.body).enumerate();
        bodies.flat_map(|(node, body)| supplied(body).into_iter().map(move |id| (id, node))).into_group_map()
    }

    pub fn links(&self) -> &Links {
        &self.links
    }

    pub fn finish(self) -> Links {
        self.links
    }

    /// Waves, phases and `depends-on`.
    pub fn add_explicit(&mut self) {
        for ((_, earlier), (stage, later)) in self.by_stage().iter().tuple_windows() {
            let border = self.add_node(Subject::Border(stage.name()), *stage);
            earlier.iter().for_each(|&node| self.link(border, node, Why::Wave, true));
            later.iter().for_each(|&node| self.link(node, border, Why::Wave, false));
        }
        let mut outside = HashMap::new();
        for node in 0..self.entries.len() {
            for id in std::mem::take(&mut self.directives[node].depends_on) {
                let target = self.positions.get(&id).copied().unwrap_or_else(|| {
                    *outside.entry(id.clone()).or_insert_with(|| self.add_node(Subject::Outside(id), self.stages[node]))
                });
                self.link(node, target, Why::DependsOn, true);
            }
        }
    }

    /// Namespaces, CRDs, references, and what supplies a workload's Pods.
    pub fn add_inferred(&mut self) {
        let suppliers = self.suppliers();
        for (node, entry) in self.entries.iter().enumerate() {
            self.infer(node, self.namespace(node), Why::Namespace, false);
            self.infer(node, self.definition(node), Why::Definition, true);
            let named = references(entry.body);
            for id in &named {
                self.infer(node, self.find(id), Why::Reference, false);
            }
            if pod_template(entry.body).is_some() {
                let used = named.into_iter().chain([namespace_id(&self.ids[node])]);
                self.infer(node, used.filter_map(|id| suppliers.get(&id)).flatten().copied(), Why::Supply, false);
            }
        }
    }

    /// A webhook comes after its backend, and what it intercepts waits until both are up.
    pub fn add_webhooks_before_writes(&mut self) {
        for webhook in self.webhooks() {
            let backends = self.backends(webhook);
            for &backend in &backends {
                // Once registered, such a webhook would refuse the Pods that are to serve it.
                let blocks_itself = self.intercepts_pods(webhook, backend);
                self.infer(webhook, [backend], Why::Backend, blocks_itself);
            }
            // Pods that start before a mutating webhook is up miss what it injects.
            let mutates = self.ids[webhook].kind.starts_with("Mutating");
            let seen = |&node: &usize| {
                !backends.contains(&node)
                    && (self.intercepts(webhook, node, WRITES) || mutates && self.intercepts_pods(webhook, node))
            };
            let intercepted: Vec<usize> = (0..self.entries.len()).filter(seen).collect();
            if intercepted.is_empty() {
                continue;
            }
            let stage = backends.iter().map(|&node| self.stages[node]).fold(self.stages[webhook], Stage::max);
            let up = self.add_node(Subject::Border(format!("webhook {} is up", self.ids[webhook].name)), stage);
            self.link(up, webhook, Why::Part, false);
            backends.iter().for_each(|&backend| self.link(up, backend, Why::Part, true));
            intercepted.into_iter().for_each(|node| self.infer(node, [up], Why::Webhook, false));
        }
    }

    /// Once reversed: a webhook goes before its backend and before what it intercepts, so a dead one blocks nothing.
    pub fn add_webhooks_before_deletes(&mut self) {
        for webhook in self.webhooks() {
            self.infer(webhook, self.backends(webhook), Why::Backend, false);
            let seen = |&node: &usize| self.intercepts(webhook, node, &["UPDATE", "DELETE"]);
            self.infer(webhook, (0..self.entries.len()).filter(seen).collect_vec(), Why::Webhook, false);
        }
    }

    /// Once reversed: custom resources and CRDs go while any operator, with its rights and Secrets, is still there.
    pub fn add_operators(&mut self) {
        for (stage, mut nodes) in self.by_stage() {
            nodes.retain(|&node| !is_webhook_configuration(self.entries[node].body));
            let (custom, built_in): (Vec<usize>, Vec<usize>) =
                nodes.into_iter().partition(|&node| self.ids[node].is_crd() || !is_built_in(&self.ids[node].group));
            if !custom.is_empty() && !built_in.is_empty() {
                let border = self.add_node(Subject::Border("custom resources are gone".into()), stage);
                custom.into_iter().for_each(|node| self.link(node, border, Why::Part, false));
                self.infer(border, built_in, Why::Operator, false);
            }
        }
    }

    /// Once reversed: the Clusters go first. Cluster API's own objects wait for that whatever their wave.
    pub fn add_clusters(&mut self) {
        let (clusters, rest): (Vec<usize>, Vec<usize>) =
            (0..self.entries.len()).partition(|&node| self.ids[node].is("cluster.x-k8s.io", "Cluster"));
        let Some(stage) = clusters.iter().map(|&node| self.stages[node]).min() else { return };
        let border = self.add_node(Subject::Border("the Clusters are gone".into()), stage);
        clusters.into_iter().for_each(|node| self.link(node, border, Why::Teardown, false));
        for node in rest {
            let id = &self.ids[node];
            if is_cluster_api(if id.is_crd() { text(&self.entries[node].body["spec"]["group"]) } else { &id.group }) {
                self.stages[node] = self.stages[node].min(stage);
                self.link(border, node, Why::Teardown, false);
            } else {
                self.infer(border, [node], Why::Provider, false);
            }
        }
    }

    fn by_stage(&self) -> BTreeMap<Stage, Vec<usize>> {
        (0..self.entries.len()).map(|node| (self.stages[node], node)).into_group_map().into_iter().collect()
    }

    fn add_node(&mut self, subject: Subject, stage: Stage) -> usize {
        self.stages.push(stage);
        self.links.add_node(subject).index()
    }

    fn link(&mut self, from: usize, to: usize, why: Why, healthy: bool) {
        self.links.add_edge(NodeIndex::new(from), NodeIndex::new(to), (why, healthy));
    }

    /// Adds the edges that do not go against the order of the stages.
    fn infer(&mut self, from: usize, targets: impl IntoIterator<Item = usize>, why: Why, healthy: bool) {
        for to in targets {
            if to != from && self.stages[to] <= self.stages[from] {
                self.link(from, to, why, healthy);
            }
        }
    }

    /// The entry that a reference names. An owner may turn out to be cluster-scoped.
    fn find(&self, id: &Id) -> Option<usize> {
        self.positions.get(id).or_else(|| self.positions.get(&Id { namespace: String::new(), ..id.clone() })).copied()
    }

    fn namespace(&self, node: usize) -> Option<usize> {
        self.positions.get(&namespace_id(&self.ids[node])).copied()
    }

    fn definition(&self, node: usize) -> Option<usize> {
        self.definitions.get(&kind_of(self.entries[node].body)).copied()
    }

    fn webhooks(&self) -> Vec<usize> {
        self.entries.iter().positions(|entry| is_webhook_configuration(entry.body)).collect()
    }

    /// The workloads behind the Services that a webhook configuration names.
    fn backends(&self, webhook: usize) -> Vec<usize> {
        let services = references(self.entries[webhook].body).iter().filter_map(|id| self.find(id)).collect_vec();
        let serves = |node: usize, service: usize| {
            let body = self.entries[node].body;
            let selector =
                self.entries[service].body["spec"]["selector"].as_object().filter(|labels| !labels.is_empty());
            self.ids[node].namespace == self.ids[service].namespace
                && kind_of(body).0 != "batch"
                && pod_template(body).zip(selector).is_some_and(|(template, selector)| {
                    selector.iter().all(|(key, value)| template["metadata"]["labels"][key] == *value)
                })
        };
        (0..self.entries.len()).filter(|&node| services.iter().any(|&service| serves(node, service))).collect()
    }

    fn intercepts(&self, webhook: usize, node: usize, operations: &[&str]) -> bool {
        let plural = match self.definition(node) {
            Some(definition) => text(&self.entries[definition].body["spec"]["names"]["plural"]).to_owned(),
            None => usual_plural(&self.ids[node].kind),
        };
        let object = self.entries[node].body;
        let namespace = self.namespace(node).map(|namespace| self.entries[namespace].body);
        intercepts(self.entries[webhook].body, Admission { object, plural: &plural, operations, namespace })
    }

    fn intercepts_pods(&self, webhook: usize, workload: usize) -> bool {
        pod_template(self.entries[workload].body).is_some_and(|template| {
            let metadata = json!({"namespace": self.ids[workload].namespace, "labels": template["metadata"]["labels"]});
            let object = &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
            let namespace = self.namespace(workload).map(|namespace| self.entries[namespace].body);
            let request = Admission { object, plural: "pods", operations: &["CREATE"], namespace };
            intercepts(self.entries[webhook].body, request)
        })
    }
}

fn namespace_id(of: &Id) -> Id {
    Id::new("", "Namespace", "", &of.namespace)
}

fn usual_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if kind == "endpoints" => kind,
        _ if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") => format!("{kind}es"),
        _ => format!("{kind}s"),
    }
}
