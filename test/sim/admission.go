package sim

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// What the cluster's policies do to the controller's writes: quotas, and webhooks that alter or refuse them.

const stampAnnotation = "policy.example.com/admitted-at"

func (s *sim) admit(r model.Request, old *model.Object, next jsonObject) (jsonObject, error) {
	forbid := func(cause error) (jsonObject, error) {
		s.Logf("FAULT", "%s %s is forbidden: %v", r.Verb, r.Key, cause)
		s.process.refusals++
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: string(r.Resource)}, r.Name, cause)
	}
	hasTemplate := (r.Resource == model.Deployments || r.Resource == model.DaemonSets) && r.Verb != "scale"
	switch {
	case old == nil && s.Now() < s.quotaUntil[r.Resource]:
		return forbid(fmt.Errorf("exceeded quota: team, requested: count/%s=1", r.Resource))
	case r.Verb == "status" && s.refusesStatus(r.Key):
		return forbid(errors.New("admission webhook denied the request"))
	case hasTemplate && s.stamped:
		stamp := s.Time().Format(time.RFC3339Nano)
		return model.Merge(next, model.Nest(stamp, "spec", "template", "metadata", "annotations", stampAnnotation)), nil
	default:
		return next, nil
	}
}

func (s *sim) refusesStatus(key model.Key) bool {
	if key == shop {
		return s.Now() < s.group.statusRefusedUntil
	}
	a := s.appNamed(key.Name)
	return a != nil && s.Now() < a.statusRefusedUntil
}

// refuseStatus keeps an app's status from being stored for a while. Its traffic can still be taken back.
func (a *app) refuseStatus() bool {
	lasting := pick(a.Rand, 2*time.Second, 30*time.Second)
	a.statusRefusedUntil = max(a.statusRefusedUntil, a.Now()+lasting)
	a.downtime.extend(a.Now(), lasting)
	a.group.noteDowntime(lasting)
	return true
}

// limitObjects forbids new objects of a type for a while.
func (s *sim) limitObjects(r model.Resource) {
	lasting := pick(s.Rand, 3*time.Second, 10*time.Second, progressDeadline+10*time.Second)
	s.Logf("quota", "allows no more %s for %s", r, lasting)
	if s.quotaUntil == nil {
		s.quotaUntil = map[model.Resource]model.Instant{}
	}
	s.quotaUntil[r] = max(s.quotaUntil[r], s.Now()+lasting)
	s.After(lasting, func() { s.Logf("quota", "on %s is raised", r) }) // the story waits for it
	if r == model.Revisions || r == model.Secrets {
		return
	}
	for _, a := range s.apps { // what is deleted cannot be made again until the retry after that
		a.quotaBlockedAt = max(a.quotaBlockedAt, s.Now()+2*lasting)
	}
}

func (a *app) limitAnyObjects() bool {
	a.limitObjects(pick(a.Rand, model.Services, model.ConfigMaps, model.Secrets, model.Revisions,
		model.TraefikServices))
	return true
}

// limitPods leaves room for few pods or none, briefly or for longer than a run and its deadline.
func (a *app) limitPods() bool {
	if a.PodQuota() > 0 {
		return false
	}
	lasting := pick(a.Rand, 5*time.Second, 2*progressDeadline)
	a.SetPodQuota(max(a.PodCount()+pick(a.Rand, 0, 0, 1, 2), 1))
	a.After(lasting, func() { a.SetPodQuota(0) })
	for _, each := range a.apps {
		each.noteInterference(lasting)
	}
	return true
}

// noteQuota excuses a promotion that a quota blocks, unless the pods of a canary that could make room are the cause.
func (a *app) noteQuota() {
	if !a.primary.Refused() {
		return
	}
	full := a.PodCount()-len(a.target.Pods) >= a.PodQuota()
	covers := a.needsCover() || a.primary.Ready() == 0
	if full || covers {
		a.quotaBlockedAt = max(a.quotaBlockedAt, a.Now()+progressDeadline)
	}
}

// noteStamp excuses the outage when admission makes a rollout of a write that changes no template, to a side that
// serves and stops all of its pods at once. A hand-back and the end of a surge cannot do without one.
func (a *app) noteStamp(c model.Change, side *model.Workload) {
	if !a.stamped || c.By != kube.FieldManager || c.Old == nil || c.New == nil || !side.MayStopAll() {
		return
	}
	same := func(field string) bool {
		return reflect.DeepEqual(model.At[any](c.Old.Fields, "spec", field), model.At[any](c.New.Fields, "spec", field))
	}
	surged := side == a.primary && (!same("strategy") || !same("updateStrategy"))
	if a.deletedAt > 0 || a.recreated || surged {
		a.outageExcused = true
	}
}
