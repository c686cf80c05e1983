// Plans a directory, applies that very plan, and lists any Cluster API clusters: node main.ts ROOT PATH SET.

import { connect, directory } from "@capstan/client";
import { ApplyService } from "@capstan/client/apply/v1/apply_pb";
import { InspectService } from "@capstan/client/inspect/v1/inspect_pb";
import { VerdictSchema } from "@capstan/client/inspect/v1/status_pb";
import { PlanService } from "@capstan/client/plan/v1/plan_pb";
import { Code, ConnectError, createClient } from "@connectrpc/connect";

const [root, path, set] = process.argv.slice(2);
const transport = connect(process.env.CAPSTAN_ENDPOINT ?? "", {
  token: process.env.CAPSTAN_TOKEN,
  tokenFile: process.env.CAPSTAN_TOKEN_FILE,
  caFile: process.env.CAPSTAN_CA_FILE,
});
const source = await directory(root, path);

let plan = "";
for await (const { savedPlan, summary } of createClient(PlanService, transport).plan({ source, set, save: true })) {
  plan += savedPlan;
  if (summary) {
    console.log(`plan: ${summary.create} to create, ${summary.update} to update`);
  }
}

// An apply runs only while its reply is read, and fails at the end of it.
for await (const { events } of createClient(ApplyService, transport).apply({ source, set, plan })) {
  for (const { kind } of events) {
    if (kind.case === "totals") {
      console.log(`apply: ${kind.value.changed} changed`);
    }
  }
}

try {
  for await (const { clusters } of createClient(InspectService, transport).listClusters({ allNamespaces: true })) {
    for (const { cluster, verdict } of clusters) {
      console.log(`cluster ${cluster}: ${VerdictSchema.value[verdict].name}`);
    }
  }
} catch (error) {
  // The cluster has no Cluster API, or the endpoint has no inspect service.
  if (![Code.FailedPrecondition, Code.Unimplemented].includes(ConnectError.from(error).code)) {
    throw error;
  }
  console.log("no clusters to list");
}
