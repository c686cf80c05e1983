//! GitOps, progressive delivery, pipelines and package managers.

use serde_json::Value;

use super::row::{Need::*, Row};
use crate::{
    health::{
        general::{self, NO_STATUS},
        status::{condition, describe, explain, failure, number, select},
        verdict::Verdict,
    },
    meta::{annotation, items},
    references::text,
};

const FLUX: &str = "*.toolkit.fluxcd.io";
const PROMOTER: &str = "promoter.argoproj.io";

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row(FLUX, "HelmRepository", &[Exempt("spec.type", "oci"), Usual]),
    // These have had no status since v1beta3.
    Row(FLUX, "Alert Provider", &[NoFault]),
    Row(FLUX, "*", &[True("Ready")]),
    // A failed analysis starts again when the target changes, which the Canary's own generation does not show.
    Row("flagger.app", "Canary", &[Is("status.phase", "Initialized|Succeeded")]),
    Row("flagger.app", "AlertProvider MetricTemplate", &[]),

    Row("argoproj.io", "Rollout", &[Rule(rollout)]),
    Row("argoproj.io", "AnalysisRun Experiment",
        &[Is("status.phase", "Successful"), FailsAt("status.phase", "Failed|Error|Inconclusive")]),
    Row("argoproj.io", "Workflow", &[Is("status.phase", "Succeeded"), FailsAt("status.phase", "Failed|Error")]),
    Row("argoproj.io", "CronWorkflow", &[FailsOn("SpecError"), NotTrue("SubmissionError")]),
    Row("argoproj.io", "Application", &[Rule(application)]),
    Row("argoproj.io", "ApplicationSet", &[True("ResourcesUpToDate"), NoFault]),
    Row("argoproj.io", "EventBus EventSource Sensor", &[True("Deployed"), NoFault]),
    Row("argoproj.io",
        "AnalysisTemplate AppProject ClusterAnalysisTemplate ClusterWorkflowTemplate WorkflowTemplate", &[]),
    Row(PROMOTER, "ChangeTransferPolicy PromotionStrategy", &[True("Ready"), Rule(promoted)]),
    Row(PROMOTER, "GitCommitStatus TimedCommitStatus WebRequestCommitStatus",
        &[True("Ready"), Is("status.environments.*.phase", "success")]),
    // The phase of a CommitStatus, and the state of a PullRequest, are what it publishes and not how it is doing.
    Row(PROMOTER, "ArgoCDCommitStatus ClusterScmProvider CommitStatus GitRepository PullRequest ScmProvider",
        &[True("Ready")]),
    Row("rollouts.kruise.io", "Rollout", &[Is("status.phase", "Healthy"), NoFault]),

    Row("tekton.dev", "CustomRun PipelineRun TaskRun", &[True("Succeeded"), Rule(ended_badly)]),
    Row("tekton.dev", "Pipeline StepAction Task", &[]),
    Row("lifecycle.keptn.sh", "KeptnAppVersion KeptnTask KeptnWorkloadInstance KeptnWorkloadVersion",
        &[Is("status.status", "Succeeded|Warning")]),
    Row("lifecycle.keptn.sh", "KeptnEvaluation", &[Is("status.overallStatus", "Succeeded")]),
    Row("metrics.keptn.sh", "Analysis", &[Is("status.state", "Completed"), Rule(passed)]),
    Row("metrics.keptn.sh", "KeptnMetric", &[Is("status.errMsg", ""), Has("status.value")]),
    Row("tower.ansible.com", "AnsibleJob", &[
        Is("status.ansibleJobResult.status", "successful"),
        FailsAt("status.ansibleJobResult.status", "failed|error|canceled"),
    ]),
    Row("pulumi.com", "Stack", &[True("Ready")]),

    Row("operators.coreos.com", "Subscription", &[
        NotTrue("ResolutionFailed"), NotTrue("InstallPlanFailed"), NotTrue("CatalogSourcesUnhealthy"), Rule(subscribed),
    ]),
    Row("operators.coreos.com", "ClusterServiceVersion", &[Is("status.phase", "Succeeded")]),
    Row("operators.coreos.com", "InstallPlan", &[Is("status.phase", "Complete"), FailsAt("status.phase", "Failed")]),
    Row("operators.coreos.com", "CatalogSource", &[Is("status.connectionState.lastObservedState", "READY|")]),
    Row("operators.coreos.com", "OperatorGroup", &[NoFault]),
    Row("kappctrl.k14s.io packaging.carvel.dev", "App PackageInstall PackageRepository",
        &[NotTrue("ReconcileFailed"), True("ReconcileSucceeded")]),
];

