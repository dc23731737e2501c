package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var plannedStory = story{"PlannedStory", RunPlanned}

func TestPlans(t *testing.T) {
	seeds, steps, returns, watches := oneIn(40, 20), 0, 0, map[v1beta1.WatchState]int{}
	plannedStory.check(t, seeds, func(report Report) {
		steps, returns = steps+len(report.Steps), returns+report.Returns
		for _, state := range report.Watches {
			watches[state]++
		}
	})
	t.Logf("%d seeds, %d steps, %d returns, watches %v", seeds.count, steps, returns, watches)
	if coversEverything() && (steps == 0 || returns == 0 || watches[v1beta1.WatchPassed] == 0 ||
		watches[v1beta1.WatchUndone] == 0) {
		t.Error("the seeds lack a step, a return in the window, a watch that passes or one that is undone")
	}
}

func TestPlannedStory(t *testing.T) { plannedStory.replay(t) }

// fixedStory has no fault but what a user does, and says what must come of it.
type fixedStory struct {
	name     string
	edit     func(*spec)
	releases []release
	act      func(*app)
	want     ending
}

// ending is the part of a Report that no crash may change.
type ending struct {
	outcomes []v1beta1.Outcome
	accepted []v1beta1.CommandVerb
	watches  []v1beta1.WatchState
	steps    []string
	jobs     int
}

const (
	promoted   = v1beta1.OutcomePromoted
	unanalysed = v1beta1.OutcomeSkippedAnalysis
	rolledBack = v1beta1.OutcomeRolledBack
	withdrawn  = v1beta1.OutcomeWithdrawn
)

func withPreStart(s *spec) { s.jobs.types = []v1beta1.HookType{v1beta1.PreStartHook} }

func withPolicy(s *spec) {
	s.useSteps([]step{{weight: 10, duration: 3 * time.Second}, {weight: 50}})
	s.plan.policy = true
}

var fixedStories = []fixedStory{
	{
		name: "QA first, and then weights that repeat and fall",
		edit: func(s *spec) {
			s.provider, s.replicas = gatewayAPI, 4
			s.useSteps([]step{
				{weight: 100, match: true, pods: 1, approve: true},
				{weight: 50, duration: 3 * time.Second, hooks: stepHookTypes},
				{weight: 50, keeps: true, metric: true},
				{weight: 25, pods: 1},
				{},
				{mirror: true, pods: 2},
			})
		},
		releases: []release{{image: good}},
		want: ending{
			outcomes: []v1beta1.Outcome{promoted}, accepted: []v1beta1.CommandVerb{v1beta1.VerbApprove},
			steps: []string{
				"100% of matches on 1", "50% on 2", "50% on 2", "25% on 1", "0% on 1", "copies on 2",
			},
		},
	},
	{
		name: "a run that has skipped its steps starts again when skipAnalysis is removed",
		edit: func(s *spec) {
			s.skip = true
			s.useSteps([]step{{weight: 10, approve: true}})
		},
		releases: []release{{image: bad}}, act: removeSkip,
		want: ending{outcomes: []v1beta1.Outcome{withdrawn, rolledBack}},
	},
	{
		name:     "a watch passes",
		edit:     func(s *spec) { s.plan.watch = 3 * time.Second },
		releases: []release{{image: good}},
		want:     ending{outcomes: []v1beta1.Outcome{promoted}, watches: []v1beta1.WatchState{v1beta1.WatchPassed}},
	},
	{
		name: "a watch fails, and only a later push of that version is released, with an analysis",
		edit: func(s *spec) { s.plan.watch, s.plan.window = 5*time.Second, 2 },
		// The second is a revert to the promoted version, and the third brings back the undone one.
		releases: []release{{image: latent}, {back: 1}, {back: 1}},
		want: ending{
			outcomes: []v1beta1.Outcome{promoted, unanalysed, promoted, unanalysed},
			accepted: []v1beta1.CommandVerb{v1beta1.VerbApprove}, // its image was undone
			watches: []v1beta1.WatchState{
				v1beta1.WatchUndoing, v1beta1.WatchUndone, v1beta1.WatchUndoing, v1beta1.WatchUndone,
			},
		},
	},
	{
		name:     "a revert in the window passes a freeze, and the version that it leaves is analysed again",
		edit:     func(s *spec) { s.plan.window = 2 },
		releases: []release{{image: good}, {back: 1, frozen: true}, {back: 1}},
		want:     ending{outcomes: []v1beta1.Outcome{promoted, unanalysed, promoted}},
	},
	{
		name: "a pre-start Job that fails starts nothing, and one that has passed is not run again",
		edit: withPreStart,
		// The last two go back to the promoted version, and then to the bad one.
		releases: []release{{image: dead}, {image: bad}, {back: 2}, {back: 1}},
		want:     ending{outcomes: []v1beta1.Outcome{rolledBack, rolledBack, rolledBack}, jobs: 2},
	},
	{
		name: "a pre-start Job that passes during an outage of the API server has passed", edit: withPreStart,
		releases: []release{{image: good}}, act: outlastJob,
		want: ending{outcomes: []v1beta1.Outcome{promoted}, jobs: 1},
	},
	{
		name: "a push lets a pre-start Job finish", edit: withPreStart,
		releases: []release{{image: good}}, act: pushGood,
		want: ending{outcomes: []v1beta1.Outcome{withdrawn, promoted}, jobs: 2},
	},
	{
		name: "a run keeps its plan through an edit of its policy", edit: withPolicy,
		releases: []release{{image: good}, {image: good}}, act: shortenSteps,
		want: ending{
			outcomes: []v1beta1.Outcome{promoted, promoted}, steps: []string{"10% on 1", "50% on 1", "30% on 1"},
		},
	},
	{
		name: "a run outlasts its policy, and the next waits for it", edit: withPolicy,
		releases: []release{{image: good}}, act: outlastPolicy,
		want: ending{
			outcomes: []v1beta1.Outcome{promoted, promoted},
			steps:    []string{"10% on 1", "50% on 1", "10% on 1", "50% on 1"},
		},
	},
}

