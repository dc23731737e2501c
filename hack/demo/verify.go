package main

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/load"
)

// expectation is how the release of one image tag must end.
type expectation struct {
	tag     string
	outcome v1beta1.Outcome
	serves  string // the tag in production afterwards
}

// verify compares it with readings from before and after the release, and with replies to requests made since.
func (want expectation) verify(before, after snapshot, replies load.Outcomes) error {
	run := after.lastRun()
	failed := func(c v1beta1.CheckStatus) bool { return c.Result == v1beta1.CheckFail }
	wrong := replies.Where(func(o load.Outcome) bool {
		return o.Err != nil || o.Status != http.StatusOK || o.Version != want.serves || fromCanary(o)
	})
	switch {
	case !slices.Equal(run.Images, []string{withTag(after.canary.image, want.tag)}):
		return fmt.Errorf("run %d tried %v, and not version %s", run.ID, run.Images, want.tag)
	case run.Outcome != want.outcome:
		return fmt.Errorf("version %s should have been %s, but was %s: %s", want.tag, want.outcome, run.Outcome,
			run.Reason)
	case after.traffic.toCanary == before.traffic.toCanary:
		return fmt.Errorf("version %s was %s without having answered a request: %s", want.tag, run.Outcome, run.Reason)
	case run.Outcome == v1beta1.OutcomeRolledBack && !slices.ContainsFunc(after.status.Checks, failed):
		return fmt.Errorf("version %s was rolled back, but no check was out of bounds: %s", want.tag, run.Reason)
	case after.primary.image != withTag(after.canary.image, want.serves):
		return fmt.Errorf("the primary runs %s, and not version %s", after.primary.image, want.serves)
	case len(replies) == 0 || len(wrong) > 0:
		return fmt.Errorf("of %d new requests, these got no 200 from version %s on the primary: %s", len(replies),
			want.serves, wrong)
	}
	return nil
}
