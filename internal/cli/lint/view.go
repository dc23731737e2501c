package lint

import (
	"context"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
)

const separator = string(filepath.Separator)

// view is the cluster that is seen from a folder. It has one document of each object: the last of the nearest.
// So the folders of two environments can hold the same names. One view moves from folder to folder, since one for
// each would take time and memory with the square of a repository's size.
type view struct {
	stage  *dryrun.Stage
	folder string
	seen   map[identity]*object
	// rivals holds the documents of each object that has several, in the order of their folders.
	rivals []rival

	// These find objects without a search. The last two hold documents that are not seen, too.
	byText       map[string]identity
	byName       map[string][]identity
	byKind       map[kindIn][]identity
	scalersOf    map[named][]*object
	traefikUsers map[named][]*object
}

type rival struct {
	folder string
	*contest
}

type contest struct {
	documents []*object
	seen      *object
	// folder is the one for which seen was chosen.
	folder string
}

type kindIn struct{ kind, namespace string }

// named is how one object refers to another.
type named struct {
	kindIn
	name string
}

// newView sees the last document of each object, until it is moved.
func newView(ctx context.Context, objects []*object, settings snapshot.Settings) *view {
	v := &view{
		seen: map[identity]*object{}, byText: map[string]identity{}, byName: map[string][]identity{},
		byKind: map[kindIn][]identity{}, scalersOf: map[named][]*object{}, traefikUsers: map[named][]*object{},
	}
	documents := map[identity][]*object{}
	for _, o := range objects {
		id := o.identity()
		if v.seen[id] == nil {
			v.indexName(id)
		}
		v.seen[id], documents[id] = o, append(documents[id], o)
		v.indexReferences(o)
	}
	scene := dryrun.Scene{Settings: settings}
	for _, o := range objects {
		if !v.sees(o) {
			continue
		}
		if all := documents[o.identity()]; len(all) > 1 {
			c := &contest{documents: all, seen: o}
			for _, document := range all {
				v.rivals = append(v.rivals, rival{document.folder, c})
			}
		}
		if !o.refused {
			scene.Manifests = append(scene.Manifests, o.Unstructured)
		}
	}
	slices.SortStableFunc(v.rivals, func(a, b rival) int { return strings.Compare(a.folder, b.folder) })
	v.stage = dryrun.New(ctx, scene)
	return v
}

func (v *view) indexName(id identity) {
	in := kindIn{id.Kind, id.namespace}
	v.byText[id.String()] = id
	v.byName[id.name], v.byKind[in] = append(v.byName[id.name], id), append(v.byKind[in], id)
}

func (v *view) indexReferences(o *object) {
	if kind := scaler.Kinds[o.GetKind()]; kind != nil {
		scales := kind.Type().Trim(o.DeepCopy()).View
		target := named{kindIn{scales.TargetKind, o.GetNamespace()}, scales.TargetName}
		v.scalersOf[target] = append(v.scalersOf[target], o)
	}
	if o.GetKind() != "IngressRoute" {
		return
	}
	for _, route := range kube.Items(kube.Field(o.Object, "spec"), "routes") {
		for _, backend := range kube.Items(route, "services") {
			name, _ := backend["name"].(string)
			service := named{kindIn{"Service", o.GetNamespace()}, name}
			if users := v.traefikUsers[service]; len(users) == 0 || users[len(users)-1] != o {
				v.traefikUsers[service] = append(users, o)
			}
		}
	}
}

func (v *view) sees(o *object) bool { return v.seen[o.identity()] == o }

// moveTo looks only at the branches that it leaves and enters, so it does least when folders come in order.
func (v *view) moveTo(folder string) {
	if v.folder == folder {
		return
	}
	above := foldersAbove(folder)
	for _, r := range slices.Concat(v.rivalsBelow(branch(v.folder, folder)), v.rivalsBelow(branch(folder, v.folder))) {
		c := r.contest
		if c.folder == folder {
			continue
		}
		next := nearestTo(folder, above, c.documents)
		if next != c.seen {
			v.stage.Replace(c.seen.stored(), next.stored())
			v.seen[next.identity()] = next
		}
		c.seen, c.folder = next, folder
	}
	v.folder = folder
}

func (v *view) rivalsBelow(folder string) []rival {
	from := sort.Search(len(v.rivals), func(i int) bool { return v.rivals[i].folder >= folder })
	rest := v.rivals[from:]
	return rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].folder, folder) })]
}

// branch returns the highest folder that holds one folder and not the other, or else the first itself.
func branch(folder, other string) string {
	for _, parent := range slices.Backward(foldersAbove(folder)) {
		if !strings.HasPrefix(other, parent) {
			return parent
		}
	}
	return folder
}

// observe has the controller look at a Canary of the folder.
func (v *view) observe(canary *object) (dryrun.View, error) {
	v.stage.Namespace = canary.GetNamespace()
	return v.stage.Observe(canary.GetName())
}

// stored is nil for an object that the API server would refuse.
func (o *object) stored() *unstructured.Unstructured {
	if o.refused {
		return nil
	}
	return o.Unstructured
}

// foldersAbove lists a folder and those that hold it, but for the root. Each ends with a separator, as folder does.
func foldersAbove(folder string) (above []string) {
	for at := filepath.Clean(folder); at != filepath.Dir(at); at = filepath.Dir(at) {
		above = append(above, at+separator)
	}
	return above
}

// nearestTo returns the last document in a folder, or else the last below the nearest of those above that has any.
func nearestTo(folder string, above []string, documents []*object) *object {
	for _, o := range slices.Backward(documents) {
		if o.folder == folder {
			return o
		}
	}
	for _, parent := range above {
		for _, o := range slices.Backward(documents) {
			if strings.HasPrefix(o.folder, parent) {
				return o
			}
		}
	}
	return documents[len(documents)-1]
}
