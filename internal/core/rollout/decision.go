package rollout

import (
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Decision is what should happen next to a Canary.
type Decision struct {
	Status v1beta1.CanaryStatus
	// Changed is whether Status differs from the stored one.
	Changed bool
	Intent  Intent
	// Tasks lists every slow call that is wanted now. One that is under way and not listed is to be cancelled.
	Tasks []Task
	// Events are to be emitted once Status is stored.
	Events []Event
	// Delivering is true while a deleted Canary has announcements that are worth keeping it for.
	Delivering bool
	// Ended is the run that this decision ended, if any.
	Ended *v1beta1.RunRecord
	// WakeAt is when to decide again if nothing else happens. Zero means never.
	WakeAt time.Time
}

// Intent is the state that the cluster should be in.
type Intent struct {
	// Frozen forbids every write, unless TakeBack asks for the routes to be taken off the candidate.
	Frozen, TakeBack bool
	// StoreRevision asks for the source to be stored as a revision.
	StoreRevision bool
	// Revision is the one that the stable side runs. While it is empty, there is no stable side.
	Revision string
	// Routed is true once the app's Service and routes may lead to the stable side.
	Routed bool
	// Weight is the percentage of traffic for the candidate.
	Weight int32
	// Mirror and Cookies complete the route.
	Mirror  bool
	Cookies Cookies
	// Match, if set, stands in place of analysis.match.
	Match []v1beta1.AnalysisMatch
	// Covering applies Weight to every request, whatever analysis.match says.
	Covering bool
	// StableFloor is the least size of the stable side, or 0 to leave it to its scaler.
	StableFloor int32
	// StableExact makes StableFloor the greatest size too.
	StableExact bool
	Candidate   CandidateState
	// CandidateFloor is the least size of an Active candidate.
	CandidateFloor int32
	// CandidateExact makes CandidateFloor the greatest size too.
	CandidateExact bool
	// Pause keeps the candidate's pods as they are, whatever is pushed.
	Pause bool
	// Restart, if set, is a cause for which the candidate is to replace its pods, once.
	Restart string
	// RetryPodsAt, if set, is an occasion on which the candidate is to try again for the pods that it lacks.
	RetryPodsAt time.Time
	// HandBack is how far the app of a deleted Canary is to be given back.
	HandBack HandBack
}

// Cookies are those of session affinity, as name=value.
type Cookies struct{ Canary, Primary, Expired string }

// HandBack is a stage in giving an app back to its target.
type HandBack int

// The stages of a hand-back. Each includes those before it.
const (
	// NoHandBack is for a Canary that is not being deleted.
	NoHandBack HandBack = iota
	// ClearTarget takes the traffic of a run off the target's pods.
	ClearTarget
	// RestoreTarget gives the target the promoted revision and the primary's size.
	RestoreTarget
	// RestoreTraffic points the user's Service and routes at the target.
	RestoreTraffic
	// RemovePrimary is for a target that needs the primary's room for the rest of its pods.
	RemovePrimary
	// Finalize releases the target's scaler, and then the Canary itself.
	Finalize
)

// CandidateState is what is done with the candidate side.
type CandidateState int

// The states of the candidate side.
const (
	// Untouched leaves its size and its scaler as they are.
	Untouched CandidateState = iota
	// Parked takes it to zero pods and pauses its scaler.
	Parked
	// Active lets its scaler work above a floor.
	Active
)

// Event is a Kubernetes Event on the Canary.
type Event struct {
	Warning bool
	Message string
}
