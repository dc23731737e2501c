package release

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// objectKind is a type of object in the app's namespace.
type objectKind schema.GroupVersionResource

var (
	canaryKind         = objectKind(v1beta1.SchemeGroupVersion.WithResource("canaries"))
	configMapKind      = objectKind{Version: "v1", Resource: "configmaps"}
	secretKind         = objectKind{Version: "v1", Resource: "secrets"}
	serviceKind        = objectKind{Version: "v1", Resource: "services"}
	deploymentKind     = objectKind{Group: "apps", Version: "v1", Resource: "deployments"}
	revisionKind       = objectKind{Group: "apps", Version: "v1", Resource: "controllerrevisions"}
	hpaKind            = objectKind{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}
	scaledObjectKind   = objectKind{Group: "keda.sh", Version: "v1alpha1", Resource: "scaledobjects"}
	traefikServiceKind = objectKind{Group: "traefik.io", Version: "v1alpha1", Resource: "traefikservices"}
)

func (a *app) objects(kind objectKind) dynamic.ResourceInterface {
	return a.dynamic.Resource(schema.GroupVersionResource(kind)).Namespace(a.namespace)
}

// awaitObject returns an object once it exists and every check returns nil for it.
func (a *app) awaitObject(kind objectKind, name string, checks ...objectCheck) (u *unstructured.Unstructured) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() (err error) {
		u, err = a.objects(kind).Get(a.t.Context(), name, metav1.GetOptions{})
		for i := 0; err == nil && i < len(checks); i++ {
			err = checks[i](u)
		}
		return err
	})
	return u
}

func (a *app) awaitNoObject(kind objectKind, name string) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		_, err := a.objects(kind).Get(a.t.Context(), name, metav1.GetOptions{})
		return assert.ErrorUnless(apierrors.IsNotFound(err), "%s/%s is not gone: %v", kind.Resource, name, err)
	})
}

func (a *app) deleteObject(kind objectKind, name string) {
	a.t.Helper()
	assert.Must(a.t, a.objects(kind).Delete(a.t.Context(), name, metav1.DeleteOptions{}))
}

// patchObject merges YAML into an object, as kubectl patch does.
func (a *app) patchObject(kind objectKind, name, patch string, subresources ...string) {
	a.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	assert.Must(a.t, err)
	_, err = a.objects(kind).Patch(a.t.Context(), name, types.MergePatchType, data,
		metav1.PatchOptions{FieldManager: "kubectl-patch"}, subresources...)
	assert.Must(a.t, err)
}

// generated lists the objects that were made for the app's Canary.
func (a *app) generated(kind objectKind) []unstructured.Unstructured {
	a.t.Helper()
	list, err := a.objects(kind).List(a.t.Context(), metav1.ListOptions{LabelSelector: "haldane.dev/canary=" + a.name})
	assert.Must(a.t, err)
	return list.Items
}

// livePods lists the pods that a selector picks and that are not terminating.
func (a *app) livePods(selector string) []corev1.Pod {
	a.t.Helper()
	list, err := a.Client.CoreV1().Pods(a.namespace).List(a.t.Context(), metav1.ListOptions{LabelSelector: selector})
	assert.Must(a.t, err)
	return slices.DeleteFunc(list.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
}

type objectCheck func(*unstructured.Unstructured) error

// fieldIs wants the field at a dotted path to equal some YAML. An absent field is null.
func fieldIs(path, want string) objectCheck {
	return func(u *unstructured.Unstructured) error {
		field, _, _ := unstructured.NestedFieldNoCopy(u.Object, strings.Split(path, ".")...)
		text, err := yaml.Marshal(field)
		var got, wanted any
		if err == nil {
			err = yaml.Unmarshal(text, &got)
		}
		if err == nil {
			err = yaml.Unmarshal([]byte(want), &wanted)
		}
		if err != nil {
			return err
		}
		diff := cmp.Diff(wanted, got)
		return assert.ErrorUnless(diff == "", "%s of %s %s (-want +got):\n%s", path, u.GetKind(), u.GetName(), diff)
	}
}

func uidIsNot(old types.UID) objectCheck {
	return func(u *unstructured.Unstructured) error {
		return assert.ErrorUnless(u.GetUID() != old, "%s %s is still the old one", u.GetKind(), u.GetName())
	}
}

// versionLog holds every version of some objects. The sandbox has one etcd, so resource versions
// order the writes to all kinds.
type versionLog struct {
	mu   sync.Mutex
	seen []objectVersion
}

type objectVersion struct {
	*unstructured.Unstructured
	order   int64
	deleted bool
}

// recordVersions logs each write to a kind from now on.
func (a *app) recordVersions(kind objectKind) *versionLog {
	a.t.Helper()
	list, err := a.objects(kind).List(a.t.Context(), metav1.ListOptions{})
	assert.Must(a.t, err)
	watcher, err := watchtools.NewRetryWatcherWithContext(a.t.Context(), list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return a.objects(kind).Watch(ctx, from)
		},
	})
	assert.Must(a.t, err)
	log := &versionLog{}
	go func() {
		for event := range watcher.ResultChan() {
			if u, ok := event.Object.(*unstructured.Unstructured); ok {
				order, _ := strconv.ParseInt(u.GetResourceVersion(), 10, 64) // etcd's revision
				log.mu.Lock()
				log.seen = append(log.seen, objectVersion{u, order, event.Type == watch.Deleted})
				log.mu.Unlock()
			}
		}
	}()
	return log
}

// of returns the versions of one object, oldest first.
func (l *versionLog) of(name string) []objectVersion {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.seen), func(v objectVersion) bool { return v.GetName() != name })
}

// awaitVersion returns the first logged version of an object for which ok holds.
func (a *app) awaitVersion(log *versionLog, name, what string, ok func(objectVersion) bool) (found objectVersion) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		versions := log.of(name)
		i := slices.IndexFunc(versions, ok)
		if i >= 0 {
			found = versions[i]
		}
		return assert.ErrorUnless(i >= 0, "none of the %d versions of %s %s", len(versions), name, what)
	})
	return found
}

// assertAlways fails the test unless an object has been logged, and check held for all its versions.
func (a *app) assertAlways(log *versionLog, name string, check objectCheck) {
	a.t.Helper()
	a.awaitVersion(log, name, "was logged", func(objectVersion) bool { return true })
	for _, v := range log.of(name) {
		assert.Must(a.t, check(v.Unstructured))
	}
}

func (v objectVersion) number(path ...string) int64 {
	n, _, _ := unstructured.NestedInt64(v.Object, path...)
	return n
}
