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
		old: "if !r.awaitLiveRead() {",
		new: "if false {",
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
}
