// Package view describes a release for people: what the CLI prints and the dashboard draws.
// Its JSON is what `kubectl haldane -o json` promises to scripts.
package view

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Summary is one line about a Canary.
type Summary struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Target is the workload, as "<kind>/<name>".
	Target string              `json:"target"`
	Phase  v1beta1.CanaryPhase `json:"phase"`
	// Group names the CanaryGroup of which it is a member.
	Group string `json:"group,omitempty"`
	// Hold is why the run waits: for a person, or under Group for other members.
	Hold      v1beta1.Hold    `json:"hold,omitempty"`
	Suspended bool            `json:"suspended,omitempty"`
	Freeze    *v1beta1.Freeze `json:"freeze,omitempty"`
	// Message is what the Canary is doing or waiting for, or why the last run ended.
	Message string `json:"message"`
	// Weight is the canary's percentage of traffic.
	Weight int32 `json:"weight"`
	// Match words the step's match, while Weight is a percentage of only the requests that meet it.
	Match string `json:"match,omitempty"`
	// MirrorStep is true while a step gives the canary copies of requests.
	MirrorStep bool `json:"mirrorStep,omitempty"`
	// Run is the id of the run under way, or 0. Step counts from 1 to StepCount while there is one.
	Run       int64 `json:"run,omitempty"`
	Step      int   `json:"step,omitempty"`
	StepCount int   `json:"stepCount"`
	// Revision and Images are those that the phase is about.
	Revision string   `json:"revision,omitempty"`
	Images   []string `json:"images,omitempty"`
	// SecondsLeft is what the run's remaining rounds and drain take. Waits for pods and people come on top.
	SecondsLeft int64 `json:"secondsLeft,omitempty"`
	// WatchSecondsLeft is the length of the watch that is to follow the run, or else what is left of Watch.
	WatchSecondsLeft int64 `json:"watchSecondsLeft,omitempty"`
	// Watch is that of the last promotion, until another release begins.
	Watch     *v1beta1.Watch    `json:"watch,omitempty"`
	Problems  []v1beta1.Problem `json:"problems,omitempty"`
	ChangedAt *metav1.Time      `json:"changedAt,omitempty"`
}

// Release is all that is shown of one Canary.
type Release struct {
	Summary  `json:",inline"`
	Provider string           `json:"provider,omitempty"`
	Strategy v1beta1.Strategy `json:"strategy"`
	// Steps are those of the run under way, or else of the next.
	Steps     []Step       `json:"steps"`
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// StepEndsAt is when the entry of analysis.steps that the run is at has had its duration.
	StepEndsAt *metav1.MicroTime `json:"stepEndsAt,omitempty"`
	// Policy names the CanaryPolicy of the plan, or else the one that the Canary waits for.
	Policy string `json:"policy,omitempty"`
	// Plan is the analysis in force, for a Canary that has a policy or steps.
	Plan *Plan `json:"plan,omitempty"`
	// WatchSeconds is how long a revision that passes its analysis is watched.
	WatchSeconds   int64           `json:"watchSeconds,omitempty"`
	RollbackWindow *RollbackWindow `json:"rollbackWindow,omitempty"`
	Mirroring      bool            `json:"mirroring,omitempty"`
	Primary        Side            `json:"primary"`
	Canary         Side            `json:"canary"`
	// Pool is present while the weight is a share of the pods. Each side's weight is then its real share.
	Pool *v1beta1.Pool `json:"pool,omitempty"`
	// Checks holds the last result of each metric. One that is not yet measured has none.
	Checks       []v1beta1.CheckStatus `json:"checks,omitempty"`
	FailedChecks int32                 `json:"failedChecks"`
	Threshold    int32                 `json:"threshold"`
	// Comparisons holds the evidence on each metric that is compared with the primary's.
	Comparisons []v1beta1.Comparison `json:"comparisons,omitempty"`
	// Jobs are those of the latest run's hooks, oldest first.
	Jobs []v1beta1.JobRecord `json:"jobs,omitempty"`
	// History is newest first, and begins with the run under way.
	History []Run `json:"history,omitempty"`
	// Commands are those that apply now, each addressed to this very state and ready to be sent.
	Commands []v1beta1.Command `json:"commands,omitempty"`
	// Pending is a command that the controller has yet to answer.
	Pending *v1beta1.Command `json:"pending,omitempty"`
}

