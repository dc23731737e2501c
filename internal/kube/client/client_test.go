package client

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzFieldsAgreesWithClientGo(f *testing.F) {
	seeds := []string{
		`{}`, `{"a":[1,-0,2.0,2.5,1e3,9223372036854775807,9223372036854775808,true,false,null,{},[]]}`,
		`{"\u00e9\n":"\ud83d\ude00 \"\\ \ud800","a":1,"a":2,"":""}`,
		`{"long":"` + strings.Repeat("x", 2*maxInterned) + `"}`,
		`{"k:{}":{"v:1":{}}}`, `{"a":}`, `{"a":1`, `[]`, `{"a":1e999}`,
	}
	fuzz.Text(f, 200, seeds, func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?") // as all that an API server sends is
		var want map[string]any
		wantErr := kjson.Unmarshal([]byte(text), &want)
		got, err := Fields([]byte(text))
		switch {
		case wantErr != nil && !strings.Contains(wantErr.Error(), "after top-level value") && err == nil:
			t.Errorf("%q is accepted, and client-go says %v", text, wantErr)
		case wantErr == nil && want != nil && (err != nil || !cmp.Equal(got, want)):
			t.Errorf("%q gives %v (-want +got):\n%s", text, err, cmp.Diff(want, got))
		}
	})
}

var secrets = Collection{GroupVersionResource: schema.GroupVersionResource{
	Version: "v1", Resource: "secrets",
}, Kind: "Secret", Namespace: "shop"}

func replying(t *testing.T, status int, body string) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/namespaces/shop/secrets" {
			t.Errorf("the path is %s", r.URL.Path)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL})
	assert.Must(t, err)
	return client
}

func TestEachHandsOverItemsOrFails(t *testing.T) {
	const list = `{"items":[{"metadata":{"name":"a","managedFields":[{"fieldsV1":{"f:data":{"k:{}":{}}}}]},` +
		`"data":{"k:kept":"x"}}],"metadata":{"resourceVersion":"7"}}`
	var seen []string
	note := func(u *unstructured.Unstructured) { seen = append(seen, fmt.Sprint(u.Object)) }
	meta, err := replying(t, http.StatusOK, list).Each(t.Context(), secrets, metav1.ListOptions{}, note)
	want := []string{"map[apiVersion:v1 data:map[k:kept:x] kind:Secret " +
		"metadata:map[managedFields:[map[fieldsV1:map[f:data:map[]]]] name:a]]"}
	if err != nil || meta.ResourceVersion != "7" || !cmp.Equal(seen, want) {
		t.Errorf("got %v at %q, and %v", seen, meta.ResourceVersion, err)
	}
	for cut := range len(list) { // a part of a list would look like deletions
		if _, err := replying(t, http.StatusOK, list[:cut]).Each(t.Context(), secrets, metav1.ListOptions{},
			note); err == nil {
			t.Errorf("%q is taken for a whole list", list[:cut])
		}
	}
	const forbidden = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403}`
	if _, err := replying(t, http.StatusForbidden, forbidden).Each(t.Context(), secrets, metav1.ListOptions{},
		note); !apierrors.IsForbidden(err) {
		t.Errorf("a refusal gives %v", err)
	}
}

func TestAWatchPassesOnAnExpiryAndEndsQuietlyWhenCut(t *testing.T) {
	w, err := replying(t, http.StatusOK, `{"type":"ADDED","object":{"metadata":{"name":"a"}}}
{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}
{"type":"MODIFIED","object":{"meta`).Watch(t.Context(), secrets, metav1.ListOptions{})
	assert.Must(t, err)
	var events []watch.Event
	for event := range w.ResultChan() {
		events = append(events, event)
	}
	if len(events) != 2 || events[0].Type != watch.Added ||
		!apierrors.IsResourceExpired(apierrors.FromObject(events[1].Object)) {
		t.Errorf("the events are %v", events)
	}
}

func TestAWatchOutlastsAConnectionThatIsCut(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) <= 2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, `{"type":"ADDED","object":{"metadata":{"name":"a"}}}`)
	}))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL})
	assert.Must(t, err)
	w, err := client.Watch(t.Context(), secrets, metav1.ListOptions{})
	assert.Must(t, err)
	defer w.Stop()
	if event := <-w.ResultChan(); event.Type != watch.Added {
		t.Errorf("the first event is %v", event)
	}
}

func TestARequestInAHurryPassesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLimiter(1, 1), time.Now()
		for range 5 {
			go func() { _ = l.Wait(t.Context()) }()
		}
		synctest.Wait()
		if err := l.Wait(WithPriority(t.Context())); err != nil || time.Since(began) > 0 {
			t.Errorf("it waited for %s: %v", time.Since(began), err)
		}
		if err := l.Wait(t.Context()); err != nil || time.Since(began) != 5*time.Second {
			t.Errorf("any other waited for %s: %v", time.Since(began), err)
		}
	})
}
