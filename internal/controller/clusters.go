package controller

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/config"
	"github.com/haldane-cd/haldane/internal/config/rbac"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
)

// cluster is the client and the watches of one API server.
type cluster struct {
	client dynamic.Interface
	watch  kube.Watcher
}

func connect(ctx context.Context, config *rest.Config, namespace string) (cluster, error) {
	client, err := client.New(config)
	if err != nil {
		return cluster{}, fmt.Errorf("making an API client: %w", err)
	}
	rights, err := rbac.NewChecker(config, rbac.Scope{Namespace: namespace})
	if err != nil {
		return cluster{}, err
	}
	return cluster{client: client, watch: rights.WatchWhenAllowed(ctx, kube.Informers(ctx, client))}, nil
}

// clusters sends each resource to the API server that holds it. A resource is only ever in one, so
// the caches and the applier need not know that there are two.
type clusters struct{ home, mesh cluster }

func connectAll(ctx context.Context, home *rest.Config, opts config.Options) (c clusters, err error) {
	c.home, err = connect(ctx, home, opts.Namespace)
	if c.mesh = c.home; err == nil && opts.Mesh != nil {
		c.mesh, err = connect(ctx, opts.Mesh, opts.Namespace)
	}
	return c, err
}

func (c clusters) forGroup(group string) cluster {
	if registry.OfMesh(group) {
		return c.mesh
	}
	return c.home
}

// Resource makes clusters a dynamic.Interface.
func (c clusters) Resource(r schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return c.forGroup(r.Group).client.Resource(r)
}

func (c clusters) watch(s kube.Subscription) kube.Feed { return c.forGroup(s.Group).watch(s) }
