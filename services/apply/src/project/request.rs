//! The request about a project, checked.

use std::collections::HashSet;

use capstan_api::{
    Error, Fault, Location, Reason, Result,
    apply::v1::{ApplyRequest, Fleet, ProjectPlan, ProjectSet, RunProjectRequest, StatusRequest, run_project_request},
    fleet::Operation,
    plan::v1::{Options, PlanRequest},
};
use capstan_spec::order::{Order, no_such_set};

use crate::fleet::saved::{self, Plans};

const MOST_SETS: usize = 1000;
const MOST_PARALLEL: u32 = 64;
const LONGEST_NAME: usize = 200;

/// The sets, and what to do with which. A set is known by its position.
pub struct Project {
    pub sets: Vec<Set>,
    pub order: Order,
    /// Those that `only` lets through, in order.
    pub selected: Vec<usize>,
    pub parallel: usize,
    pub work: Work,
}

pub enum Work {
    Plan(ProjectPlan),
    /// With the approved plans, by the sets' names.
    Apply(Option<Plans>),
    Status,
}

pub struct Set {
    pub name: String,
    pub context: String,
    /// It has a source, a set and options, and no saved plan.
    pub apply: ApplyRequest,
    pub fleet: Option<Fleet>,
    pub suspend: bool,
    pub needs_approval: bool,
    origin: Option<Location>,
}

impl Project {
    pub fn check(RunProjectRequest { sets, file, only, parallel, work }: RunProjectRequest) -> Result<Self> {
        let invalid = |message: &str| Err(Error::bad_request(message));
        let sets = match file {
            Some(_) if !sets.is_empty() => return invalid("give either sets or file"),
            Some(file) => {
                let path = if file.path.is_empty() { capstan_spec::project::FILE } else { &file.path };
                let unread =
                    &mut |_: &str| Err(Error::bad_request("is not a part of the request; give its values inline"));
                let project = capstan_spec::project::Project::parse(path, &file.text)?;
                project.sets.iter().map(|set| set.to_message(set.source(unread)?)).collect::<Result<_>>()?
            }
            None if sets.is_empty() => return invalid("the project has no sets"),
            None => sets,
        };
        if sets.len() > MOST_SETS {
            return Err(Error::new(Reason::LimitExceeded, format!("a project has at most {MOST_SETS} sets")));
        } else if parallel > MOST_PARALLEL {
            return invalid(&format!("a project takes at most {MOST_PARALLEL} sets at once"));
        }

        let names: Vec<_> =
            sets.iter().map(|set| (&*set.name, set.depends_on.iter().map(|name| &**name).collect())).collect();
        let order = Order::of(&names);
        let mut seen = HashSet::new();
        let twice = sets.iter().position(|set| !seen.insert(&set.name));
        let sets = sets.into_iter().map(Set::check).collect::<Result<Vec<_>>>()?;
        if let Some(set) = twice {
            return Err(sets[set].fault("two sets have this name").into());
        }
        let order = order.map_err(|unmet| sets[unmet.set].fault(unmet.message))?;

        let known = || sets.iter().map(|set| &*set.name);
        if let Some(unknown) = only.iter().find(|name| !known().any(|known| known == *name)) {
            return Err(Error::new(Reason::NotFound, no_such_set(unknown, known())));
        }
        let is_selected = |&set: &usize| only.is_empty() || only.contains(&sets[set].name);
        let selected = order.sequence.iter().copied().filter(is_selected).collect();
        let work = match work {
            None => return invalid("give one of plan, apply and status"),
            Some(run_project_request::Work::Plan(plan)) => Work::Plan(plan),
            Some(run_project_request::Work::Status(_)) => Work::Status,
            Some(run_project_request::Work::Apply(apply)) => {
                let approval = apply.plan.map(|text| saved::PROJECT.parse(&text)).transpose()?;
                let is_gone = |name: &&String| only.is_empty() && !known().any(|known| known == *name);
                if let Some(gone) = approval.iter().flat_map(Plans::keys).find(is_gone) {
                    let message = format!("the saved plan is stale: the project no longer has the set {gone:?}");
                    return Err(Fault::new(Reason::StalePlan, message)
                        .with_hint("plan again, and approve that plan")
                        .into());
                }
                Work::Apply(approval)
            }
        };
        let parallel = if parallel == 0 { MOST_PARALLEL } else { parallel } as usize;
        Ok(Self { sets, order, selected, parallel, work })
    }

    /// The saved plan that a set is held to. If there is an approval that lacks it, that is an empty one, which is refused.
    pub fn approval(&self, set: usize) -> Option<String> {
        let Work::Apply(Some(plans)) = &self.work else { return None };
        Some(plans.get(&self.sets[set].name).cloned().unwrap_or_default())
    }
}

