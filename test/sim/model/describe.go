package model

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// noise holds the fields that a trace leaves out, since they repeat others.
var noise = []string{
	"conditions", "lastTransitionTime", "lastAppliedSpec", "lastPromotedSpec", "trackedConfigs", "observedGeneration",
	"takenRevision", "canaryWeight", "stepSince", "waitingSince", "attempt", "startedAt", "outbox", "history", "checks",
	"haldane.dev/applied",
}

func (a *API) logChange(c Change) {
	switch {
	case a.clock.Trace == nil || c.Resource == EndpointSlices || c.By == "keda" || c.By == podManager: // noise
	case c.New == nil:
		a.clock.Logf(c.By, "deletes %s", c.Key)
	case c.Old == nil:
		a.clock.Logf(c.By, "creates %s", c.Key)
	default:
		if changed := differences("", c.Old.Fields, c.New.Fields); len(changed) > 0 {
			a.clock.Logf(c.By, "%s: %s", c.Key, strings.Join(changed, " "))
		}
	}
}

// differences lists the changed fields as parent.name=value.
func differences(parent string, old, next Fields) (changed []string) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(next))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		object, isObject := next[key].(Fields)
		switch {
		case slices.Contains(noise, key) || reflect.DeepEqual(old[key], next[key]):
		case len(object) > 0 && isObject && parent == "":
			changed = append(changed, differences(" ", At[Fields](old, key), object)...)
		case len(object) > 0 && isObject:
			changed = append(changed, differences(key+".", At[Fields](old, key), object)...)
		default:
			text, _ := json.Marshal(next[key]) // it came from JSON
			changed = append(changed,
				strings.TrimSpace(parent)+key+"="+strings.ReplaceAll(string(text), epoch.Format("2006-01-02T15:"), ""))
		}
	}
	return changed
}
