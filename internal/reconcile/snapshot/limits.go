package snapshot

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The limits keep every write of a run within etcd's 1.5 MiB for an object, and the API server's
// 256 KiB for its annotations. Sizes are of JSON. docs/api.md has the sums.
const (
	kib           = 1 << 10
	specLimit     = 256 * kib
	templateLimit = 384 * kib
	imagesLimit   = 16 * kib
	configLimit   = 256
	routeLimit    = 512 * kib
	// routeAnnotationsLimit leaves half to kubectl's record of the same spec.
	routeAnnotationsLimit = 120 * kib

	tooLarge = "TooLarge"
)

func inKiB(size int) int { return (size + kib - 1) / kib }

// checkLimits refuses to run what is too large to be sure of. What production already runs is served on.
func (w *World) checkLimits() {
	if size := sizeOf(&w.canary.Spec); size > specLimit {
		w.report(problem.NoRun(tooLarge, "the spec of this Canary is %d KiB, and the limit is %d KiB: "+
			"move long queries to MetricTemplates and long Jobs to CronJobs, or shorten its lists",
			inKiB(size), specLimit/kib))
	}
	source, template := &w.Observation.Source, w.source.Template
	if source.Revision != "" && source.Revision == w.canary.Status.PromotedRevision {
		return
	}
	refuse := func(format string, args ...any) {
		source.Unstorable = true
		w.report(problem.NoRun(tooLarge, "%s: "+format, append([]any{w.Observation.Candidate.Name}, args...)...))
	}
	switch images := len(strings.Join(source.Images, "")); {
	case template.Size > templateLimit:
		refuse("its spec.template is %d KiB, and the limit is %d KiB: move long values to a ConfigMap",
			inKiB(template.Size), templateLimit/kib)
	case images > imagesLimit:
		refuse("the names of its images come to %d KiB, and the limit is %d KiB: shorten them",
			inKiB(images), imagesLimit/kib)
	case len(w.source.Configs) > configLimit:
		refuse("it reads %d tracked ConfigMaps and Secrets, and the limit is %d: "+
			"add the annotation flagger.app/config-tracking: disabled to some", len(w.source.Configs), configLimit)
	}
}

// routesTooLarge reports whether the spec may yield no route that can be stored, so that traffic must
// leave by a retreat. A route is largest when it splits, so it is measured before a run does that.
func (w *World) routesTooLarge(memory *Memory) bool {
	c, source := w.canary, w.Observation.Source.Revision
	reported := slices.ContainsFunc(c.Status.Problems, func(p v1beta1.Problem) bool { return p.Reason == tooLarge })
	starting := source != c.Status.PromotedRevision && c.Status.RoutedWeight == 0
	if !reported && !starting && c.Status.PromotedRevision != "" && c.Status.ObservedGeneration == c.Generation {
		return false
	}
	measuring := routeFit{c.Generation, source}
	if memory.routeFit == measuring && len(c.Spec.RouteRefs) == 0 { // the user's routes can grow at any time
		return false
	}
	if sizeOf(&c.Spec) > specLimit {
		return true
	}
	changes, _ := w.renderRoutes(routing{Traffic: router.Traffic{CanaryWeight: 50}})
	if slices.ContainsFunc(changes, w.refuseLargeRoute) {
		return true
	}
	memory.routeFit = measuring
	return false
}

// routeFit names the spec and the revision whose routes were last found small enough.
type routeFit struct {
	generation int64
	source     string
}

func (w *World) refuseLargeRoute(change kube.Change) bool {
	fields := change.Patch
	if change.Object != nil {
		fields = change.Object.Object
	}
	var route map[string]any
	data := kube.JSON(fields)
	if len(data) <= routeAnnotationsLimit || json.Unmarshal(data, &route) != nil {
		return false
	}
	annotations := 0
	for key, value := range kube.Field(route, "metadata", "annotations") {
		text, _ := value.(string)
		annotations += len(key) + len(text)
	}
	const wayOut = "shorten spec.service.match or spec.analysis.match, or the route if it is your own"
	switch {
	case annotations > routeAnnotationsLimit:
		w.report(problem.NoRun(tooLarge,
			"%s would need %d KiB of annotations to record the way back, and the limit is %d KiB: %s",
			change, inKiB(annotations), routeAnnotationsLimit/kib, wayOut))
	case len(data) > routeLimit:
		w.report(problem.NoRun(tooLarge, "%s would be %d KiB, and the limit is %d KiB: %s",
			change, inKiB(len(data)), routeLimit/kib, wayOut))
	default:
		return false
	}
	return true
}

func sizeOf(spec *v1beta1.CanarySpec) int {
	data, _ := json.Marshal(spec) // it came from JSON
	return len(data)
}
