package controller

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/notify"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestAnAlertOutlastsAnOutageButNotAMissingSecret(t *testing.T) {
	for cause, want := range map[error]bool{
		context.DeadlineExceeded:                                  true,
		&url.Error{Op: "Get", Err: syscall.ECONNREFUSED}:          true,
		apierrors.NewServiceUnavailable("starting"):               true,
		apierrors.NewTooManyRequests("busy", 1):                   true,
		apierrors.NewNotFound(corev1.Resource("secrets"), "chat"): false,
		errors.New("the Secret has no key address"):               false,
	} {
		failure, _ := errors.AsType[*httpclient.Failure](markOutage(fmt.Errorf("cannot read: %w", cause)))
		if again := failure != nil && failure.Transient; again != want {
			t.Errorf("after %q, another attempt: %t", cause, again)
		}
	}
}

func TestAnAlertWaitsOnlyForAProviderThatMayComeBack(t *testing.T) {
	chat := []snapshot.Receiver{{Provider: &v1beta1.AlertProvider{ObjectMeta: metav1.ObjectMeta{Name: "chat"}}}}
	for name, tc := range map[string]struct {
		passes    [][]snapshot.Receiver // a minute apart
		age, want time.Duration
	}{
		"never usable":        {passes: [][]snapshot.Receiver{nil, nil}},
		"gone for a minute":   {passes: [][]snapshot.Receiver{chat, nil}, want: missingGrace - time.Minute},
		"gone for good":       {passes: [][]snapshot.Receiver{chat, nil, nil, nil, nil, nil, nil, nil}},
		"gone over a restart": {passes: [][]snapshot.Receiver{nil}, age: time.Hour, want: missingGrace - time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			started, providers := time.Now(), alertProviders{}
			for _, receivers := range tc.passes {
				providers.update(receivers)
				<-time.After(time.Minute)
			}
			began, c := time.Now(), taskCall{}
			c.Receiver.Provider.Name = "chat"
			c.Events = []v1beta1.Announcement{{Time: metav1.NewMicroTime(began.Add(-tc.age))}}
			c.provider = providers.forTask(c.Task, started)
			if failures := c.sendAlert(t.Context()); len(failures) != 1 || time.Since(began) != tc.want {
				t.Errorf("%s: it ends with %v after %s", name, failures, time.Since(began))
			}
		})
	}
}

func TestAnAlertWaitsOnlyForASecretThatWasThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cause error
		to := retryWhileMissing(func(context.Context) (notify.Destination, error) {
			return notify.Destination{}, cause
		}, time.Time{})
		missing := apierrors.NewNotFound(corev1.Resource("secrets"), "chat")
		var again []bool
		for _, cause = range []error{missing, nil, missing, missing, missing} {
			_, err := to(t.Context())
			failure, _ := errors.AsType[*httpclient.Failure](err)
			again = append(again, failure != nil && failure.Transient)
			<-time.After(missingGrace / 2)
		}
		if fmt.Sprint(again) != "[false false true true false]" {
			t.Errorf("another attempt follows: %v", again)
		}
	})
}
