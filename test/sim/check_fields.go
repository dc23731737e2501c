package sim

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 5 and 6: what belongs to others.

// checkPauses allows a scaler only the pause that the user set.
func (a *app) checkPauses(scaler *model.Object, rule int) {
	users := model.At[jsonObject](a.wrote[a.key(a.spec.scaler, "")], "metadata", "annotations")
	annotations := model.At[jsonObject](scaler.Fields, "metadata", "annotations")
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if strings.HasPrefix(key, model.PausePrefix) && users[key] != annotations[key] {
			a.violate(rule, "%s has %s=%v, which no user set", scaler.Key, key, annotations[key])
		}
	}
}

// checkUsersFields judges a write of the controller's by what it leaves of others' fields.
func (s *sim) checkUsersFields(c model.Change) {
	if c.By != kube.FieldManager || c.Old == nil {
		return
	}
	wrote := s.wrote[c.Key]
	if c.New == nil {
		if wrote != nil && !c.Old.Deleting() {
			s.violate(6, "%s is the user's, and is deleted", c.Key)
		}
		return
	}
	// A hand-back sets the promoted template.
	if a := s.appNamed(c.Name); a != nil && c.Resource == a.spec.kind() && a.deletedAt > 0 {
		wrote = model.Merge(wrote, model.Nest(nil, "spec", "template"))
	}
	if wrote != nil {
		if path := missing(withSaved(c.New), s.kept(c.Key, wrote)); path != "" {
			s.violate(6, "%s loses %s, which the user wrote", c.Key, path)
		}
	}
	label := []string{"metadata", "labels", model.KEDALabel}
	if model.At[string](c.Old.Fields, label...) != model.At[string](c.New.Fields, label...) {
		s.violate(6, "%s loses the label that KEDA gave it", c.Key)
	}
}

// kept leaves out what other checks follow: replicas, which parking sets, a port that has moved, and a route's rules.
func (s *sim) kept(key model.Key, wrote jsonObject) jsonObject {
	switch key.Resource {
	case model.Deployments:
		return model.Merge(wrote, model.Nest(nil, "spec", "replicas"))
	case model.TraefikServices, model.IngressRoutes, model.HTTPRoutes:
		return model.Merge(wrote, jsonObject{"spec": nil})
	case model.Services:
		if a := s.appNamed(key.Name); a != nil && a.wiring.moved {
			return model.Merge(wrote, model.Nest(nil, "spec", "ports"))
		}
	default:
	}
	return wrote
}

// withSaved returns an object with the fields that Haldane may borrow put back from its record of them.
func withSaved(o *model.Object) jsonObject {
	var saved struct {
		Values struct {
			Selector    jsonObject
			MinReplicas *int64
			MaxReplicas *int64
			Floor       *struct{ MinReplicaCount int64 }
		}
	}
	// With none, nothing is put back.
	_ = json.Unmarshal([]byte(model.At[string](o.Fields, "metadata", "annotations", kube.OriginalAnnotation)), &saved)
	paused := model.At[any](o.Fields, "metadata", "annotations", workload.PausedAnnotation) != nil
	switch values := saved.Values; {
	case o.Resource == model.DaemonSets && paused:
		return model.Merge(o.Fields, model.Nest("RollingUpdate", "spec", "updateStrategy", "type"))
	case values.Floor != nil:
		return model.Merge(o.Fields, model.Nest(values.Floor.MinReplicaCount, "spec", "minReplicaCount"))
	case values.Selector != nil:
		return model.Merge(o.Fields, model.Nest(values.Selector, "spec", "selector"))
	case values.MaxReplicas != nil:
		return model.Merge(o.Fields,
			jsonObject{"spec": jsonObject{"minReplicas": *values.MinReplicas, "maxReplicas": *values.MaxReplicas}})
	case values.MinReplicas != nil:
		return model.Merge(o.Fields, model.Nest(*values.MinReplicas, "spec", "minReplicas"))
	default:
		return o.Fields
	}
}

// missing returns the path of the first value in wanted that live lacks, or "".
func missing(live, wanted jsonObject) (first string) {
	for key, value := range wanted {
		var path string
		if object, ok := value.(jsonObject); ok {
			if path = missing(model.At[jsonObject](live, key), object); path != "" {
				path = key + "." + path
			}
		} else if !reflect.DeepEqual(live[key], value) {
			path = key
		}
		if path != "" && (first == "" || path < first) {
			first = path
		}
	}
	return first
}