fn rollout(rollout: &Value) -> Option<Verdict> {
    let (spec, status) = (&rollout["spec"], &rollout["status"]);
    let workload = annotation(rollout, "rollout.argoproj.io/workload-generation").and_then(|it| it.parse().ok());
    if number(&status["workloadObservedGeneration"]).zip(workload).is_some_and(|(seen, workload)| seen < workload) {
        return Some(Verdict::in_progress("its controller has not seen the latest change of its workload"));
    }
    let phase = text(&status["phase"]);
    let message = explain(format!("it is {phase}"), status);
    match phase {
        "Healthy" => None,
        // A spec is also invalid while a Service that it names is missing, and a workload changes apart from it.
        "Degraded" if status["abort"] == true && spec["workloadRef"].is_null() => {
            Some(failure(rollout, status, message))
        }
        "" if general::is_blank(status) => Some(Verdict::in_progress(NO_STATUS)),
        "" => rollout_without_phase(rollout),
        _ => Some(Verdict::in_progress(message)),
    }
}

/// Before 1.0, a Rollout has only the counts and conditions of a Deployment.
fn rollout_without_phase(rollout: &Value) -> Option<Verdict> {
    let count = |field: &str| number(&rollout["status"][field]).unwrap_or(0);
    let wanted = number(&rollout["spec"]["replicas"]).unwrap_or(1);
    let is_done = ["replicas", "updatedReplicas", "availableReplicas"].into_iter().all(|field| count(field) == wanted);
    let fault = condition(rollout, "InvalidSpec", "True").or(condition(rollout, "Progressing", "False"));
    let fault =
        fault.map(describe).or_else(|| (!is_done).then(|| "not all of its Pods are updated and available".into()));
    fault.map(Verdict::in_progress)
}

/// An Application that is synced by hand is as its manifest asks while it waits for that.
fn application(application: &Value) -> Option<Verdict> {
    let (status, automated) = (&application["status"], &application["spec"]["syncPolicy"]["automated"]);
    let is_error = |condition: &&Value| text(&condition["type"]).ends_with("Error");
    if let Some(error) = items(&status["conditions"]).iter().find(is_error) {
        return Some(Verdict::in_progress(explain(text(&error["type"]).into(), error)));
    }
    let is_automated = automated.is_object() && automated["enabled"] != false;
    match (text(&status["health"]["status"]), text(&status["sync"]["status"])) {
        ("", _) => Some(Verdict::in_progress(NO_STATUS)),
        ("Healthy", "Synced") => None,
        ("Healthy" | "Missing" | "Suspended", "OutOfSync") if !is_automated => Some(Verdict::unchecked()),
        ("Suspended", "Synced") => Some(Verdict::unchecked()),
        (health, sync) => Some(Verdict::in_progress(format!("it is {health} and {sync}"))),
    }
}

/// Each environment runs the commit that is proposed for it.
fn promoted(object: &Value) -> Option<Verdict> {
    let branches =
        select(object, if object["kind"] == "PromotionStrategy" { "status.environments.*" } else { "status" });
    let is_promoted = |branch: &&Value| {
        let [active, proposed] = ["active", "proposed"].map(|side| text(&branch[side]["dry"]["sha"]));
        !active.is_empty() && active == proposed
    };
    (branches.is_empty() || !branches.iter().all(is_promoted)).then(|| Verdict::in_progress("a promotion is pending"))
}

/// While a run lasts, its condition is unknown.
fn ended_badly(run: &Value) -> Option<Verdict> {
    condition(run, "Succeeded", "False").map(describe).map(Verdict::failed)
}

fn passed(analysis: &Value) -> Option<Verdict> {
    let status = &analysis["status"];
    let has_failed = status["state"] == "Completed" && status["pass"] != true && status["warning"] != true;
    has_failed.then(|| Verdict::failed("the analysis has not passed"))
}

/// To hold upgrades for approval is the way to pin an operator's version.
fn subscribed(subscription: &Value) -> Option<Verdict> {
    let status = &subscription["status"];
    let is_held =
        condition(subscription, "InstallPlanPending", "True").is_some_and(|it| it["reason"] == "RequiresApproval");
    match text(&status["state"]) {
        _ if text(&status["installedCSV"]).is_empty() && is_held => {
            Some(Verdict::in_progress("its InstallPlan awaits approval"))
        }
        "AtLatestKnown" => None,
        "UpgradePending" if is_held => None,
        "" => Some(Verdict::in_progress("no version is installed yet")),
        state => Some(Verdict::in_progress(format!("status.state is {state}"))),
    }
}