// Summarize describes a Canary in one line. It makes no request.
func Summarize(c *v1beta1.Canary, now time.Time) Summary {
	c = c.Planned()
	s := &c.Status
	steps, left := stepsOf(c, now)
	summary := Summary{
		Namespace: c.Namespace, Name: c.Name, Target: c.Spec.TargetRef.Kind + "/" + c.Spec.TargetRef.Name,
		Phase: s.Phase, Suspended: c.Spec.Suspend, Freeze: s.Freeze, Message: s.Message, Weight: s.RoutedWeight,
		StepCount: len(steps), Revision: s.Revision, Images: imagesOf(s, s.Revision), Problems: s.Problems,
		ChangedAt: s.LastTransitionTime, Watch: watchOf(s), WatchSecondsLeft: seconds(watchLeft(c, now)),
	}
	if !s.Covering && (s.RoutedWeight > 0 || s.Mirroring) {
		summary.Match = describeMatch(s.RoutedMatch)
	}
	if s.Group != nil {
		summary.Group = s.Group.Name
	}
	if s.ObservedGeneration == 0 {
		summary.Message = "no Haldane controller has seen this Canary yet"
	}
	if run := s.Run; run != nil {
		summary.Run, summary.Hold = run.ID, run.Steering.Hold
		summary.Revision, summary.Images = run.Revision, run.Images
		summary.Step = slices.IndexFunc(steps, func(s Step) bool { return s.State == Current }) + 1
		summary.SecondsLeft = seconds(left)
		summary.MirrorStep = s.Mirroring && run.TrafficStep > 0
		if run.Steering.PausedBy != "" {
			summary.Hold = v1beta1.HoldPaused
		}
	}
	return summary
}

// Describe returns all that the Canary itself can tell. It makes no request, so the sides lack
// their pods and scalers, which Load adds.
func Describe(c *v1beta1.Canary, now time.Time) Release {
	c = c.Planned()
	s := &c.Status
	side := func(revision string, weight int32) Side {
		return Side{Revision: revision, Images: imagesOf(s, revision), Weight: weight}
	}
	r := Release{
		Summary: Summarize(c, now), Provider: provider(c), Strategy: rollout.StrategyOf(c, features(c)),
		Mirroring: s.Mirroring, Checks: checksOf(c), Comparisons: s.Comparisons, Jobs: jobsOf(s),
		FailedChecks: s.FailedChecks, Threshold: c.Threshold(), History: History(c),
		Primary: side(s.PromotedRevision, 100-s.RoutedWeight), Canary: side(s.TakenRevision, s.RoutedWeight),
	}
	r.Steps, _ = stepsOf(c, now)
	r.Policy, r.Plan, r.RollbackWindow = policyOf(c), planOf(c), rollbackWindowOf(c)
	if !c.Spec.SkipAnalysis {
		r.WatchSeconds = seconds(c.Watch())
	}
	if s.Pool != nil {
		r.Primary.Weight, r.Canary.Weight, r.Pool = 100-s.Pool.Share, s.Pool.Share, s.Pool
	}
	if s.Run != nil {
		r.Strategy, r.StartedAt = s.Run.Strategy, &metav1.Time{Time: s.Run.StartedAt.Time}
		if s.Run.Step.Name == v1beta1.StepAnalyse {
			r.StepEndsAt = s.Run.StepEndsAt
		}
	}
	for _, verb := range rollout.Verbs {
		if command := rollout.NewCommand(c, verb); rollout.Refusal(c, command) == "" {
			r.Commands = append(r.Commands, command)
		}
	}
	r.Pending, _ = c.PendingCommand() // the controller reports a malformed one as a problem
	return r
}

func seconds(d time.Duration) int64 { return int64(d.Round(time.Second) / time.Second) }

func provider(c *v1beta1.Canary) string { return cmp.Or(c.Spec.Provider, c.Status.Provider) }

// features returns what the Canary's router can do. A provider that this build does not know is taken to split traffic.
func features(c *v1beta1.Canary) rollout.Features {
	r, err := registry.Lookup(provider(c))
	if err != nil || statefulset.IsTarget(c.Spec.TargetRef) {
		return rollout.Features{Splits: true}
	}
	return rollout.Features(r.Features())
}

func checksOf(c *v1beta1.Canary) []v1beta1.CheckStatus {
	checks := slices.Clone(c.Status.Checks)
	if run := c.Status.Run; run != nil {
		c = rollout.AtRun(c, run)
	}
	for _, metric := range c.Spec.Analysis.Metrics {
		if !slices.ContainsFunc(c.Status.Checks, func(s v1beta1.CheckStatus) bool { return s.Name == metric.Name }) {
			bounds := ptr.Deref(metric.ThresholdRange, v1beta1.ThresholdRange{})
			checks = append(checks,
				v1beta1.CheckStatus{Name: metric.Name, DryRun: metric.DryRun, Min: bounds.Min, Max: bounds.Max})
		}
	}
	return checks
}

func imagesOf(s *v1beta1.CanaryStatus, revision string) []string {
	if s.Run != nil && s.Run.Revision == revision {
		return s.Run.Images
	}
	if i := slices.IndexFunc(s.History, func(r v1beta1.RunRecord) bool { return r.Revision == revision }); i >= 0 {
		return s.History[i].Images
	}
	return nil
}
