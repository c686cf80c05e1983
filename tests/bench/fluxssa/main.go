// Command fluxssa applies rendered manifests with Flux's ssa library, as a peer for the apply benchmark.
//
//	fluxssa -concurrency N FILE          as kustomize-controller applies, with no rate limit
//	fluxssa -concurrency N -floor FILE   the writes alone: no read, no dry run, no order but Namespaces first
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const owner = "fluxssa"

func main() {
	concurrency := flag.Int("concurrency", 4, "requests at once")
	floor := flag.Bool("floor", false, "only write")
	flag.Parse()
	if err := run(context.Background(), flag.Arg(0), *concurrency, *floor); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string, concurrency int, floor bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	objects, err := utils.ReadObjects(file)
	if err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS = -1
	kube, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	if floor {
		return write(ctx, kube, objects, concurrency)
	}
	if err := normalize.UnstructuredList(objects); err != nil {
		return err
	}
	poller := polling.NewStatusPoller(kube, kube.RESTMapper(), polling.Options{})
	manager := ssa.NewResourceManager(kube, poller, ssa.Owner{Field: owner, Group: owner})
	manager.SetConcurrency(concurrency)
	_, err = manager.ApplyAllStaged(ctx, objects, ssa.DefaultApplyOptions())
	return err
}

func write(ctx context.Context, kube client.Client, objects []*unstructured.Unstructured, concurrency int) error {
	for _, namespaces := range []bool{true, false} {
		var group errgroup.Group
		group.SetLimit(concurrency)
		for _, object := range objects {
			if (object.GetKind() == "Namespace") == namespaces {
				group.Go(func() error {
					return kube.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(owner))
				})
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}
