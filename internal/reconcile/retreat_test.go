package reconcile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// exposedFleet returns a controller whose run has just been given 10% of the traffic.
func exposedFleet(t *testing.T) (*fleet, *member) {
	t.Helper()
	f := newFleet(t, 1)
	f.endpoints = true
	m := f.start("", "")
	f.expect(v1beta1.PhaseInitialized, "")
	for f.push("app:2"); !f.routesToCanary(); {
		f.Step()
	}
	return f, m
}

func (f *fleet) routesToCanary() bool {
	route := f.API.Fields(model.Key{Resource: model.TraefikServices, Name: "web"})
	return strings.Contains(fmt.Sprint(route["spec"]), "web-canary")
}

func (f *fleet) abort() {
	const command = `{"id":1,"uid":%q,"verb":"abort","run":1,"revision":%q}`
	f.patch(web, fmt.Sprintf(`{metadata: {annotations: {%s: '`+command+`'}}}`,
		v1beta1.CommandAnnotation, f.API.Get(web).UID, f.status("run", "revision")))
}

func (f *fleet) expectTraffic(after time.Duration, want bool) {
	f.t.Helper()
	if f.pass(after); f.routesToCanary() != want {
		f.t.Fatalf("at %s the canary has traffic: %t, with the warnings %q", f.Now(), !want, f.warnings)
	}
}

func TestOnlyTheRouteIsWrittenWithNoStatus(t *testing.T) {
	f, m := exposedFleet(t)
	f.intercept = func(_ *member, r model.Request) error {
		if r.Verb == "status" {
			return errors.New("refused")
		}
		if r.Writes() && r.Resource != model.TraefikServices {
			t.Errorf("%s on %s, with no status", r.Verb, r.Key)
		}
		return nil
	}
	f.abort()
	f.expectTraffic(2*time.Second, false)
	m.kill()
	f.start("", "")
	f.expectTraffic(time.Minute, false)
	f.intercept = nil
	f.expect(v1beta1.PhaseFailed, "")
	f.expectRest()
}

// unfilled is a feed whose first list never comes.
type unfilled struct{ kube.Feed }

func (unfilled) Synced() <-chan struct{} { return nil }

func TestTrafficLeavesWhileACacheCannotBeFilled(t *testing.T) {
	for name, aborted := range map[string]bool{"at an abort": true, "when nobody has judged it for long": false} {
		t.Run(name, func(t *testing.T) {
			f, m := exposedFleet(t)
			m.kill()
			f.unlisted = "configmaps"
			m = f.start("", "")
			f.expectTraffic(10*time.Second, true)
			if aborted {
				f.abort()
				f.expectTraffic(2*time.Second, false)
			}
			f.expectTraffic(15*time.Second, false)
			f.expectWarning("cannot be listed yet")
			m.kill()
			f.unlisted = ""
			f.start("", "")
			outcomes := map[bool]v1beta1.CanaryPhase{true: v1beta1.PhaseFailed, false: v1beta1.PhaseSucceeded}
			f.expect(outcomes[aborted], "")
		})
	}
}

func TestACoverOutlastsAnAbortWhileThePrimaryHasNoServiceAndACacheCannotBeFilled(t *testing.T) {
	f, m := exposedFleet(t)
	primary := model.Key{Resource: model.Services, Name: "web-primary"}
	f.intercept = func(_ *member, r model.Request) error {
		if r.Writes() && r.Key == primary {
			return errors.New("refused")
		}
		return nil
	}
	f.API.Delete("user", primary)
	for !model.At[bool](f.API.Fields(web), "status", "covering") {
		f.Step()
	}
	m.kill()
	f.unlisted = "configmaps"
	f.start("", "")
	f.abort()
	f.expectTraffic(time.Minute, true)
}

func TestACoverEndsThoughTheSpecNamesAnotherApp(t *testing.T) {
	f, _ := exposedFleet(t)
	primary := model.Key{Resource: model.Services, Name: "web-primary"}
	f.API.Delete("user", primary)
	for !model.At[bool](f.API.Fields(web), "status", "covering") || f.API.Get(primary) == nil {
		f.Step()
	}
	f.patch(web, "{spec: {targetRef: {name: other}}}")
	f.expectTraffic(time.Minute, false)
}