impl Set {
    fn check(
        ProjectSet { name, apply, context, fleet, suspend, needs_approval, origin, .. }: ProjectSet,
    ) -> Result<Self> {
        let mut set = Self { name, context, apply: apply.unwrap_or_default(), fleet, suspend, needs_approval, origin };
        set.apply.options.get_or_insert_default();
        let is_plain = |sign: char| sign.is_ascii_alphanumeric() || "-._/".contains(sign);
        let problem = match &set.apply {
            _ if set.name.is_empty() || set.name.len() > LONGEST_NAME || !set.name.chars().all(is_plain) => {
                "a set's name in a project is made of letters, digits, '-', '.', '_' and '/'"
            }
            ApplyRequest { source: None, .. } => "it has no source",
            ApplyRequest { plan: Some(_), .. } => "a saved plan is the whole project's, and not one set's",
            apply if apply.set.is_empty() => "its apply names no set",
            _ if set.fleet.is_some() && !set.options().cluster.is_empty() => "it has both a fleet and a cluster",
            _ => return Ok(set),
        };
        Err(set.fault(problem).into())
    }

    pub fn options(&self) -> &Options {
        self.apply.options.as_ref().expect("a checked set has options")
    }

    /// The plan of its apply.
    pub fn plan(&self) -> PlanRequest {
        let ApplyRequest { source, set, options, rollback_on_failure, .. } = self.apply.clone();
        PlanRequest { source, set, options, rollback_on_failure, ..PlanRequest::default() }
    }

    pub fn status(&self) -> Operation {
        let (set, health_checks) = (self.apply.set.clone(), self.apply.health_checks.clone());
        let namespace = self.options().namespace.clone();
        Operation::Status(StatusRequest { set, namespace, health_checks, ..StatusRequest::default() })
    }

    /// A fault in how the set is declared.
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        self.blame(Fault::new(Reason::InvalidRequest, message))
    }

    /// Says which set a fault is of, and gives it the set's place if it names nothing better.
    pub fn blame(&self, fault: Fault) -> Fault {
        let (first, rest) = fault.message.split_at(fault.message.find('\n').unwrap_or(fault.message.len()));
        let mut fault = Fault { message: format!("{first} (in the set {}){rest}", self.name), ..fault };
        match &fault.location {
            None if fault.object.is_none() => fault.location.clone_from(&self.origin),
            Some(location) if location.line == 0 => fault.chain.splice(..0, self.origin.clone()).for_each(drop),
            _ => {}
        }
        fault
    }
}

#[cfg(test)]
mod tests {
    use capstan_api::apply::v1::{ProjectApply, ProjectFile};

    use super::*;

    const FILE: &str =
        "version: 1\nsets:\n  web: {source: {path: web}, dependsOn: [{name: db}]}\n  db: {source: {path: db}}\n";

    fn check(only: &[&str], plan: Option<&str>) -> Result<Project> {
        Project::check(RunProjectRequest {
            file: Some(ProjectFile { text: FILE.into(), ..ProjectFile::default() }),
            only: only.iter().map(|name| name.to_string()).collect(),
            work: Some(run_project_request::Work::Apply(ProjectApply { plan: plan.map(Into::into) })),
            ..RunProjectRequest::default()
        })
    }

    #[test]
    fn only_takes_what_it_names_in_order() {
        assert_eq!(check(&["web", "db"], None).unwrap().selected, [1, 0]);
        assert_eq!(check(&["web"], None).unwrap().selected, [0]);
        assert!(check(&["wbe"], None).err().unwrap().to_string().contains("did you mean \"web\""));
    }

    #[test]
    fn an_approval_holds_each_set_to_its_part_and_is_never_taken_for_none() {
        let saved = |names: &[&str]| {
            saved::PROJECT.to_text(&names.iter().map(|name| (name.to_string(), "{}".into())).collect()).unwrap()
        };
        let project = check(&[], Some(&saved(&["db"]))).unwrap();
        assert_eq!([project.approval(0).unwrap(), project.approval(1).unwrap()], ["", "{}"]);
        assert_eq!(check(&[], Some(&saved(&["db", "gone"]))).err().unwrap().reason(), Reason::StalePlan);
        let rollout = saved::ROLLOUT.to_text(&[("db".into(), "{}".into())].into()).unwrap();
        let later = saved(&["db"]).replace("\"format\": 1", "\"format\": 2");
        for plan in ["", "{}", &saved(&[]), &rollout, &later] {
            assert!(check(&[], Some(plan)).is_err(), "{plan}");
        }
    }
}
