package lint

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// member is a Canary that a group names. Its folder tells those of two environments apart.
type member struct {
	identity
	folder string
}

// groupLinter checks the members of each CanaryGroup. The schema has refused any group that names one twice.
type groupLinter struct {
	*linter
	cluster *folderView
	// owners holds the first group that names each member.
	owners map[member]*object
}

// checkGroups takes the groups in the order of their folders.
func (l *linter) checkGroups(ctx context.Context, cluster *folderView, groups []*object) {
	g := groupLinter{linter: l, cluster: cluster, owners: map[member]*object{}}
	for _, o := range groups {
		if cluster.moveTo(o.folder); !cluster.sees(o) { // a later document replaces it
			continue
		}
		var spec v1alpha1.CanaryGroupSpec
		if err := fields.Decode(o.Unstructured, &spec, "spec"); err != nil {
			l.add(o.at("spec"), Error, "Unreadable", err.Error(), "")
			continue
		}
		for i, stage := range spec.Stages {
			for j, name := range stage.Canaries {
				if l.stopped(ctx) {
					return
				}
				g.checkMember(o.at(fmt.Sprintf("spec.stages[%d].canaries[%d]", i, j)), name)
			}
		}
	}
}

func (l groupLinter) checkMember(at location, name string) {
	kind := schema.GroupKind{Group: v1beta1.SchemeGroupVersion.Group, Kind: canaryKind}
	m := member{identity{kind, at.GetNamespace(), name}, at.folder}
	if canary := l.cluster.seen[m.identity]; canary != nil {
		m.folder = canary.folder
	} else {
		l.reportMissing(at, m.identity)
	}
	switch owner := l.owners[m]; {
	case owner == nil:
		l.owners[m] = at.object
	case owner.GetName() != at.GetName():
		l.add(at, Error, "InTwoGroups", fmt.Sprintf("%s is also a member of CanaryGroup %s at %s:%d, and only the "+
			"group that has it first releases it", m.identity, owner.GetName(), owner.source.File,
			owner.source.Line("")), "keep it in one group")
	}
}

func (l groupLinter) reportMissing(at location, id identity) {
	if others := l.cluster.similarObjects(canaryKind, id.namespace+"/"+id.name); len(others) > 0 {
		l.add(at, Note, "NotInFiles", fmt.Sprintf("%s is not in these files, but %s is", id, slices.Min(others)),
			"correct the name or namespace, unless it is kept elsewhere")
		return
	}
	l.add(at, Note, "NotInFiles", id.String()+" is not in these files, and later stages wait unless it exists",
		"lint it together with the group")
}
