package loadtester

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// eventKeys are the metadata that the controller adds for an event hook. No task reads them.
var eventKeys = []string{"eventMessage", "eventType", "timestamp"}

// confirmer checks a request against the Canary that it names, since anyone can send one.
type confirmer struct {
	canaryCaches
	// hosts are the patterns for this load tester's names in a hook's url.
	hosts []string
}

// confirmedHook is the hook that a call is for.
type confirmedHook struct {
	// metadata is as the Canary has it, so that nothing which the caller wrote reaches a task.
	metadata metadata
	// gated is true if the controller reaches the hook only while the Canary's gate is open.
	gated bool
}

// confirm returns the Canary's hook that a request is for, if the controller could be making this call now.
func (c *confirmer) confirm(ctx context.Context, to route, p payload) (confirmedHook, error) {
	return retryBriefly(ctx, func() (confirmedHook, error) {
		state, err := c.get(p.canaryRef)
		if err != nil {
			return confirmedHook{}, err
		}
		return c.match(state, to, p)
	})
}

// match finds the hook that a request is for. If none fits, the error is about the one that came closest.
func (c *confirmer) match(state canaryState, to route, p payload) (confirmedHook, error) {
	var elsewhere, notDue, unsafe error
	for i, hook := range state.hooks {
		host, calls := hook.calls(to)
		switch now := time.Now(); {
		case !calls || !hook.sends(p.Metadata):
		case !c.isOwnHost(host):
			elsewhere = refuse(http.StatusForbidden, "the url of the webhook %s of Canary %s names another server: "+
				"if that host is this load tester, add it to the chart's canaries.hosts", hook.Name, p.canaryRef)
		// A late call opens nothing, since the next step may have closed the switch.
		case !state.isDueOrLate(hook.group(), now), to.action == openSwitch && !state.isDue(hook.group(), now):
			notDue = refuse(http.StatusForbidden, "the %s webhook %s of Canary %s is not due: it runs only when "+
				"a release calls for it", hook.Type, hook.Name, p.canaryRef)
		case to.action == openSwitch && state.whyOpenNeedsToken(i, to.kind, now) != "":
			unsafe = refuse(http.StatusUnauthorized, "the webhook %s of Canary %s needs a token to open a switch, "+
				"since %s", hook.Name, p.canaryRef, state.whyOpenNeedsToken(i, to.kind, now))
		default:
			return confirmedHook{hook.Metadata, c.followsGate(state.hooks[:i], hook.group())}, nil
		}
	}
	return confirmedHook{}, cmp.Or(unsafe, notDue, elsewhere, refuse(http.StatusForbidden,
		"the Canary %s has no webhook with this path and exactly this metadata: add one to it", p.canaryRef))
}

// followsGate reports whether the hooks that are called before one of a group check the gate, and leave it as they
// find it.
func (c *confirmer) followsGate(earlier []webhookSpec, group hookGroup) (gated bool) {
	if isAnnounced(group.hookType) || group.hookType == v1beta1.RollbackHook { // a refusal stops none of those
		return false
	}
	for _, hook := range earlier {
		host, checks := hook.calls(route{gateSwitch, checkSwitch})
		if _, closes := hook.calls(route{gateSwitch, closeSwitch}); group.includesOrFollows(hook) && c.isOwnHost(host) {
			gated = checks || gated && !closes
		}
	}
	return gated
}

// includesOrFollows reports whether a hook is in the group, or is called just before it. A step's hooks follow those
// of the analysis, but for the pre-rollout ones, which the analysis calls only once.
func (g hookGroup) includesOrFollows(hook webhookSpec) bool {
	return hook.Type == g.hookType && (hook.Step == g.step || hook.Step == 0 && hook.Type != v1beta1.PreRolloutHook)
}

// whyOpenNeedsToken is empty if the controller is sure to call the due hook at that index, and to leave the switch open
// afterwards. Only then does an anonymous caller gain nothing by making the same call.
func (s canaryState) whyOpenNeedsToken(index int, kind switchKind, now time.Time) string {
	hookType := s.hooks[index].Type
	switch {
	case !s.isExact():
		return "the Canary's status does not show which hooks are being called"
	case kind == rollbackSwitch && isAnnounced(hookType):
		return "a " + string(hookType) + " hook can be called during the next run"
	}
	for i, other := range s.hooks {
		switch _, closes := other.calls(route{kind, closeSwitch}); {
		case other.Type != hookType, !s.isDue(other.group(), now):
		case !isAnnounced(hookType) && (i < index || other.Job != nil):
			return "it depends on the outcome of " + other.Name
		case i > index && closes:
			return other.Name + " then closes it"
		}
	}
	return ""
}

func (h webhookSpec) calls(to route) (host string, calls bool) {
	address, err := url.Parse(h.URL)
	if err != nil || h.URL == "" {
		return "", false
	}
	return address.Hostname(), routeOf(address.Path) == to
}

func (h webhookSpec) sends(sent metadata) bool {
	if h.Type != v1beta1.EventHook {
		return maps.Equal(h.Metadata, sent)
	}
	own, sent := maps.Clone(h.Metadata), maps.Clone(sent)
	for _, key := range eventKeys {
		delete(own, key)
		delete(sent, key)
	}
	return maps.Equal(own, sent)
}

func (c *confirmer) isOwnHost(host string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return slices.ContainsFunc(c.hosts, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), host) // patterns are checked at the start
		return matches
	})
}
