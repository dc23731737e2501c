package rollout

// noteRequestedSize remembers a size that the user gave the target, which parking would erase.
// A larger one applies at once. A smaller one applies at the promotion of the revision that it came
// with, so that a stray write to the parked target cannot shrink production at some later release.
func (d *decision) noteRequestedSize() {
	s, candidate, stable, source := &d.Status, d.obs.Candidate, d.obs.Stable, d.obs.Source.Revision
	if candidate.Requested > stable.Desired || candidate.Requested > 0 && candidate.RequestedInManifest {
		s.RequestedReplicas = candidate.Requested
	}
	resting := s.Run == nil && source != "" && (source == s.TakenRevision || source == s.PromotedRevision)
	scaled := candidate.Limits != nil || d.canary.Spec.AutoscalerRef != nil
	if resting && !scaled && s.RequestedReplicas > 0 && s.RequestedReplicas < stable.Desired && s.RequestedReplicas != s.IgnoredReplicas {
		s.IgnoredReplicas = s.RequestedReplicas
		d.warn("%s keeps its %d pods, since replicas: %d came with no revision to promote: scale the primary if that was meant",
			stable.Name, stable.Desired, s.RequestedReplicas)
	}
	if s.IgnoredReplicas >= stable.Desired {
		s.IgnoredReplicas = 0
	}
	if scaled || (resting || direct(s.Run)) && s.RequestedReplicas <= stable.Desired {
		s.RequestedReplicas = 0
	}
}

// requestedFloor is the size to which the user has raised the app, or 0.
func (d *decision) requestedFloor() int32 {
	if n := d.Status.RequestedReplicas; n > d.obs.Stable.Desired {
		return n
	}
	return 0
}

// warnOfIgnoredSize is for the start of a run whose deploy may have meant to shrink the app.
func (d *decision) warnOfIgnoredSize() {
	target, stable := d.obs.Candidate, d.obs.Stable
	if target.Requested > 0 && target.Requested < stable.Desired && !target.RequestedInManifest && target.Limits == nil {
		d.warn("%s keeps its %d pods, since replicas: %d on %s may not be from its manifest: scale the primary if that was meant",
			stable.Name, stable.Desired, target.Requested, target.Name)
	}
}
