// Plans a directory, applies that very plan, and lists any Cluster API clusters: example ROOT PATH SET.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"capstan.dev/client"
	applyv1 "capstan.dev/client/gen/capstan/apply/v1"
	inspectv1 "capstan.dev/client/gen/capstan/inspect/v1"
	planv1 "capstan.dev/client/gen/capstan/plan/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: example ROOT PATH SET")
	}
	ctx, set := context.Background(), os.Args[3]
	connection := must(client.Connect(os.Getenv("CAPSTAN_ENDPOINT"), client.Options{
		Token:     os.Getenv("CAPSTAN_TOKEN"),
		TokenFile: os.Getenv("CAPSTAN_TOKEN_FILE"),
		CAFile:    os.Getenv("CAPSTAN_CA_FILE"),
	}))
	defer connection.Close()
	source := must(client.Directory(os.Args[1], os.Args[2]))

	var plan string
	toPlan := &planv1.PlanRequest{Source: source, Set: set, Save: true}
	for _, reply := range must(all(planv1.NewPlanServiceClient(connection).Plan(ctx, toPlan))) {
		plan += reply.SavedPlan
		if summary := reply.Summary; summary != nil {
			fmt.Printf("plan: %d to create, %d to update\n", summary.Create, summary.Update)
		}
	}

	toApply := &applyv1.ApplyRequest{Source: source, Set: set, Plan: &plan}
	for _, reply := range must(all(applyv1.NewApplyServiceClient(connection).Apply(ctx, toApply))) {
		for _, event := range reply.Events {
			if totals := event.GetTotals(); totals != nil {
				fmt.Printf("apply: %d changed\n", totals.Changed)
			}
		}
	}

	toList := &inspectv1.ListClustersRequest{AllNamespaces: true}
	listed, err := all(inspectv1.NewInspectServiceClient(connection).ListClusters(ctx, toList))
	// The cluster has no Cluster API, or the endpoint has no inspect service.
	if code := status.Code(err); code == codes.FailedPrecondition || code == codes.Unimplemented {
		fmt.Println("no clusters to list")
		return
	}
	for _, reply := range must(listed, err) {
		for _, cluster := range reply.Clusters {
			fmt.Printf("cluster %s: %s\n", cluster.Cluster, cluster.Verdict)
		}
	}
}

// all reads a stream to its end. A call runs only while its reply is read, and fails at the end of it.
func all[T any](stream grpc.ServerStreamingClient[T], err error) ([]*T, error) {
	var replies []*T
	for err == nil {
		var reply *T
		if reply, err = stream.Recv(); err == nil {
			replies = append(replies, reply)
		}
	}
	if errors.Is(err, io.EOF) {
		return replies, nil
	}
	return nil, err
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
