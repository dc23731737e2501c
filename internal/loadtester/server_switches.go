package loadtester

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
)

// byHook describes a caller that has no credentials, but whose request matches a hook that is due.
const byHook = "a webhook"

func (s *server) setSwitch(r *http.Request, to route, p payload) (reply, error) {
	caller, err := s.authorizeSwitch(r, to, p)
	if err != nil {
		return reply{}, fmt.Errorf("%w. Whoever may patch the Canary can also run: "+
			`kubectl -n %s annotate canary %s --overwrite --field-manager=haldane-cli %s="%s $(date)"`,
			err, p.Namespace, p.Name, to.kind.annotation(), to.action)
	}
	if caller == byHook { // an anonymous caller could name another revision, and so disarm a rollback
		p.Revision, p.Checksum = "", ""
	}
	if s.confirmer == nil {
		err = s.switches.update(r.Context(), p.String(), func(all switches) switches { return all.set(to, "", p) })
	} else {
		err = s.setCanarySwitch(r.Context(), to, p)
	}
	if err != nil {
		return reply{}, err
	}
	s.log.Info("Switch set",
		zap.String("route", r.URL.Path), zap.Stringer("canary", p.canaryRef), zap.String("by", caller))
	return accepted, nil
}

func (s *server) setCanarySwitch(ctx context.Context, to route, p payload) error {
	state, err := retryBriefly(ctx, func() (canaryState, error) {
		state, err := s.confirmer.get(p.canaryRef)
		if err == nil && to == (route{rollbackSwitch, openSwitch}) && state.status.runID() == "" {
			err = refuse(http.StatusConflict, "the Canary %s has no run to roll back: ask during one", p.canaryRef)
		}
		return state, err
	})
	if err != nil {
		return err
	}
	stored, _ := s.writers.LoadOrStore(p.Namespace, new(sync.Mutex))
	writer := stored.(*sync.Mutex) //nolint:forcetypeassert // it holds nothing else
	writer.Lock()
	defer writer.Unlock()
	return s.switches.update(ctx, state.uid, func(all switches) switches {
		return all.withAnnotations(s.confirmer.latest(p.canaryRef, state)).set(to, state.status.runID(), p)
	})
}

// authorizeSwitch checks that the caller may set a switch, and describes the caller for the log.
func (s *server) authorizeSwitch(r *http.Request, to route, p payload) (caller string, err error) {
	switch {
	case s.token.required():
		return "a holder of the token", nil
	case s.confirmer == nil:
		return "anyone", nil
	}
	authorization := r.Header.Get("Authorization")
	caller, err = s.reviewer.authorize(r.Context(), authorization, p.canaryRef)
	if err == nil {
		return caller, nil
	}
	switch _, unconfirmed := s.confirmer.confirm(r.Context(), to, p); {
	case unconfirmed == nil:
		return byHook, nil
	case authorization == "":
		return "", unconfirmed
	default:
		return "", err
	}
}

func (s *server) checkSwitch(ctx context.Context, kind switchKind, p payload) (reply, error) {
	isOpen := s.isOpenByName
	if s.confirmer != nil {
		isOpen = s.isOpenForCanary
	}
	open, err := isOpen(ctx, kind, p)
	if open {
		return approved, err
	}
	return forbidden, err
}

// isOpenForCanary checks a switch with its Canary's annotations applied. It writes nothing, however often they change,
// and waits briefly for a Canary that has just been made.
func (s *server) isOpenForCanary(ctx context.Context, kind switchKind, p payload) (bool, error) {
	state, err := retryBriefly(ctx, func() (canaryState, error) { return s.confirmer.get(p.canaryRef) })
	if err != nil {
		return false, err
	}
	all, err := s.switches.get(ctx, state.uid)
	state = s.confirmer.latest(p.canaryRef, state)
	if all = all.withAnnotations(state); kind == gateSwitch {
		return all.Gate.Open, err
	}
	return all.Rollback.rollsBack(state.status.runID(), p.revision()), err
}

func (s *server) isOpenByName(ctx context.Context, kind switchKind, p payload) (open bool, err error) {
	err = s.switches.update(ctx, p.String(), func(all switches) switches {
		if open = all.Gate.Open; kind == rollbackSwitch {
			all.Rollback, open = all.Rollback.claim(p.revision(), time.Now())
		}
		return all
	})
	return open, err
}
