// Package sim runs the controller's real pass against a model cluster, through a story that a
// seed decides, and checks the safety rules of docs/safety.md after everything that happens.
//
// A story is all that happens under one seed: the apps, their releases and the faults. scenario.go draws it at random,
// and faults*.go inject the faults. process.go and tasks.go stand in for the controller's process, responses.go for
// hooks and the metric provider, and commands.go for a person who sends commands. check*.go are the oracle: the code
// that records what really happened, and checks the rules against that. plan.go adds steps, watches and policies,
// and group*.go a CanaryGroup.
//
// A trace prints the field names of spec, jobSpec, plan, step, port, release and phaseFault.
package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// A cluster that has not come to rest within these limits never will.
const (
	restTimeLimit  = time.Hour
	restEventLimit = 50_000
)

// Violation is a broken safety rule.
type Violation struct {
	Rule int
	At   model.Instant
	Text string
}

func (v Violation) String() string {
	return fmt.Sprintf("rule %d is broken at %.3f: %s", v.Rule, v.At.Seconds(), v.Text)
}

// Report is what came of one run.
type Report struct {
	// Violation is the first, which ended the run, or nil.
	Violation *Violation
	// Hits lists the faults that took effect.
	Hits []Hit
	// Outcomes lists how each release ended, in order.
	Outcomes []v1beta1.Outcome
	// Accepted lists the commands that were carried out.
	Accepted []v1beta1.CommandVerb
	// Passes and Writes count the controller's.
	Passes, Writes int
	// WritesToInitialize counts those before the first push.
	WritesToInitialize int
	// Shares counts the rounds at which the sizes of a pool were checked.
	Shares int
	// Jobs counts those that hooks ran.
	Jobs int
	// Queued counts the times that a run had to wait for a slot.
	Queued int
	// Steps describes the route and the canary's size at the end of each of analysis.steps.
	Steps []string
	// Watches lists each state that a watch has come to.
	Watches []v1beta1.WatchState
	// Returns counts the runs that the rollback window let through.
	Returns int
	Group   GroupReport
}

// Hit is a fault, and the stored phase of the Canary when it took effect.
type Hit struct {
	Fault Fault
	Phase v1beta1.CanaryPhase
}

// sim is one run.
type sim struct {
	*model.Cluster
	scenario
	Report

	// web is the app that faults aim at. apps holds it and its neighbour, if it has one.
	web     *app
	apps    []*app
	process *process
	// inPlace is set in the story of a StatefulSet, where web holds only the status.
	inPlace *inPlace
	// group is nil in a story that has none.
	group *group
	// wrote holds what users have written to each object of theirs.
	wrote map[model.Key]model.Fields
	// pushes numbers the images and the config data.
	pushes int

	activeFaults
}

// Run plays a seed's story, and writes it to trace unless that is nil.
func Run(seed uint64, trace io.Writer) Report { return play(seed, trace, func(*scenario) {}) }

// play lets a test edit the story first.
func play(seed uint64, trace io.Writer, edit func(*scenario)) Report {
	s := begin(seed, trace, edit)
	for _, release := range s.releases {
		s.web.push(release)
		s.settle()
	}
	s.stopFaults()
	s.web.repair()
	if s.checkRest(); s.guard != nil {
		s.checkDrift()
	}
	return s.Report
}

// begin plays a story up to its first push.
func begin(seed uint64, trace io.Writer, edit func(*scenario)) *sim {
	clock := &model.Clock{Rand: rand.New(rand.NewPCG(seed, 0)), Trace: trace}
	s := &sim{
		Cluster: model.NewCluster(clock), scenario: drawScenario(seed, clock), wrote: map[model.Key]model.Fields{},
	}
	s.spec.jobs = drawJobs(seed)
	drawPlatform(seed, &s.scenario)
	drawAnalysisFaults(seed, &s.scenario)
	edit(&s.scenario)
	s.spec.jobs.meddle = s.spec.jobs.meddle && len(s.phaseFaults) > 0 // a story with no faults has none of this either
	s.Logf("story", "%s", s.scenario)
	s.Startup, s.Starts, s.ProxyLag, s.EndpointLag = s.startup, s.starts, s.proxyLag, s.endpointLag
	s.Grace, s.OldKEDA, s.Nodes, s.API.Admit = s.grace, s.oldKEDA, s.spec.replicas, s.admit
	if s.API.Watch(s.checkWrite); s.guard != nil {
		s.API.ReachesGuard = s.reachesGuard
		s.API.Watch(s.scheduleSync)
	}

	s.deploy()
	s.settle()
	s.startProcess()
	if s.overQuota != "" {
		s.limitObjects(s.overQuota)
	}
	s.addCanaries()
	s.settle()
	s.WritesToInitialize = s.Writes
	return s
}

func (s *sim) stopFaults() {
	s.phaseFaults, s.writeFaults = nil, nil
	s.writesFailUntil, s.providerDownUntil, s.hooksHangUntil = 0, 0, 0
}

// settle runs until nothing is left to happen, no timer of the controller's included.
func (s *sim) settle() {
	began := s.Now()
	for events := 0; s.Violation == nil && s.Step(); events++ {
		for _, a := range s.apps {
			a.checkState()
		}
		if s.group != nil {
			s.group.checkState()
		}
		if events > restEventLimit || s.Now()-began > restTimeLimit {
			s.violate(9, "the world does not come to rest; web is %s: %s", s.web.status.Phase, s.web.status.Message)
		}
	}
}

func (s *sim) violate(rule int, format string, args ...any) {
	if s.Violation == nil {
		s.Violation = &Violation{Rule: rule, At: s.Now(), Text: fmt.Sprintf(format, args...)}
		s.Logf("ORACLE", "%s", s.Violation)
	}
}

// checkWrite checks each write, before anything can react to it.
func (s *sim) checkWrite(c model.Change) {
	if c.Resource == model.Pods || c.Resource == model.EndpointSlices {
		return
	}
	if s.checkUsersFields(c); c.Key == shop {
		s.group.groupChanged(c)
	}
	for _, a := range s.apps {
		a.checkWrite(c)
		a.checkInterceptorWrite(c)
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
