package doctor

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checkGroups repeats what the controller reports of each CanaryGroup. Their CRD is optional.
func (c *clusterChecker) checkGroups(ctx context.Context) {
	const subject = "groups"
	list, err := c.Dynamic.Resource(snapshot.Groups.GroupVersionResource).Namespace(c.Namespace).
		List(ctx, metav1.ListOptions{})
	if err != nil {
		if !apierrors.IsNotFound(err) {
			c.record(subject, Skip, "cannot list CanaryGroups: %v", err)
		}
		return
	}
	for i := range list.Items {
		g := snapshot.Groups.Trim(&list.Items[i])
		name := "CanaryGroup " + g.Namespace + "/" + g.Name
		switch {
		case g.Err != nil:
			c.record(subject, Skip, "%s cannot be read: %v", name, g.Err)
			continue
		case g.View.Status.ObservedGeneration < g.Generation:
			c.record(subject, Warn, "Haldane has not taken up the latest spec of %s: check that a controller serves "+
				"its namespace, and may read groups", name)
		case len(g.View.Status.Problems) == 0:
			c.record(subject, Pass, "%s is %s, with no problem", name, g.View.Status.Phase)
		}
		for _, p := range g.View.Status.Problems {
			verdict := Fail
			if p.Effect == v1beta1.EffectNone {
				verdict = Warn
			}
			c.record(subject, verdict, "%s: %s", name, p.Message)
		}
	}
}
