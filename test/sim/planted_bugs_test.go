package sim

var bugs = []bug{
	{
		name: "the target is no second owner", rule: 11, file: "reconcile/snapshot/owners.go",
		old: "if target != nil && target.DeletionTimestamp == nil {",
		new: "if target != nil && target.DeletionTimestamp != nil {",
	},
	{
		name: "apply after a failed status write", rule: 12, file: "reconcile/pass.go",
		old: "return p.afterFailedCommit(ctx, snap, d, err)",
		new: "p.applier.Apply(writing, snap.Render(d), p.now)\nreturn p.afterFailedCommit(ctx, snap, d, err)",
	},
	{
		name: "a weight does not wait for proxies to learn of the pods", rule: 12, file: "core/rollout/traffic.go",
		old: "side.ListedAt.Add(min(s.canary.Drain(), proxyLag))",
		new: "side.ListedAt",
	},
	{
		name: "a round counts without its route", rule: 12, file: "core/rollout/placement_route.go",
		old: "!r.run.Mirror || r.placement.awaitRoute(r)",
		new: "!r.run.Mirror || true",
	},
	{
		name: "a run judges the pods of the run before", rule: 13, file: "core/rollout/run.go",
		old: "run.FreshPods = source.NewConfig || d.lastRun().Outcome == v1beta1.OutcomeWithdrawn || " +
			"status.Drain != nil",
		new: "",
	},
	{
		name: "a promotion waits for no live read", rule: 13, file: "core/rollout/liveread.go",
		old: " || !r.unjudged() && !r.awaitLiveRead() {",
		new: " {",
	},
	{
		name: "no round is made while a hook hangs", rule: 14, file: "core/rollout/interim.go",
		old: "ok && !measuring && r.out.waitUntil(at)",
		new: "ok && measuring && r.out.waitUntil(at)",
	},
	{
		name: "traffic stays while the status cannot be stored", rule: 14, file: "reconcile/status.go",
		old: "changes := snap.RenderTakeBack()",
		new: "changes := snap.RenderTakeBack()[:0]",
	},
	{
		name: "traffic stays while the metrics cannot be measured", rule: 14, file: "core/rollout/stepback.go",
		old: "return min(back.Weight, run.Weight)",
		new: "return max(back.Weight, run.Weight)",
	},
	{
		name: "the primary takes the target's port at once", rule: 15, file: "reconcile/target/clone/services_ports.go",
		old: "TargetPorts: recorded.Follow(p.wanted, declared)}",
		new: "TargetPorts: p.wanted}",
	},
	{
		name: "a step ends before its duration", rule: 8, file: "core/rollout/step_entry.go", planned: true,
		old: "case passed && r.passed(run.StepEndsAt.Time):",
		new: "case passed:",
	},
	{
		name: "a match changes under traffic", rule: 3, file: "core/rollout/traffic_match.go", planned: true,
		old: "if run.MatchChange == nil {",
		new: "if status.RoutedMatch = wanted; true {\nreturn\n}\nif run.MatchChange == nil {",
	},
	{
		name: "a watch outlasts its threshold", rule: 14, file: "core/rollout/watch_rounds.go", planned: true,
		old: "w.FailedChecks >= c.Threshold()",
		new: "w.FailedChecks > c.Threshold()",
	},
	{
		name: "any earlier revision is in the rollback window", rule: 2, file: "core/rollout/earlier.go", planned: true,
		old: "return slices.ContainsFunc(RollbackWindow(s.canary, s.status), s.returnsTo) &&",
		new: "return s.canary.Spec.Analysis.RollbackWindow != nil && len(s.obs.Source.ReturnsTo) > 0 ||\nfalse &&",
	},
	{
		name: "pods do not wait for their pre-start Job", rule: 3, file: "core/rollout/step_prestart.go", planned: true,
		old: "return jobs.passed",
		new: "return jobs.failure == nil",
	},
	{
		name: "a run takes an edit of its plan", rule: 2, file: "reconcile/snapshot/plan.go", planned: true,
		old: "case kept && (latest == nil || latest.ID != stored.ID):",
		new: "case kept && latest == nil:",
	},
	{
		name: "a stage does not wait for the one before", rule: 16, grouped: true,
		file: "core/group/stage.go",
		old:  "release.Stage = remaining[0].Stage",
		new:  "release.Stage = remaining[len(remaining)-1].Stage",
	},
	{
		name: "a release does not wait for the rest of its version", rule: 16, grouped: true,
		file: "core/group/settle.go",
		old:  "case d.approved(v1alpha1.HoldVersion):",
		new:  "case len(behind) > 0 || d.approved(v1alpha1.HoldVersion):",
	},
	{
		name: "a stage takes the step of its fastest member", rule: 17, grouped: true,
		file: "core/group/stage.go",
		old:  "return min(slowest, furthest),",
		new:  "return furthest,",
	},
	{
		name: "a member is promoted without the rest of its stage", rule: 17, grouped: true,
		file: "core/rollout/group_hold.go",
		old:  "return run.Group.Promotable\n",
		new:  "return false\n",
	},
	{
		name: "all stages are undone at once", rule: 18, grouped: true,
		file: "core/group/failure.go",
		old:  "|| m.Stage < last ||",
		new:  "||",
	},
	{
		name: "a fix releases only the member that failed", rule: 18, grouped: true,
		file: "core/group/release.go",
		old:  "for _, m := range again {",
		new:  "for _, m := range again[:0] {",
	},
	{
		name: "each member sends its own verdict", rule: 19, grouped: true,
		file: "core/rollout/effects.go",
		old:  "if e.groupAlertsInstead() {",
		new:  "if false {",
	},
	{
		name: "a group at rest keeps a timer", rule: 9, grouped: true,
		file: "core/group/release.go",
		old:  "status.Phase, status.Message = d.describeRest()",
		new:  "status.Phase, status.Message = d.describeRest()\nd.waitUntil(d.now.Add(problemGrace))",
	},
}