func pushGood(a *app) { a.push(release{image: good}) }

// outlastJob takes the API server away for longer than a Job's time limit. The Job's watch is the last to come back.
func outlastJob(a *app) {
	lasting := jobTimeout + 5*time.Second
	a.watchesDownUntil, a.serverDownUntil = a.Now()+lasting, a.Now()+lasting
	a.process.watches.Break(lasting, 0)
	a.stall(jobResource, lasting+maxRelistDelay)
}

func removeSkip(a *app) {
	a.noteSkip()
	a.spec.skip, a.editedAt = false, a.Now()
	a.runsAllowed++
	a.writeCanary()
}

func shortenSteps(a *app) {
	a.spec.plan.steps, a.editedAt = []step{{weight: 30}}, a.Now()
	a.writeCanary()
}

func outlastPolicy(a *app) {
	a.deletePolicyFor(time.Minute)
	a.After(45*time.Second, func() { pushGood(a) })
}

func (f fixedStory) play(kind Fault, write int) Report {
	return play(1, nil, func(s *scenario) {
		*s = scenario{
			startup: time.Second, releases: f.releases, crashKind: kind, crashAt: write, midRun: f.act,
			spec: spec{
				provider: traefik, weighted: true, ladder: []int{25, 50}, steps: 1, interval: 2 * time.Second,
				threshold: 2, readyPercent: 100, replicas: 1, surge: 2,
			},
		}
		f.edit(&s.spec)
	})
}

func (e ending) describes(r Report) bool {
	return r.Violation == nil && slices.Equal(r.Outcomes, e.outcomes) && slices.Equal(r.Accepted, e.accepted) &&
		slices.Equal(r.Watches, e.watches) && slices.Equal(r.Steps, e.steps) && r.Jobs == e.jobs
}

// A crash after each write leaves every state that can be stored. One before a write differs only in the time and the
// answers that it loses, so the later ranges of a soak try those.
func TestACrashAtAnyWriteChangesNoPlan(t *testing.T) {
	kind := CrashAfterWrite
	if *firstSeed > 1 {
		kind = CrashBeforeWrite
	}
	for _, f := range fixedStories {
		t.Run(f.name, func(t *testing.T) {
			calm := f.play("", 0)
			if !f.want.describes(calm) {
				t.Fatalf("with no crash: %+v, violation %v; want %+v", calm, calm.Violation, f.want)
			}
			// Other tests crash at the writes that come before the first push.
			each(calm.Writes-calm.WritesToInitialize, func(n int) {
				write := calm.WritesToInitialize + n
				if got := f.play(kind, write); len(got.Hits) != 1 || !f.want.describes(got) {
					t.Errorf("%s, number %d: %+v, violation %v", kind, write, got, got.Violation)
				}
			})
		})
	}
}
