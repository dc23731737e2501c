package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

func policyNamed(name string) identity {
	return identity{GroupKind: schema.GroupKind{Group: v1alpha1.GroupName, Kind: policyKind}, name: name}
}

// checkPolicy finds what is wrong with a policy whichever Canary takes it, since its repository may hold none.
func (l *linter) checkPolicy(o *object) {
	var analysis v1beta1.CanaryAnalysis
	if err := fields.Decode(o.Unstructured, &analysis, "spec", "analysis"); err != nil {
		l.add(o.at("spec.analysis"), Error, "Unreadable", err.Error(), "")
		return
	}
	for _, m := range metricsOf(analysis) {
		l.checkBounds(o.at(m.path+".thresholdRange"), m.value)
	}
	l.checkHookURLs(o.at, analysis)
}

// reportMissingPolicy is reportMissing for the Canary's policy.
func (l canaryLinter) reportMissingPolicy(p v1beta1.Problem) {
	id, at := policyNamed(l.Canary.Spec.PolicyRef.Name), l.at("spec.policyRef.name")
	switch {
	case !slices.Contains(l.Missing, id.String()): // it is there, and cannot be read
		message, fix := splitFix(p.Message)
		l.add(at, Error, p.Reason, message, fix)
	case l.cluster.byText[id.String()].name != "" || len(l.cluster.similarObjects(policyKind, id.name)) > 0:
		l.reportMissing(p, id.String())
	case l.ClusterPolicies != nil:
		l.warn(at, "NotInFiles", "create it, or correct its name",
			"%s is neither in these files nor in the cluster, and no run starts without it", id)
	default:
		l.add(at, Note, "NotInFiles", id.String()+" is not in these files, so its part of the analysis was not checked",
			"lint it together with the Canary, or pass --cluster-policies")
	}
}

var analysisPath = regexp.MustCompile(`^spec\.analysis\.(\w+)(?:\[(\d+)\])?(.*)$`)

// at finds where a path of the Canary is written. For the analysis in force, that may be in its policy.
func (l canaryLinter) at(path string) location {
	plan, found := l.Observation.Plan.InForce, analysisPath.FindStringSubmatch(path)
	if plan == nil || plan.Policy == "" || found == nil {
		return l.object.at(path)
	}
	field, index, rest := found[1], found[2], found[3]
	origins := slices.DeleteFunc(
		slices.Clone(plan.Origins),
		func(o v1beta1.PartOrigin) bool { return o.Field != field },
	)
	place := 0
	if field != "steps" { // which are one part
		place, _ = strconv.Atoi(index)
	}
	if place >= len(origins) {
		return l.object.at(path)
	}
	origin, document := origins[place], l.object
	if origin.From == v1beta1.FromPolicy {
		if document = l.cluster.seen[policyNamed(plan.Policy)]; document == nil { // it is the cluster's
			return l.object.at("spec.policyRef")
		}
	}
	if origin.Name != "" {
		repeats := len(slices.DeleteFunc(origins[:place], func(o v1beta1.PartOrigin) bool { return o != origin }))
		path = document.pathOfItem(field, origin.Name, repeats) + rest
	}
	return document.at(path)
}

// pathOfItem finds a metric, webhook or alert by its name, after some others of that name.
func (o *object) pathOfItem(list, name string, skip int) string {
	for i, item := range fields.Items(fields.Map(o.Object, "spec", "analysis"), list) {
		if item["name"] != name {
			continue
		}
		if skip--; skip < 0 {
			return fmt.Sprintf("spec.analysis.%s[%d]", list, i)
		}
	}
	return "spec.analysis." + list
}

// locateOverruled finds the Canary's own part that a lock has overruled.
func (l canaryLinter) locateOverruled(message string) location {
	if name, rest, ok := strings.Cut(message, " in spec.analysis."); ok {
		list, _, _ := strings.Cut(rest, " ")
		return l.object.at(l.pathOfItem(list, name, 0))
	}
	return l.object.at(fieldPath.FindString(message))
}
