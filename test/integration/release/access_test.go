package release

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// grantAllBut gives the controller the chart's role, less the given verbs of each resource.
func (c *cluster) grantAllBut(t *testing.T, withheld map[string][]string) {
	t.Helper()
	roles := c.Client.RbacV1().ClusterRoles()
	assert.Must(t, haldane.Grant(t.Context(), c.Sandbox))
	role, err := roles.Get(t.Context(), sandbox.ControllerAccount, metav1.GetOptions{})
	assert.Must(t, err)
	for i, rule := range role.Rules {
		role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs,
			func(verb string) bool { return slices.Contains(withheld[rule.Resources[0]], verb) })
	}
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return len(rule.Verbs) == 0 })
	// Once this rule is honoured, so is the loss of the others.
	role.Rules = append(role.Rules, rbacv1.PolicyRule{
		APIGroups: []string{"marker.test"}, Resources: []string{"v" + role.ResourceVersion}, Verbs: []string{"get"},
	})
	_, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
	assert.Must(t, err)
	assert.Must(t, haldane.AwaitRoles(t.Context(), c.Sandbox))
}

func TestMissingRightsStopOnlyWhatNeedsThem(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{ControlPlaneOnly: true, Unprivileged: true})
	a := newAppOn(t, c)

	c.grantAllBut(t,
		map[string][]string{"canaries/status": {"update"}, "secrets": {"list", "delete"}, "httproutes": {"patch"}})
	_, err := haldane.Start(t.Context(), c.Sandbox, "-enable-leader-election")
	if err == nil {
		t.Fatal("the controller started")
	}
	assert.Contains(t, err.Error(),
		"haldane: the controller may not update canaries.flagger.app/status; list, delete secrets; "+
			"create leases.coordination.k8s.io in namespace kube-system; "+
			"update leases.coordination.k8s.io named flagger-leader-election in namespace kube-system: "+
			"grant its role those verbs. "+
			"Canaries that use these kinds also need it to patch httproutes.gateway.networking.k8s.io")

	c.grantAllBut(t, map[string][]string{"httproutes": {"create", "patch"}, "scaledobjects": {"delete"}, "daemonsets": {
		"list", "watch",
	}})
	assert.Contains(t, c.runController(t).Output(), "may not create, patch httproutes.gateway.networking.k8s.io; "+
		"delete scaledobjects.keda.sh; list, watch daemonsets.apps")
	routed, scaled, daemon := a.neighbour("routed"), a.neighbour("scaled"), a.neighbour("daemon")
	routed.useGateway()
	scaled.canary.Spec.AutoscalerRef = &v1beta1.AutoscalerReference{
		APIVersion: "keda.sh/v1alpha1", Kind: "ScaledObject", Name: "scaled",
	}
	daemon.canary.Spec.TargetRef.Kind = "DaemonSet"
	needs := map[*app]string{
		routed: "create, patch httproutes", scaled: "delete scaledobjects", daemon: "list, watch daemonsets",
	}
	names := func(verbs string) func(v1beta1.CanaryStatus) bool {
		return func(s v1beta1.CanaryStatus) bool {
			return slices.ContainsFunc(s.Problems,
				func(p v1beta1.Problem) bool { return strings.Contains(p.Message, "may not "+verbs) })
		}
	}
	for b, verbs := range needs {
		b.applyObject(b.deployment)
		b.applyObject(b.canary)
		b.awaitStatus("a problem that names "+verbs, names(verbs))
	}
	a.assertCloned()

	assert.Must(t, haldane.Grant(t.Context(), c.Sandbox))
	for b, verbs := range needs {
		b.awaitStatus("the problem to clear", func(s v1beta1.CanaryStatus) bool { return !names(verbs)(s) })
	}
	routed.assertCloned()
	assert.Must(t, c.Denials())

	// Workloads that cannot be listed are not taken to be gone.
	assert.Must(t, c.controller.Stop())
	daemon.patchObject(canaryKind, "daemon", `status: {target: DaemonSet/daemon, promotedRevision: "1"}`, "status")
	daemon.patchObject(canaryKind, "daemon", "metadata: {finalizers: [finalizer.flagger.app]}")
	daemon.deleteObject(canaryKind, "daemon")
	c.grantAllBut(t, map[string][]string{"daemonsets": {"list", "watch"}})
	c.runController(t)
	deleted := daemon.awaitStatus("the deletion", func(s v1beta1.CanaryStatus) bool {
		return s.Phase == v1beta1.PhaseTerminating || s.Phase == v1beta1.PhaseTerminated
	})
	assert.Contains(t, deleted.Message, "may not list", "revertOnDeletion")
}
