package compare

import "time"

// Exposure says which requests a round of checks may judge. Its zero value is for a look outside any run.
type Exposure struct {
	// Since is when the revision had its traffic and was warm. No check covers earlier time.
	Since time.Time
	// GatherSince is how far back a check may reach, past its own interval, for enough requests.
	GatherSince time.Time
	// PrecededUntil is when the canary's requests last went to another revision.
	PrecededUntil time.Time
	// AfterFailure is true if that revision was not promoted.
	AfterFailure bool
	// Weight is the percentage of the requests that the canary has at most. It is 0 if they are aimed at it directly.
	Weight int32
	// Random is true if each request has that chance of reaching it.
	Random bool
	// Waived is true once a person has let the run go on with however few requests it gets.
	Waived bool
}
