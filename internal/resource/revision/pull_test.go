package revision

import (
	"testing"

	"github.com/haldane-cd/haldane/internal/resource/workload"
)

func TestARevisionWithNoCopyOfAPullSecretIsStillTheSource(t *testing.T) {
	name := workload.ConfigName{Kind: workload.Secret, Name: "ims.1"}
	source := Source{Template: workload.Outline{
		Configs: []workload.ConfigRef{{ConfigName: name, Pull: true}},
	}, Configs: []Config{{ConfigName: name, Hash: "new"}}}
	if !(Revision{}).HasConfig(source) {
		t.Error("a takeover would start a run")
	}
	if (Revision{Configs: []Config{{ConfigName: name, Hash: "old"}}}).HasConfig(source) {
		t.Error("new credentials would never reach the primary")
	}
}
