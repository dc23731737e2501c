package lint

import "github.com/haldane-cd/haldane/internal/resource/workload/statefulset"

// checkStatefulSet stands in for the traps that concern a clone.
func (s subject) checkStatefulSet() {
	if set := s.find(statefulset.Sets.Resource, s.Canary.Spec.TargetRef.Name); set != nil && statefulset.HasPartition(set.Object) {
		s.add(set.at("spec.updateStrategy.rollingUpdate.partition"), Error, "FixedPartition",
			"Canary "+s.Canary.Name+" sets the partition itself, so each apply would let pods change ahead of their gates", "remove the partition")
	}
}
