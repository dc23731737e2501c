package loadtester

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
)

// repeatWindow is how long a claim by a revision is honoured again, for a controller that lost the reply or was
// restarted. It ends because a later run can have the same revision.
const repeatWindow = 2 * time.Minute

// switchKind is one of the two switches that each Canary has.
type switchKind string

const (
	gateSwitch     switchKind = "gate"
	rollbackSwitch switchKind = "rollback"
)

var switchKinds = []switchKind{gateSwitch, rollbackSwitch}

// annotation is the key by which whoever may patch a Canary sets this switch.
func (k switchKind) annotation() string { return "loadtester.haldane.dev/" + string(k) }

// switches is what is stored of one Canary.
type switches struct {
	// Known is true once the Canary has been seen, so that an annotation made while the server is down counts.
	Known    bool        `json:"known,omitempty"`
	Gate     switchState `json:"gate,omitzero"`
	Rollback switchState `json:"rollback,omitzero"`
}

func (s *switches) of(kind switchKind) *switchState {
	if kind == gateSwitch {
		return &s.Gate
	}
	return &s.Rollback
}

// set opens or closes one switch. run is the run under way, or empty.
func (s switches) set(to route, run string, p payload) switches {
	switch at := s.of(to.kind); {
	case to.action == closeSwitch:
		*at = at.closed()
	case to.kind == rollbackSwitch:
		*at = at.opened(run, p.revision())
	default:
		*at = at.opened("", "")
	}
	return s
}

// switchState is the state of one switch. The zero value is closed.
type switchState struct {
	Open bool `json:"open,omitempty"`
	// Revision is the one for which a rollback switch is meant. Empty means any.
	Revision string `json:"revision,omitempty"`
	// Run is the one during which it was opened. A rollback switch serves no other.
	Run string `json:"run,omitempty"`
	// ClaimedAt is the time of the claim, in Unix nanoseconds, where runs are not known.
	ClaimedAt int64 `json:"claimedAt,omitempty"`
	// Annotation and Version are the digest and version of the annotation that was last applied.
	Annotation string `json:"annotation,omitempty"`
	Version    string `json:"version,omitempty"`
}

func (s switchState) opened(run, revision string) switchState {
	s = s.closed()
	s.Open, s.Run, s.Revision = true, run, revision
	return s
}

func (s switchState) closed() switchState {
	return switchState{Annotation: s.Annotation, Version: s.Version}
}

func (s switchState) isForAnother(revision string) bool {
	return revision != "" && s.Revision != "" && revision != s.Revision
}

// rollsBack reports whether a rollback switch is open for this run and revision. The run comes from the Canary's
// status.
func (s switchState) rollsBack(run, revision string) bool {
	return s.Open && run != "" && s.Run == run && !s.isForAnother(revision)
}

// claim replaces rollsBack where Canaries are not read. The first revision to find the switch open claims
// it, and it closes when another asks or repeatWindow is over.
func (s switchState) claim(revision string, now time.Time) (next switchState, open bool) {
	taken := s.ClaimedAt != 0
	switch {
	case taken && (s.isForAnother(revision) || now.Sub(time.Unix(0, s.ClaimedAt)) > repeatWindow):
		return s.closed(), false
	case !s.Open || s.isForAnother(revision):
		return s, false
	case !taken && revision != "":
		s.Revision, s.ClaimedAt = revision, now.UnixNano()
	}
	return s, true
}

// annotationValue is the last value of a switch's annotation. It outlives its removal, which a GitOps tool may do at
// once. Each value replaces the one before, so one that keeps changing costs no more than one that changed once.
type annotationValue struct {
	// digest has one length, so that no value can fill the store. It is empty if there has been no value.
	digest string
	opens  bool
	// version is the Canary's resource version that brought the value. It is empty for a value that was there when
	// this process first saw the Canary, which may be of any age.
	version string
	// run is the one that was under way then.
	run     string
	removed bool
}

// next returns the state after a later version of the Canary. The value's first word is the command, and the rest only
// makes it differ from the last.
func (a annotationValue) next(value, version, run string) annotationValue {
	if value == "" {
		a.removed = true
		return a
	}
	sum := sha256.Sum256([]byte(value))
	digest := hex.EncodeToString(sum[:8])
	if digest == a.digest && !a.removed {
		return a
	}
	command, _, _ := strings.Cut(value, " ")
	return annotationValue{digest: digest, opens: command == string(openSwitch), version: version, run: run}
}

// withAnnotation applies each value once, so that a hook can close what a person opened.
func (s switchState) withAnnotation(a annotationValue) switchState {
	applied := a.digest == s.Annotation && (a.version == "" || a.version == s.Version)
	switch {
	case a.digest == "" || applied:
		return s
	case a.opens:
		return s.markApplied(a).opened(a.run, "")
	default:
		return s.markApplied(a).closed()
	}
}

// markApplied records an annotation as applied, without acting on it.
func (s switchState) markApplied(a annotationValue) switchState {
	s.Annotation, s.Version = a.digest, a.version
	return s
}

// withAnnotations applies a Canary's annotations. Those that a new Canary came with are only marked as applied: they
// may be from a backup.
func (s switches) withAnnotations(state canaryState) switches {
	for kind, a := range state.annotations {
		at := s.of(kind)
		if !s.Known && a.version == "" {
			*at = at.markApplied(a)
		}
		*at = at.withAnnotation(a)
	}
	s.Known = true
	return s
}
