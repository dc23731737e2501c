package cli

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/cli/serviceproxy"
)

func TestBacktestReachesPrometheusByTheFlagsOfDoctor(t *testing.T) {
	e := newEnv(Streams{})
	backtest, doctor := newBacktest(e).Flags(), newDoctor(e).Flags()
	for _, name := range []string{serviceproxy.ForwardFlag, serviceproxy.SecretsFlag, "controller-args"} {
		if got, want := backtest.Lookup(name), doctor.Lookup(name); got == nil || got.Usage != want.Usage ||
			got.Value.Type() != want.Value.Type() {
			t.Errorf("--%s is %+v, want %+v", name, got, want)
		}
	}
}

func TestBacktestReadsASecretOnlyWhenTold(t *testing.T) {
	checks := []analysis.Check{
		{Name: "open"}, {Name: "guarded", Secret: &types.NamespacedName{Namespace: "shop", Name: "token"}},
	}
	if err := (backtestFlags{}).checkUsable(checks); err == nil ||
		!strings.Contains(err.Error(), "needs Secret shop/token: pass --use-secrets") {
		t.Errorf("without the flag, got %v", err)
	}
	if err := (backtestFlags{useSecrets: true}).checkUsable(checks); err != nil {
		t.Errorf("with the flag, got %v", err)
	}
}
