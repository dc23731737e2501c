package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

const user = model.User

// app is one workload with its Canary: what its user has asked for, and what the oracle has seen of it.
type app struct {
	*sim
	name            string
	spec            spec
	image           string
	target, primary *model.Workload
	traffic         *model.Traffic
	// pushed lists the versions that the user has asked for, in order.
	pushed []model.Version
	// broken is a version whose pods no longer start in the primary.
	broken model.Version
	// damaged is true after a fault that only a new release can mend.
	damaged bool
	// statusRefusedUntil is when its status can be stored again.
	statusRefusedUntil model.Instant
	// repairing is true once the story is over, and its last release must pass.
	repairing bool
	// status is the stored one. It times faults, and is itself checked.
	status v1beta1.CanaryStatus

	// services names its three, in the order of model.Suffixes.
	services []string
	// ports holds where each image listens.
	ports map[string]port

	downtime downtime
	history  history
	pool     pool
	jobs     jobRecords
	secrets  secrets
	wiring   wiring
	plans    plans
	progress progress
	watch    watchRecord
	earlier  earlier
	member   member
	record
	commands
}

func (a *app) key(r model.Resource, suffix string) model.Key {
	return model.Key{Resource: r, Name: a.name + suffix}
}

// appNamed returns nil for a name that is no app's.
func (s *sim) appNamed(name string) *app {
	if i := slices.IndexFunc(s.apps, func(a *app) bool { return a.name == name }); i >= 0 {
		return s.apps[i]
	}
	return nil
}

func (a *app) desired() model.Version { return a.pushed[len(a.pushed)-1] }

// deploy starts the apps as they run before they have a Canary.
func (s *sim) deploy() {
	s.write(settings, manifest(settings.Name, model.Nest(s.newName("c", good), "data", "value")))
	s.write(password, manifest(password.Name, model.ConfigData(model.Secrets, s.newName("s", good))))
	s.write(chat,
		manifest(chat.Name, jsonObject{"spec": jsonObject{"type": "slack", "address": "http://chat.invalid/"}}))
	s.web = s.addApp("web", s.spec)
	if s.neighbour != nil {
		s.addApp("api", *s.neighbour)
	}
	if s.grouped != nil {
		s.deployGroup()
	}
}

func (s *sim) addApp(name string, spec spec) *app {
	if spec.ownService = spec.ownService || spec.route != madeRoute; spec.daemonSet {
		spec.replicas = s.Nodes
	}
	a := &app{
		sim: s, name: name, spec: spec, image: s.newName("v", good),
		target: s.Workload(name), primary: s.Workload(name + "-primary"), traffic: s.AddTraffic(name),
	}
	a.record, a.traffic.Queued = newRecord(spec), spec.pooled()
	for _, suffix := range model.Suffixes {
		a.services = append(a.services, name+suffix)
	}
	a.ports = map[string]port{a.image: spec.port}
	s.apps = append(s.apps, a)
	a.noteSource()
	s.write(a.key(a.spec.kind(), ""), spec.workload(name, a.image))
	if spec.budget {
		a.writeBudget("")
	}
	if spec.intercepted() {
		a.writeInterceptorRoute()
	}
	if spec.ownService {
		s.write(a.key(model.Services, ""), spec.service(name))
	}
	if spec.route != madeRoute {
		a.writeRoute()
	}
	if spec.scaler != "" {
		s.SetDemand(a.traffic, spec.replicas)
		s.write(a.key(spec.scaler, ""), spec.autoscaler(name))
	}
	return a
}

func (s *sim) addCanaries() {
	for _, a := range s.apps {
		a.writeCanary()
	}
}

// write patches an object as its user.
func (s *sim) write(key model.Key, patch jsonObject) {
	s.wrote[key] = model.Merge(s.wrote[key], patch)
	s.API.Patch(user, key, patch)
}

func (s *sim) remove(key model.Key) {
	delete(s.wrote, key)
	s.API.Delete(user, key)
}

// writeCanary gives the Canary exactly the app's spec, and makes it if there is none.
func (a *app) writeCanary() {
	key := a.key(model.Canaries, "")
	a.required.relaxFor(a.spec)
	a.notePlan()
	a.writePolicy()
	a.write(key, model.Replacement(a.wrote[key], a.spec.canary(a.name)))
}

// newName returns a new name for an image or for config data.
func (s *sim) newName(prefix string, q quality) string {
	s.pushes++
	return fmt.Sprintf("%s%d-%s", prefix, s.pushes, q)
}

func (q quality) is(label string) bool { return strings.HasSuffix(label, string(q)) }

func (a *app) push(r release) {
	if r.back > 0 {
		a.goBack(r)
		return
	}
	v := a.desired()
	if r.image != "" {
		v.Image = a.newName("v", r.image)
		a.ports[v.Image] = a.nextPort()
	}
	if r.config != "" {
		v.Config = a.newName("c", r.config)
	}
	a.setVersion(v)
}

// setVersion makes the target and its config amount to a version.
func (a *app) setVersion(v model.Version) {
	a.image = v.Image
	if serving := !a.handedOver || a.status.PromotedRevision == ""; serving && a.target.MayStopAll() {
		a.outageExcused = true // the push stops every pod
	}
	a.listenOn(a.ports[v.Image])
	if a.spec.config {
		a.write(settings, model.Nest(v.Config, "data", "value"))
	}
	a.write(a.key(a.spec.kind(), ""), model.Nest(a.spec.template(a.name, v.Image), "spec", "template"))
	for _, each := range a.apps {
		each.noteSource()
	}
}

func (a *app) noteSource() {
	v := model.Version{Image: a.image}
	if a.spec.config {
		v.Config = model.ConfigValue(a.API.Get(settings))
	}
	if len(a.pushed) == 0 || a.desired() != v {
		a.Logf(user, "asks for %s in %s", v, a.name)
		a.notePushForPreStart(v)
		a.group.notePush(a, v)
		a.pushed, a.pushedBeforeAt, a.pushedAt = append(a.pushed, v), a.pushedAt, a.Now()
		a.noteInterference(0)
		a.runsAllowed++
	}
}

// starts reports whether a version's pods become ready in a Deployment.
func (s *sim) starts(deployment string, v model.Version) bool {
	name, isPrimary := strings.CutSuffix(deployment, model.PrimarySuffix)
	if !isPrimary {
		return !dead.is(v.Image)
	}
	return !dead.is(v.Image) && !fragile.is(v.Image) && v != s.appNamed(name).broken
}

// faulty reports whether a version fails its measurements.
func (a *app) faulty(v model.Version) bool {
	return bad.is(v.Image) || a == a.web && bad.is(v.Config) || a.recordOf(v).turnedBad
}

// noteInterference notes that something other than the release's own course acts on the app, now and for a while.
func (a *app) noteInterference(lasting time.Duration) {
	a.interferenceUntil = max(a.interferenceUntil, a.Now()+lasting)
}
