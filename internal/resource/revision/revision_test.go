package revision

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func canaryNamed(name string) *v1beta1.Canary {
	return &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
}

func cachedConfig(t *testing.T, text string) *kube.Cached[Content] {
	t.Helper()
	u := &unstructured.Unstructured{}
	assert.Must(t, yaml.Unmarshal([]byte(text), &u.Object))
	return ConfigTypes[workload.Secret].Trim(u)
}

func TestWhichConfigIsTracked(t *testing.T) {
	for text, want := range map[string]bool{
		`data: {}`:                                  true,
		`type: Opaque`:                              true,
		`type: kubernetes.io/tls`:                   true,
		`type: kubernetes.io/ssh-auth`:              true,
		`type: kubernetes.io/basic-auth`:            true,
		`type: kubernetes.io/dockerconfigjson`:      false,
		`type: kubernetes.io/service-account-token`: false,
		`metadata: {annotations: {flagger.app/config-tracking: disabled}}`: false,
		`metadata: {annotations: {flagger.app/config-tracking: enabled}}`:  true,
	} {
		if got := cachedConfig(t, text).View.Tracked; got != want {
			t.Errorf("%s: tracked is %t, want %t", text, got, want)
		}
	}
}

func TestOnlyDataChangesAConfigAndNoneIsCached(t *testing.T) {
	plain := cachedConfig(t, `{data: {a: hush}, metadata: {annotations: {note: hush}}}`)
	for text, same := range map[string]bool{
		`{data: {a: hush}, metadata: {labels: {b: c}}}`: true,
		`{data: {a: other}}`:                            false,
		`{data: {a: hush}, binaryData: {b: AA==}}`:      false,
	} {
		if got := cachedConfig(t, text).View.Hash == plain.View.Hash; got != same {
			t.Errorf("%s: same hash is %t, want %t", text, got, same)
		}
	}
	if cached := fmt.Sprint(plain.Body(), plain.Annotations); strings.Contains(cached, "hush") {
		t.Errorf("the cache holds %s", cached)
	}
}

func TestCopiesHaveValidNamesOfTheirOwn(t *testing.T) {
	long := strings.Repeat("a", 252)
	var names []string
	for _, c := range [][3]string{{"web", "map", "1"}, {"api", "map", "1"}, {"web", "map", "2"}, {
		"web", long + "b", "1",
	}, {"web", long + "c", "1"}} {
		name := digestName(canaryNamed(c[0]), workload.ConfigName{Kind: workload.ConfigMap, Name: c[1]}, c[2])
		if slices.Contains(names, name) || len(validation.IsDNS1123Subdomain(name)) > 0 {
			t.Errorf("%s is taken or invalid", name)
		}
		names = append(names, name)
	}
}

func TestTheOldestRevisionsNotInUseAreSurplus(t *testing.T) {
	var set Set
	for n := int64(13); n > 0; n-- {
		set = append(set, Revisions.Trim(encode(canaryNamed("web"), Data{ID: strconv.FormatInt(n, 10)}, n)))
	}
	kept, surplus := set.KeptAndSurplus("1", "3")
	var ids []string
	for _, r := range surplus {
		ids = append(ids, r.View.ID)
	}
	if len(kept) != 10 || !slices.Equal(ids, []string{"2", "4", "5"}) {
		t.Errorf("kept %d, and the surplus is %v", len(kept), ids)
	}
}

func TestARevisionOfANewerFormatIsNotGuessedAt(t *testing.T) {
	u := encode(canaryNamed("web"), Data{ID: "a"}, 1)
	fields.Set(u.Object, int64(format+1), "data", "format")
	if err := Revisions.Trim(u).Err; err == nil ||
		!strings.Contains(err.Error(), "run the version of Haldane that wrote it") {
		t.Errorf("got error %v", err)
	}
}
