"""Plans a directory, applies that very plan, and lists any Cluster API clusters: example.py ROOT PATH SET."""

import os
import sys

import grpc

import capstan
from capstan.apply.v1.apply_pb2 import ApplyRequest
from capstan.apply.v1.apply_pb2_grpc import ApplyServiceStub
from capstan.inspect.v1.inspect_pb2 import ListClustersRequest
from capstan.inspect.v1.inspect_pb2_grpc import InspectServiceStub
from capstan.inspect.v1.status_pb2 import Verdict
from capstan.plan.v1.plan_pb2 import PlanRequest
from capstan.plan.v1.plan_pb2_grpc import PlanServiceStub

root, path, set_name = sys.argv[1:]

with capstan.connect(
    os.environ["CAPSTAN_ENDPOINT"],
    token=os.getenv("CAPSTAN_TOKEN"),
    token_file=os.getenv("CAPSTAN_TOKEN_FILE"),
    ca_file=os.getenv("CAPSTAN_CA_FILE"),
) as channel:
    source, plan = capstan.directory(root, path), ""

    for planned in PlanServiceStub(channel).Plan(PlanRequest(source=source, set=set_name, save=True)):
        plan += planned.saved_plan
        if planned.HasField("summary"):
            print(f"plan: {planned.summary.create} to create, {planned.summary.update} to update")

    # An apply runs only while its reply is read, and fails at the end of it.
    for applied in ApplyServiceStub(channel).Apply(ApplyRequest(source=source, set=set_name, plan=plan)):
        for event in applied.events:
            if event.HasField("totals"):
                print(f"apply: {event.totals.changed} changed")

    try:
        for listed in InspectServiceStub(channel).ListClusters(ListClustersRequest(all_namespaces=True)):
            for cluster in listed.clusters:
                print(f"cluster {cluster.cluster}: {Verdict.Name(cluster.verdict)}")
    except grpc.RpcError as error:
        # The cluster has no Cluster API, or the endpoint has no inspect service.
        if error.code() not in (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.UNIMPLEMENTED):
            raise
        print("no clusters to list")
