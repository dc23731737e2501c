package controller

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAFloodOfEventsDropsNoneOfAnotherNamespace(t *testing.T) {
	var senders []eventSender
	core, logged := observer.New(zap.WarnLevel)
	r := &eventRecorder{
		log: zap.New(core), overflowed: map[string]bool{},
		backlog: fair.NewQuota(eventBacklog), queues: map[eventSender][]*corev1.Event{},
		start: func(s eventSender) { senders = append(senders, s) },
	}
	for _, namespace := range []string{"busy", "quiet"} {
		canary := &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"}}
		for i := range map[string]int{"busy": 2 * eventBacklog, "quiet": 20}[namespace] {
			r.record(canary, rollout.Event{Message: fmt.Sprint(i)})
		}
	}
	var sent []int
	for _, sender := range senders {
		count := 0
		for event := r.next(sender); event != nil; event = r.next(sender) {
			if event.Message != fmt.Sprint(count) {
				t.Fatalf("Event %d of %s is %s", count, sender.namespace, event.Message)
			}
			count++
		}
		sent = append(sent, count)
	}
	if fmt.Sprint(sent) != "[7000 20]" || len(r.queues) > 0 {
		t.Errorf("the namespaces sent %v, and %d senders are left", sent, len(r.queues))
	}
	first := logged.Len()
	for range eventBacklog {
		r.record(&v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "busy", Name: "web"}}, rollout.Event{})
	}
	if first != 1 || logged.Len() != 2 {
		t.Errorf("one overflow is logged %d times, and two %d times", first, logged.Len())
	}
}

// restartingServer refuses some connections, and then every request.
type restartingServer struct{ down, requests int }

func (s *restartingServer) RoundTrip(*http.Request) (*http.Response, error) {
	if s.requests++; s.requests <= s.down {
		return nil, syscall.ECONNREFUSED
	}
	w := httptest.NewRecorder()
	w.WriteHeader(http.StatusForbidden)
	return w.Result(), nil
}

func TestAnEventIsTriedUntilTheAPIServerAnswers(t *testing.T) {
	for down, want := range map[int]int{0: 1, 3: 4, 100: eventRetries.Steps} {
		synctest.Test(t, func(t *testing.T) {
			server := &restartingServer{down: down}
			core, logged := observer.New(zap.WarnLevel)
			r, err := newEventRecorder(t.Context(), &rest.Config{Host: "127.0.0.1", Transport: server}, zap.New(core))
			assert.Must(t, err)
			r.record(&v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}, rollout.Event{})
			<-time.After(time.Hour)
			if synctest.Wait(); server.requests != want || logged.Len() != 1 {
				t.Errorf("with %d refused connections: %d requests, and the log %v", down, server.requests,
					logged.All())
			}
		})
	}
}
