// Package snapshot stands between the caches and the state machine. Observe reads the caches into what rollout.Decide
// needs, and Render turns its intent into wanted objects. Neither makes a request.
//
// It holds what every Canary has: commands, checks, hooks, owners and the finalizer. All that depends on the kind of
// target is behind the interface Target, whose implementations are in package target.
package snapshot

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/core/window"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
	"github.com/haldane-cd/haldane/internal/resource/job"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Settings are the controller's flags that bear on what is read and made.
type Settings struct {
	// Provider and MetricsServer serve a Canary that names none.
	Provider, MetricsServer string
	SelectorLabels          []string
	// Inherit selects the labels and annotations that a primary takes from its target.
	Inherit              kube.Prefixes
	TrackConfig          bool
	NoCrossNamespaceRefs bool
	Sharing              sharing.Rule
	// RevertOnDeletion serves a Canary that does not say.
	RevertOnDeletion bool
	// SkipBudgets leaves PodDisruptionBudgets unread, and so uncopied.
	SkipBudgets bool
	// SkipNeighbours does the same for other kinds, by name.
	SkipNeighbours []string
	Routing        router.Settings
	// JobHooks says which hooks may run Jobs.
	JobHooks job.Allowance
	// MeshInOtherCluster is true when the mesh's objects are in another cluster than the Canaries.
	MeshInOtherCluster bool
	// Guarded tells tools that the controller has the guard. A pass asks each object instead.
	Guarded bool
}

// Observer takes snapshots.
type Observer struct {
	Settings
	// Kinds is the table of target kinds, target.Kinds.
	Kinds     []Kind
	Revisions revision.Store
	// Endpoints makes a side wait for its Service to list its pods. A dry run has no endpoints.
	Endpoints bool
	// ScalerReports makes floors and traffic wait for what KEDA and HPAs report, which in a dry run is nothing.
	ScalerReports bool
	// ProbeKinds asks once for each kind of neighbour, and reads no CRD, which the user of a dry run may not.
	ProbeKinds bool
	// ReadsGroups makes a Canary follow its CanaryGroup. A dry run has nobody to release the other members.
	ReadsGroups bool
}

// Snapshot is everything around one Canary, as of one pass.
type Snapshot struct {
	// Observation lacks the results of tasks, which the caller adds.
	Observation rollout.Observation
	// Checks are the metrics of the analysis, ready to be measured. StepChecks has each step's own.
	Checks     []analysis.Check
	StepChecks [][]analysis.Check
	// WatchChecks are Checks as they measure the primary. They are nil without analysis.watch.
	WatchChecks []analysis.Check
	// Receivers are those of its alerts that can be sent.
	Receivers []Receiver
	// Routers are set by the target. A halted Canary may have none.
	Routers Routers

	Observer
	// Canary has the analysis that is in force, in place of its own.
	Canary *v1beta1.Canary
	Reader *kube.Reader

	// meta is the Canary as a cached object, for patches of it.
	meta   *kube.Object
	kind   *Kind
	target Target
	// targetKept is true once that target has found that the status names no other.
	targetKept bool
	jobs       []*job.Live
	// jobTemplates holds, by name, those of the hooks that can make a Job.
	jobTemplates map[string]job.Template
}

// Pass is what one observation depends on besides the Canary.
type Pass struct {
	Reader *kube.Reader
	Memory *Memory
	Writes Writes
	Now    time.Time
}

// Writes knows what became of earlier changes.
type Writes interface {
	// Settled reports whether a change needs no write.
	Settled(kube.Change) bool
	// Contested reports whether someone keeps undoing a change.
	Contested(kube.Change) bool
	// Invalid returns the API server's error, if it rejected this very change as invalid.
	Invalid(kube.Change) error
	// Refused reports whether the API server or its admission turned this very change down.
	Refused(kube.Change) bool
}

// Observe takes the snapshot of a Canary. The target's part stops at the first problem that halts the Canary.
func (o Observer) Observe(cached *Canary, p Pass) *Snapshot {
	if cached.Err != nil {
		why := problem.Halt("Unreadable", "the Canary cannot be read: %v: correct that field", cached.Err)
		s := o.ObserveHalted(cached, p.Reader, why)
		s.readReceivers()
		return s
	}
	s := o.begin(cached, p.Reader, (*Snapshot).readPlan)
	if s.target.Observe(p); s.Halted() {
		s.observeStoredTarget()
	}
	s.fingerprintCandidate()
	s.readVersion()
	s.checkLimits()
	s.checkSteps()
	s.readJobHooks()
	s.readReceivers() // pending alerts go out even from a halted Canary
	s.readWindows()
	s.readArgoCD()
	return s
}

