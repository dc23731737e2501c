package fields

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
)

const (
	// HaldaneManager is the field manager under which the controller writes.
	HaldaneManager = "haldane"
	// flaggerManager is the one that the API server derives from the name of Flagger's binary.
	flaggerManager = "flagger"
)

// IsHaldane picks the controller among field managers.
func IsHaldane(manager string) bool { return manager == HaldaneManager }

// IsFlagger picks Flagger among field managers.
func IsFlagger(manager string) bool { return manager == flaggerManager }

// IsUser picks every field manager but ours and Flagger.
func IsUser(manager string) bool { return !IsHaldane(manager) && !IsFlagger(manager) }

// entry is one item of managedFields. It is read in place, since every watch event asks about it, and
// GetManagedFields would convert all of it by reflection.
type entry map[string]any

func (e entry) manager() string {
	manager, _ := e["manager"].(string)
	return manager
}

// owned returns the part of fieldsV1 that is about the field at path, or nil.
func (e entry) owned(path []string) map[string]any {
	owned := Map(e, "fieldsV1")
	for _, key := range path {
		owned = Map(owned, "f:"+key)
	}
	return owned
}

// time is never zero: an entry without a time, as the scale subresource leaves, counts as very old.
func (e entry) time() time.Time {
	text, _ := e["time"].(string)
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return time.Unix(0, 0)
	}
	return at
}

func managedFields(u *unstructured.Unstructured) []map[string]any {
	return Items(Map(u.Object, "metadata"), "managedFields")
}

// owners returns the entries of the chosen managers that own the field of u at path.
func owners(u *unstructured.Unstructured, chosen func(manager string) bool, path []string) (found []entry) {
	for _, item := range managedFields(u) {
		if e := entry(item); chosen(e.manager()) && e.owned(path) != nil {
			found = append(found, e)
		}
	}
	return found
}

// LastSet returns the time of the latest write by any chosen manager that owns the field of u at
// path, or zero if none does.
func LastSet(u *unstructured.Unstructured, chosen func(manager string) bool, path ...string) (latest time.Time) {
	for _, e := range owners(u, chosen, path) {
		if at := e.time(); at.After(latest) {
			latest = at
		}
	}
	return latest
}

// LastWriter returns the latest to write among the managers, other than ours, that own the field of u at path.
func LastWriter(u *unstructured.Unstructured, path ...string) (writer string) {
	var latest time.Time
	for _, e := range owners(u, func(manager string) bool { return !IsHaldane(manager) }, path) {
		if at := e.time(); e["subresource"] != "status" && !at.Before(latest) {
			writer, latest = e.manager(), at
		}
	}
	return writer
}

// InManifest reports whether a user's server-side apply states the field of u at path.
func InManifest(u *unstructured.Unstructured, path ...string) bool {
	isApply := func(e entry) bool { return e["operation"] == "Apply" && e["subresource"] == nil }
	return slices.ContainsFunc(owners(u, IsUser, path), isApply)
}

// SetThrough reports whether a user has set the field of u at path through a subresource.
func SetThrough(u *unstructured.Unstructured, subresource string, path ...string) bool {
	return slices.ContainsFunc(owners(u, IsUser, path), func(e entry) bool { return e["subresource"] == subresource })
}

// AppliedAlone reports whether our server-side apply is the one manager of the field of u at path.
func AppliedAlone(u *unstructured.Unstructured, path ...string) bool {
	all := owners(u, func(string) bool { return true }, path)
	return len(all) == 1 && IsHaldane(all[0].manager()) && all[0]["operation"] == "Apply"
}

// NeedsUpgrade reports whether we or Flagger own fields of u through a write that was no apply.
func NeedsUpgrade(u *unstructured.Unstructured) bool {
	return slices.ContainsFunc(managedFields(u), isOwnUpdate)
}

func isOwnUpdate(e map[string]any) bool {
	return !IsUser(entry(e).manager()) && e["operation"] == "Update" && e["subresource"] == nil
}

// Upgrade gives the fields of those writes to our apply, which could otherwise never remove them, and returns the
// new managedFields of u. spec.replicas is left to nobody: if it were the apply's, that would reset it.
func Upgrade(u *unstructured.Unstructured) ([]map[string]any, error) {
	for _, e := range managedFields(u) {
		if isOwnUpdate(e) {
			delete(Map(e, "fieldsV1", "f:spec"), "f:replicas")
		}
	}
	err := csaupgrade.UpgradeManagedFields(u, sets.New(flaggerManager, HaldaneManager), HaldaneManager)
	return managedFields(u), err
}
