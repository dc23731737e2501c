package sim

import (
	"io"
	"maps"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

const versionLabel = "app.kubernetes.io/version"

var (
	shop     = model.Key{Resource: "canarygroups", Name: "shop"}
	groupKey = snapshot.GroupKey(model.Namespace, shop.Name)
	groupCRD = model.Key{Resource: "customresourcedefinitions", Name: "canarygroups.haldane.dev"}
)

// GroupReport is the part of a Report that only the story of a group has.
type GroupReport struct {
	// Outcomes lists how each release ended, and Accepted the commands that were carried out.
	Outcomes []v1alpha1.Outcome
	Accepted []v1beta1.CommandVerb
	// Aimed names the member at which each fault struck.
	Aimed []string
	// Writes numbers those among the controller's that stored the group's status.
	Writes []int
	// Checked counts the times that each rule of groups had something to judge.
	Checked map[int]int
}

// group is a CanaryGroup: what its user has asked for, and what the oracle has seen of it.
type group struct {
	*sim
	groupScenario
	// status is the stored one. It times faults and is what the operator reads. No order is judged by it.
	status v1alpha1.CanaryGroupStatus
	// statusRefusedUntil is when it can be stored again.
	statusRefusedUntil model.Instant
	// lastSync is the latest, which may still be under way.
	lastSync *syncRecord
	groupRecord
	groupCommands
}

// RunGroup plays the story that a seed gives a CanaryGroup.
func RunGroup(seed uint64, trace io.Writer) Report {
	return playGroup(seed, trace, func(s *scenario) { s.drawGroup(seed) })
}

func playGroup(seed uint64, trace io.Writer, edit func(*scenario)) Report {
	s := begin(seed, trace, edit)
	for _, changes := range s.group.syncs {
		s.group.release(changes)
	}
	s.group.faults = nil
	s.stopFaults()
	s.group.fix()
	s.checkRest()
	return s.Report
}

// deployGroup adds the other apps, and the group, which finds no Canary at first.
func (s *sim) deployGroup() {
	s.Group.Checked = map[int]int{}
	g := &group{sim: s, groupScenario: *s.grouped}
	for _, name := range slices.Sorted(maps.Keys(g.specs)) {
		s.addApp(name, g.specs[name])
	}
	s.API.Patch(user, groupCRD, jsonObject{
		"metadata": jsonObject{"name": groupCRD.Name},
		"spec":     model.Nest([]any{jsonObject{"name": "v1alpha1", "served": true}}, "versions"),
		"status":   model.Nest([]any{jsonObject{"type": "Established", "status": "True"}}, "conditions"),
	})
	for _, a := range s.apps {
		g.label(a, "1.0")
	}
	s.group = g
	g.writeGroup()
}

// writeGroup gives the group exactly its spec, and makes it if there is none.
func (g *group) writeGroup() {
	spec := v1alpha1.CanaryGroupSpec{OnFailure: g.onFailure}
	for _, names := range g.stages {
		spec.Stages = append(spec.Stages, v1alpha1.Stage{Canaries: names})
	}
	if g.settleTime != v1alpha1.DefaultSettleTime {
		spec.SettleTime = v1beta1.Duration(g.settleTime.String())
	}
	if g.labelled {
		spec.VersionLabel = versionLabel
	}
	g.noteSpec(spec)
	g.write(shop, model.Replacement(g.wrote[shop], manifest(shop.Name, jsonObject{"spec": fields.Encode(&spec)})))
}

// label puts a version on the workload, and not on its template, so that it makes no revision.
func (g *group) label(a *app, version string) {
	if g.labelled {
		a.write(a.key(a.spec.kind(), ""), model.Nest(version, "metadata", "labels", versionLabel))
	}
}

// release applies a sync, and judges where things come to rest.
func (g *group) release(c changes) {
	g.noteRest()
	g.apply(c)
	g.settle()
	g.checkAllOrNone()
	g.checkVerdictAlerts()
}

// changes is what a sync pushes to each app.
type changes map[string]release

// syncRecord is a sync that is being applied.
type syncRecord struct {
	since model.Instant
	// due lists the apps whose push is still to come.
	due []*app
}

// apply writes the manifests one by one, in any order: within the settle time, or far apart if they carry a version.
// What an earlier sync has yet to apply is dropped.
func (g *group) apply(c changes) {
	sync, version, order := &syncRecord{since: g.Now()}, g.newName("chart", good), slices.Clone(g.apps)
	g.lastSync = sync
	g.Rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	var at time.Duration
	for _, a := range order {
		r, changed := c[a.name]
		if !changed && !g.labelled {
			continue
		}
		if changed {
			sync.due = append(sync.due, a)
		}
		g.After(at, func() {
			if g.lastSync != sync {
				return
			}
			if changed {
				a.push(r)
			}
			g.label(a, version)
			sync.due = slices.DeleteFunc(sync.due, func(other *app) bool { return other == a })
		})
		longest := g.settleTime - time.Second
		if g.labelled {
			longest = 3 * g.settleTime
		}
		at += g.Between(0, pick(g.Rand, 0, 50*time.Millisecond, longest, longest))
	}
}

// fix pushes a good version to each app that has failed on its own account or cannot pass, or else to one that was
// taken back. The rest must follow with no command but the approval of their gates.
func (g *group) fix() {
	fixes := changes{}
	for _, a := range g.apps {
		if a.spec.refusals, a.repairing = 0, true; g.needsFix(a) {
			fixes[a.name] = release{image: good}
		}
	}
	if len(fixes) == 0 && !slices.ContainsFunc(g.apps, (*app).behind) || g.Violation != nil {
		return
	}
	takenBack := slices.DeleteFunc(g.members(), func(a *app) bool {
		listed := func(m v1alpha1.Member) bool { return m.Name == a.name && m.State != v1alpha1.MemberUnchanged }
		return !a.awaited() || a.status.Run != nil || !slices.ContainsFunc(g.status.Members, listed)
	})
	if len(takenBack) > 0 && !slices.ContainsFunc(takenBack, g.needsFix) {
		fixes[pick(g.Rand, takenBack...).name] = release{image: good}
	}
	for name := range fixes {
		if g.appNamed(name).spec.config {
			fixes[name] = release{image: good, config: good}
		}
	}
	g.Logf(user, "fixes %v", slices.Sorted(maps.Keys(fixes)))
	g.release(fixes)
	g.checkFixed()
}