// ObserveHalted reads only what it takes to bring traffic back, for a Canary whose spec cannot be followed.
func (o Observer) ObserveHalted(cached *Canary, reader *kube.Reader, why v1beta1.Problem) *Snapshot {
	s := o.begin(cached, reader, func(s *Snapshot) { s.usePlan(rollout.ObservedPlan{InForce: s.Canary.Status.Plan}) })
	s.Report(why)
	s.observeStoredTarget()
	return s
}

// begin chooses the target, and reads what holds for a halted Canary too.
func (o Observer) begin(cached *Canary, reader *kube.Reader, readPlan func(*Snapshot)) *Snapshot {
	s := &Snapshot{Observer: o, Canary: cached.View, meta: cached.Meta(), Reader: reader}
	readPlan(s)
	c, obs := s.Canary, &s.Observation
	obs.Target, obs.Resources = s.kindName(c.Spec.TargetRef)+"/"+c.Spec.TargetRef.Name, c.Status.Resources
	obs.Provider, obs.ConfigUntracked = s.ProviderName(), !s.TrackConfig
	selects := func(k Kind) bool { return k.Selects(c.Spec.TargetRef, obs.Provider) }
	s.kind = &s.Kinds[slices.IndexFunc(s.Kinds, selects)]
	s.target = s.kind.New(s)
	s.NoteFlagger(cached.Meta())
	s.readCommands()
	s.readGroup()
	s.readJobs()
	return s
}

// readCommands reads the freeze and the pending command.
func (s *Snapshot) readCommands() {
	commands := &s.Observation.Commands
	commands.Freeze = freeze.Read(s.Reader, s.Canary.Namespace)
	var err error
	if commands.Pending, err = s.Canary.PendingCommand(); err != nil {
		s.Report(problem.Notice("InvalidCommand", "the annotation %s is ignored: %v: remove it, "+
			"or send a command with kubectl haldane", v1beta1.CommandAnnotation, err))
	}
}

// RequestedCommand is the command for which a revision may have to be found: the pending one, or else the undo of a
// watch that has failed, or of a group.
func (s *Snapshot) RequestedCommand() *v1beta1.Command {
	return cmp.Or(s.Observation.Commands.Pending, rollout.WatchUndo(s.Canary), s.Observation.Group.Undo(s.Canary))
}

// readWindows treats windows that cannot be parsed as ones that never open, for a run that is already waiting.
func (s *Snapshot) readWindows() {
	if s.Canary.Spec.ReleaseWindows == nil {
		return
	}
	calendar, err := window.Parse(*s.Canary.Spec.ReleaseWindows)
	if s.Observation.Start.Windows = &calendar; err != nil {
		s.Report(problem.NoNewRun("InvalidWindow", "%v", err))
	}
}

// RunSteps runs the steps of a target's Observe in order, until one halts the Canary.
func (s *Snapshot) RunSteps(steps ...func()) {
	for _, step := range steps {
		if step(); s.Halted() {
			return
		}
	}
}

// Halted reports whether a problem forbids all writes but a retreat.
func (s *Snapshot) Halted() bool { return Halts(s.Observation.Problems) }

// Halts reports whether any of the problems halts a Canary.
func Halts(problems []v1beta1.Problem) bool {
	return slices.ContainsFunc(problems, func(p v1beta1.Problem) bool { return p.Effect == v1beta1.EffectHalt })
}

// Report adds problems to the observation, each once.
func (s *Snapshot) Report(problems ...v1beta1.Problem) {
	for _, p := range problems {
		if !slices.Contains(s.Observation.Problems, p) {
			s.Observation.Problems = append(s.Observation.Problems, p)
		}
	}
}

// HasProblem reports whether the observation has a problem with that reason.
func (s *Snapshot) HasProblem(reason string) bool {
	return slices.ContainsFunc(s.Observation.Problems, func(p v1beta1.Problem) bool { return p.Reason == reason })
}

// CheckReadable halts the Canary over an object that could not be decoded, since nothing safe can be decided
// around one. It returns false then. The object may be nil.
func (s *Snapshot) CheckReadable(r kube.Resource, o *kube.Object) bool {
	if o != nil && o.Err != nil {
		s.Report(problem.Halt("Unreadable", "%s cannot be read: %v", r.Describe(o.Namespace, o.Name), o.Err))
		return false
	}
	return true
}

// ProviderName is the Canary's provider, or else the controller's.
func (s *Snapshot) ProviderName() string { return cmp.Or(s.Canary.Spec.Provider, s.Provider) }

// NoteFlagger records Flagger's last write to an object, which may be nil.
func (s *Snapshot) NoteFlagger(o *kube.Object) {
	if o != nil {
		s.Observation.FlaggerWroteAt = Later(s.Observation.FlaggerWroteAt, o.FlaggerWroteAt)
	}
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
