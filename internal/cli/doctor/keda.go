package doctor

import (
	"context"
	"fmt"
	"path"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
)

var (
	oldestKEDA = version.MajorMinor(2, 15)
	// pausesScaleIn is the first KEDA that honours paused-scale-in.
	pausesScaleIn = version.MajorMinor(2, 18)
)

// kedaOperator is zero if none was found.
type kedaOperator struct {
	namespace string
	// version is nil if it is not known.
	version *version.Version
	ready   bool
}

// findKEDA looks for the operator by the name that KEDA's chart and its manifests both give it.
func findKEDA(ctx context.Context, client kubernetes.Interface) kedaOperator {
	named := metav1.ListOptions{FieldSelector: "metadata.name=keda-operator"}
	list, err := client.AppsV1().Deployments("").List(ctx, named)
	if err != nil || len(list.Items) == 0 {
		return kedaOperator{}
	}
	return operatorOf(&list.Items[0])
}

// operatorOf takes the version from the image's tag or, where that has none, from the label that KEDA's chart sets.
func operatorOf(d *appsv1.Deployment) kedaOperator {
	image, _, _ := strings.Cut(d.Spec.Template.Spec.Containers[0].Image, "@")
	_, tag, _ := strings.Cut(path.Base(image), ":")
	running, err := version.ParseGeneric(tag)
	if err != nil {
		running, _ = version.ParseGeneric(d.Labels["app.kubernetes.io/version"]) // nil if that is none either
	}
	return kedaOperator{namespace: d.Namespace, version: running, ready: d.Status.ReadyReplicas > 0}
}

func (o kedaOperator) check() (Verdict, string) {
	name := "Deployment " + o.namespace + "/keda-operator"
	switch {
	case o.namespace == "":
		return Skip, "no Deployment keda-operator is to be seen, so its version is not known"
	case !o.ready:
		return Fail, name + " has no ready pod: see its log"
	case o.version == nil:
		return Warn, fmt.Sprintf("%s is ready, but neither its image nor its labels give its version: "+
			"check that it is %s or later", name, oldestKEDA)
	case o.version.LessThan(oldestKEDA):
		return Fail, fmt.Sprintf("%s is at version %s, whose pauses Haldane does not know: upgrade to %s or later",
			name, o.version, oldestKEDA)
	case o.version.LessThan(pausesScaleIn):
		return Pass, fmt.Sprintf("%s is ready, at version %s, "+
			"so each run raises minReplicaCount on your ScaledObject and puts it back", name, o.version)
	default:
		return Pass, fmt.Sprintf("%s is ready, at version %s", name, o.version)
	}
}

func (c *clusterChecker) checkKEDA(ctx context.Context, operator kedaOperator) {
	verdict, message := operator.check()
	c.record("KEDA", verdict, "%s", message)
	const api = "external.metrics.k8s.io/v1beta1"
	switch err := c.Kube.Discovery().RESTClient().Get().AbsPath("/apis", api).Do(ctx).Error(); {
	case apierrors.IsForbidden(err):
		c.record("KEDA metrics", Skip, "you may not ask for %s", api)
	case err != nil:
		c.record("KEDA metrics", Warn,
			"%s is not served, so no HPA can read a trigger but cpu and memory: check KEDA's metrics adapter", api)
	default:
		c.record("KEDA metrics", Pass, "%s is served", api)
	}
}
