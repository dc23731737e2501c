package convert

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// app is the conversion of one Rollout.
type app struct {
	*input
	rollout *object
	root    field
	// templates are those that it uses. Each is read anew for each Rollout.
	templates  map[*object]field
	deployment *unstructured.Unstructured
	// canary has no provider if the Rollout needs none.
	canary v1beta1.CanarySpec
	// stable and preview are Argo's Services for the two sides, if it has any.
	stable, preview string
	// bothSides is the Service within which Argo split the requests, by Istio's subsets or as SMI's root.
	bothSides string
	// ingresses are those beside which Argo made one for the canary.
	ingresses []string
	// queries are the checks that share the Canary's interval and threshold.
	queries   []check
	hookNames []string
}

func convertRollout(in *input, o *object) {
	a := &app{input: in, rollout: o, root: in.read(o.source), templates: map[*object]field{}}
	o.replaced = true
	a.readIdentity(a.root)
	a.lookUp(rolloutKind, o.GetName()) // which refuses a second one
	spec := a.root.get("spec")
	a.convertWorkload(spec)
	a.retargetScalers()
	switch strategy := spec.get("strategy"); {
	case strategy.get("canary").exists() == strategy.get("blueGreen").exists():
		strategy.invalid("must have either canary or blueGreen")
	case strategy.get("canary").exists():
		a.convertCanary(strategy.get("canary"))
	default:
		a.convertBlueGreen(strategy.get("blueGreen"))
	}
	a.convertSettings(spec)
	if a.canary.Provider != "" {
		a.settleRounds()
		canary := a.newObject(v1beta1.SchemeGroupVersion.WithKind("Canary"), o.GetName())
		canary.Object["spec"] = fields.Encode(&a.canary)
		o.made = append(o.made, canary)
	}
	a.root.reportUnread()
	for _, template := range a.templates {
		template.reportUnread()
	}
}

// readIdentity takes the fields that say which object this is, and those that only a cluster writes.
func (a *app) readIdentity(root field) {
	root.get("kind").take()
	root.get("status").take()
	if version := root.get("apiVersion"); version.text() != argoGroup+"/v1alpha1" {
		version.invalid("must be %s/v1alpha1", argoGroup)
	}
	metadata := root.get("metadata")
	metadata.get("name").required()
	metadata.get("namespace").text()
	for _, key := range liveMetadata {
		metadata.get(key).take()
	}
}

func (a *app) convertSettings(spec field) {
	if paused := spec.get("paused"); paused.flag() {
		paused.drop(Differs, "a paused Deployment would start no pods",
			"set the Canary's spec.suspend once the app has moved")
	}
	spec.get("restartAt").drop(Note, "it asks for one restart, and the move replaces every pod", "")
	spec.get("analysis").drop(Note, "a Canary keeps its last ten runs", "")
	window, abort := spec.get("rollbackWindow", "revisions").number(0), spec.get("progressDeadlineAbort")
	aborts := abort.flag()
	if a.canary.Provider == "" { // there are no steps for the window to skip
		if aborts {
			abort.drop(Differs, "a Deployment does not roll back by itself", "give the Rollout a step")
		}
		return
	}
	if abort.exists() && !aborts {
		abort.differs("raise progressDeadlineSeconds", "Haldane always rolls back at the deadline")
	}
	if deadline := spec.get("progressDeadlineSeconds"); deadline.exists() {
		a.canary.ProgressDeadlineSeconds = new(deadline.number(0))
	}
	if window > maxWindow {
		spec.get("rollbackWindow", "revisions").
			differs("", "is cut to %d, which is as many as Haldane keeps", maxWindow)
	}
	if window > 0 {
		a.canary.Analysis.RollbackWindow = &v1beta1.RollbackWindow{Revisions: min(window, maxWindow)}
	}
}

const maxWindow = 10

func (a *app) lookUp(kind schema.GroupKind, name string) *object {
	return a.find(kind, a.rollout.GetNamespace(), name)
}

// isLocal is true if the namespace in a reference, which may be left out, is the app's.
func (a *app) isLocal(namespace string) bool {
	return namespace == "" || a.sameNamespace(namespace, a.rollout.GetNamespace())
}

func (a *app) newObject(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(kind)
	u.SetName(name)
	u.SetNamespace(a.rollout.GetNamespace())
	u.SetLabels(a.rollout.GetLabels())
	return u
}

// add makes an object for a metric, under a name that is free. One with the same spec serves twice.
func (a *app) add(kind schema.GroupVersionKind, metric string, spec map[string]any) *unstructured.Unstructured {
	for n := 1; ; n++ {
		id := objectName{kind.GroupKind(), objectNameFor(a.rollout.GetName()+"-"+metric, n)}
		i := slices.IndexFunc(a.names[id], func(u *unstructured.Unstructured) bool {
			return a.sameNamespace(u.GetNamespace(), a.rollout.GetNamespace())
		})
		switch {
		case i < 0 && a.lookUp(id.kind, id.name) == nil:
			u := a.newObject(kind, id.name)
			u.Object["spec"] = spec
			a.names[id], a.rollout.made = append(a.names[id], u), append(a.rollout.made, u)
			return u
		case i >= 0 && reflect.DeepEqual(a.names[id][i].Object["spec"], spec):
			return a.names[id][i]
		}
	}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// objectNameFor leaves room for its number within the 52 characters of a CronJob's name.
func objectNameFor(text string, n int) string {
	name := notInName.ReplaceAllString(strings.ToLower(text), "-")
	name = strings.Trim(name[:min(len(name), 46)], "-")
	if n > 1 {
		name += fmt.Sprintf("-%d", n)
	}
	return name
}

var emptyUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

// durationOf writes 2m for two minutes, and nothing for zero.
func durationOf(d time.Duration) v1beta1.Duration {
	if d == 0 {
		return ""
	}
	return v1beta1.Duration(emptyUnits.Replace(max(d, time.Millisecond).String()))
}
