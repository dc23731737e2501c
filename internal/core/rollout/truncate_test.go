package rollout_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestTheStatusOfTheWordiestRunLeavesRoomForItsSpec(t *testing.T) {
	m := initialized(t)
	s, text, images := m.status(), strings.Repeat("x", 2000), []string{strings.Repeat("x", 16<<10)}
	for i := range 256 {
		s.Checks = append(s.Checks, v1beta1.CheckStatus{Name: text, Message: text})
		s.Comparisons = append(s.Comparisons, v1beta1.Comparison{Name: text, Error: text})
		if i < 50 {
			facts := make([]v1beta1.Fact, 20)
			for j := range facts {
				facts[j] = v1beta1.Fact{Name: text, Value: text}
			}
			s.Outbox = append(s.Outbox,
				v1beta1.Announcement{ID: fmt.Sprint(i), Message: text, Images: images, Facts: facts})
		}
		if i < 10 {
			s.History = append(s.History,
				v1beta1.RunRecord{Outcome: v1beta1.OutcomePromoted, Reason: text, Images: images})
		}
	}
	data, err := json.Marshal(rollout.Decide(m.canary, m.observe(), m.opts, m.now).Status)
	if err != nil || len(data) > 384<<10 {
		t.Errorf("the status is %d bytes (%v)", len(data), err)
	}
}
