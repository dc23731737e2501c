package snapshot

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/neighbour"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// Group is a cached CanaryGroup.
type Group = kube.Cached[*v1alpha1.CanaryGroup]

// Groups is the cache of CanaryGroups, which can be listed by member. It must be read after [Observer.LookForGroups].
var Groups = &kube.Type[*v1alpha1.CanaryGroup]{
	Resource: kube.Resource{
		GroupVersionResource: v1alpha1.SchemeGroupVersion.WithResource("canarygroups"), Kind: v1alpha1.CanaryGroupKind,
	},
	Digest: decodeWhole[v1alpha1.CanaryGroup],
	Keys: func(g *Group) (keys []string) {
		for _, name := range g.View.Spec.Members() {
			keys = append(keys, g.Namespace+"/"+name)
		}
		return keys
	},
	QueueKey: func(g *Group) types.NamespacedName { return GroupKey(g.Namespace, g.Name) },
	Same:     sameForMembers,
	IsUrgent: func(_, current *Group) bool {
		return current.View.Status.Release.Active() && current.View.Status.Release.Failure != nil
	},
	Optional: true,
}

// groupPrefix tells a group's key in the queue from a Canary's, whose name has no slash.
const groupPrefix = "group/"

// GroupKey is a group's key in the queue. The one with no name only has groups watched.
func GroupKey(namespace, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: groupPrefix + name}
}

// GroupName returns the name of the group that a key stands for, if it is a group's.
func GroupName(key types.NamespacedName) (name string, isGroup bool) {
	return strings.CutPrefix(key.Name, groupPrefix)
}

// sameForMembers is true of a status that only reports progress, for which each member would otherwise have a pass.
func sameForMembers(old, current *Group) bool {
	a, b := old.View, current.View
	sameInstruction := func(a, b v1alpha1.Member) bool {
		return a.UID == b.UID && a.Instruction == b.Instruction && a.InProduction == b.InProduction &&
			(b.Gate == nil || !b.Gate.Approved || reflect.DeepEqual(a.Gate, b.Gate))
	}
	return a.UID == b.UID && a.Generation == b.Generation && a.DeletionTimestamp.Equal(b.DeletionTimestamp) &&
		maps.Equal(a.Annotations, b.Annotations) && a.Status.Sequence == b.Status.Sequence &&
		a.Status.HoldsSlot == b.Status.HoldsSlot &&
		slices.EqualFunc(a.Status.Members, b.Status.Members, sameInstruction)
}

// LookForGroups reports whether groups can be read. A cluster that lacks their CRD is not asked for them.
func (o Observer) LookForGroups(r *kube.Reader) kube.Availability {
	if !o.ReadsGroups {
		return kube.NotServed
	}
	if o.ProbeKinds || slices.Contains(o.SkipNeighbours, neighbour.Definitions.Kind) {
		return kube.Probe(r, Groups)
	}
	switch kube.Look(r, neighbour.Definitions) {
	case kube.Readable:
		crd := kube.Get(r, neighbour.Definitions, "", Groups.String())
		if crd == nil || !slices.Contains(crd.View, Groups.Version) {
			return kube.NotServed
		}
		return kube.Look(r, Groups)
	case kube.Filling:
		return kube.Filling
	default:
		return kube.Probe(r, Groups)
	}
}

// readGroup finds the Canary's group: the one that it is in, if that still names it, or else the oldest that does.
func (s *Snapshot) readGroup() {
	c, seen := s.Canary, &s.Observation.Group
	switch state := s.LookForGroups(s.Reader); {
	case state == kube.Refused && c.Status.Group != nil:
		s.Report(problem.NoNewRun("GroupUnreadable", "CanaryGroup %s cannot be read: %v", c.Status.Group.Name,
			kube.Served(s.Reader, Groups)))
		fallthrough
	case state == kube.Filling:
		seen.Unknown = true
		return
	case state != kube.Readable:
		return
	}
	groups := slices.DeleteFunc(kube.List(s.Reader, Groups, c.Namespace+"/"+c.Name),
		func(g *Group) bool { return g.DeletionTimestamp != nil })
	if len(groups) == 0 {
		return
	}
	chosen := slices.MinFunc(groups, func(a, b *Group) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, g := range groups {
		if c.Status.Group != nil && g.UID == c.Status.Group.UID {
			chosen = g
		}
	}
	kube.Get(s.Reader, Groups, c.Namespace, chosen.Name) // an urgent update reaches only those who read it by name
	seen.Object = chosen.View
	for _, m := range chosen.View.Status.Members {
		if m.Name == c.Name && m.UID == c.UID {
			seen.Member = m
		}
	}
}

// readVersion follows the target's Observe.
func (s *Snapshot) readVersion() {
	if seen := &s.Observation.Group; seen.Object != nil && seen.Object.Spec.VersionLabel != "" {
		key, template := seen.Object.Spec.VersionLabel, s.target.Template()
		seen.Version = cmp.Or(template.Labels[key], template.PodLabels[key])
	}
}
