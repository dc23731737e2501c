package loadtester

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
)

const maxSwitches = 10_000

// store keeps each Canary's switches under its UID, so that another of the same name inherits nothing. Where Canaries
// are not read, the key is the name. It is safe for concurrent use.
type store interface {
	get(ctx context.Context, key string) (switches, error)
	// update stores what change makes of them. It may call change more than once, and the last call counts.
	update(ctx context.Context, key string, change func(switches) switches) error
}

// switchesByKey holds all switches that are not the zero value, by their key.
type switchesByKey map[string]switches

func (all switchesByKey) set(key string, s switches) error {
	_, known := all[key]
	switch {
	case s == switches{}:
		delete(all, key)
	case !known && len(all) >= maxSwitches:
		return refuse(http.StatusInsufficientStorage, "%d Canaries have switches already: close some", maxSwitches)
	default:
		all[key] = s
	}
	return nil
}

// memoryStore forgets everything when the process ends.
type memoryStore struct {
	mu    sync.Mutex
	byKey switchesByKey
}

func (s *memoryStore) get(_ context.Context, key string) (switches, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byKey[key], nil
}

func (s *memoryStore) update(_ context.Context, key string, change func(switches) switches) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byKey.set(key, change(s.byKey[key]))
}

const (
	switchesKey = "switches.json"
	// savePeriod is how often new Canaries and annotations are stored, all in one write. Checks do not wait for it.
	savePeriod = time.Second
)

var configMapResource = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}

// configMapStore keeps switches in a ConfigMap that exists already, so its role can be limited to that one name.
// It reads from a cache, and so only a change costs a request.
type configMapStore struct {
	name  types.NamespacedName
	cache *watchCache[storedSwitches]
	// canaries is nil if they are not read.
	canaries canaryCaches
	// writing is held for each write, until the cache shows it.
	writing *semaphore.Weighted
}

// storedSwitches is one version of the ConfigMap.
type storedSwitches struct {
	object *unstructured.Unstructured
	// byKey is nil if nothing has been stored yet.
	byKey   switchesByKey
	corrupt error
}

func newConfigMapStore(
	ctx context.Context, client dynamic.Interface, name types.NamespacedName, cs canaryCaches, log *zap.Logger,
) *configMapStore {
	s := &configMapStore{name: name, canaries: cs, writing: semaphore.NewWeighted(1)}
	s.cache = &watchCache[storedSwitches]{
		what:      "its stored switches",
		client:    client.Resource(configMapResource).Namespace(name.Namespace),
		selector:  fields.OneTermEqualSelector(metav1.ObjectNameField, name.Name).String(),
		transform: parseSwitches,
	}
	go s.cache.run(ctx, log)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		_ = s.update(ctx, "", func(none switches) switches { return none }) // each caller is told what is wrong
	}, savePeriod)
	return s
}

func parseSwitches(object *unstructured.Unstructured, _ storedSwitches) storedSwitches {
	stored := storedSwitches{object: object}
	if text, found, _ := unstructured.NestedString(object.Object, "data", switchesKey); found {
		stored.corrupt = json.Unmarshal([]byte(text), &stored.byKey)
	}
	return stored
}

func (s *configMapStore) get(ctx context.Context, key string) (switches, error) {
	stored, err := retryBriefly(ctx, s.read)
	if err == nil && stored.byKey == nil {
		stored.byKey, err = s.refresh(nil)
	}
	return stored.byKey[key], err
}

func (s *configMapStore) update(ctx context.Context, key string, change func(switches) switches) error {
	if _, next, err := s.plan(ctx, key, change); err != nil || next == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return apiFailure("store the switch", err)
	}
	defer s.writing.Release(1)
	for {
		stored, next, err := s.plan(ctx, key, change)
		if err != nil || next == nil {
			return err
		}
		err = s.write(ctx, stored, next)
		conflict := apierrors.IsConflict(err) // another pod wrote first, as can happen while this one is being replaced
		if err != nil && !conflict {
			return apiFailure("store the switch", err)
		}
		if err := s.awaitChange(ctx, stored); err != nil || !conflict {
			return err
		}
	}
}

// plan returns what is stored, and what should be in its place, which is nil if nothing changes.
func (s *configMapStore) plan(
	ctx context.Context, key string, change func(switches) switches,
) (stored storedSwitches, next switchesByKey, err error) {
	if stored, err = retryBriefly(ctx, s.read); err != nil {
		return stored, nil, err
	}
	if next, err = s.refresh(stored.byKey); err != nil {
		return stored, nil, err
	}
	if err := next.set(key, change(next[key])); err != nil {
		return stored, nil, err
	}
	if stored.byKey != nil && maps.Equal(next, stored.byKey) {
		return stored, nil, nil
	}
	return stored, next, nil
}

// read returns the cached ConfigMap. Callers retry it, since the server may have just started.
func (s *configMapStore) read() (storedSwitches, error) {
	stored, found, err := s.cache.get(s.name)
	switch {
	case err != nil:
		return stored, err
	case !found:
		return stored, refuse(http.StatusServiceUnavailable,
			"the load tester's ConfigMap %s is missing: create it with no data, as the chart does", s.name)
	case stored.corrupt != nil:
		return stored, refuse(http.StatusServiceUnavailable,
			"the load tester's ConfigMap %s is damaged: remove its key %s, which closes every switch",
			s.name, switchesKey)
	}
	return stored, nil
}

// refresh returns the switches of the Canaries that exist, with their annotations applied. If nothing was stored, every
// annotation counts as applied already: a lost store must not open a gate or roll a release back.
func (s *configMapStore) refresh(stored switchesByKey) (switchesByKey, error) {
	next := switchesByKey{}
	if s.canaries == nil {
		maps.Copy(next, stored)
		return next, nil
	}
	add := func(state canaryState) {
		current := stored[state.uid]
		if stored == nil {
			for kind, a := range state.annotations {
				*current.of(kind) = switchState{}.markApplied(a)
			}
		}
		next[state.uid] = current.withAnnotations(state)
	}
	for _, cache := range s.canaries {
		if err := cache.each(add); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// write fails with a conflict if the ConfigMap has changed since it was read.
func (s *configMapStore) write(ctx context.Context, stored storedSwitches, next switchesByKey) error {
	text, _ := json.Marshal(next) // strings, integers and booleans never fail
	object := stored.object.DeepCopy()
	if err := unstructured.SetNestedField(object.Object, string(text), "data", switchesKey); err != nil {
		return err
	}
	_, err := s.cache.client.Update(ctx, object, metav1.UpdateOptions{})
	return err
}

// awaitChange returns once the cache has a newer version, so that a check which follows a write sees it.
func (s *configMapStore) awaitChange(ctx context.Context, from storedSwitches) error {
	_, err := retryBriefly(ctx, func() (storedSwitches, error) {
		stored, err := s.read()
		if err == nil && stored.object.GetResourceVersion() == from.object.GetResourceVersion() {
			err = apiFailure("read the switch back", errors.New("the watch lags"))
		}
		return stored, err
	})
	return err
}
