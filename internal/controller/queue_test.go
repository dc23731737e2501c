package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestPrioritizedCanariesGoFirstForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lanes
		queue := l.newQueue(1)
		defer queue.ShutDown()
		add := func(names string) {
			for _, name := range names {
				queue.Add(types.NamespacedName{Name: string(name)})
			}
		}
		drain := func() (names string) {
			for queue.Len() > 0 {
				key, _ := queue.Get()
				names += key.Name
				queue.Done(key)
			}
			return names
		}
		add("abc")
		l.prioritize(types.NamespacedName{Name: "c"})
		l.prioritize(types.NamespacedName{Name: "e"})
		if add("cde"); drain() != "ceabd" {
			t.Error("c, which was waiting, and e, which was not, should have gone first")
		}
		<-time.After(priorityPeriod)
		synctest.Wait()
		if add("ace"); drain() != "ace" || len(l.prioritized.counts) > 0 {
			t.Errorf("still prioritized: %v", l.prioritized.counts)
		}
	})
}

func TestABusyNamespaceLeavesWorkersForOthersEvenFromTheFastLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lanes
		queue := l.newQueue(16)
		defer queue.ShutDown()
		add := func(namespace string, count int, pinned bool) {
			for i := range count {
				key := types.NamespacedName{Namespace: namespace, Name: fmt.Sprint(i)}
				if pinned {
					l.pin(key)
				}
				queue.Add(key)
			}
		}
		// No pass ends, as when all wait for the rate limit.
		start := func() (namespaces string) {
			for l.ready() {
				key, _ := queue.Get()
				l.workers.Take(key.Namespace)
				namespaces += key.Namespace
			}
			return namespaces
		}
		add("a", 500, true)
		if started := start(); started != strings.Repeat("a", 16) {
			t.Errorf("alone, the namespace started %s", started)
		}
		add("b", 5, false)
		add("c", 5, true)
		if started := start(); started != "cc" {
			t.Errorf("the reserve went to %q, and not to the rollbacks of another namespace", started)
		}
	})
}

func TestNamespacesTakeTurnsWithinALane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lanes
		queue := l.newQueue(1)
		defer queue.ShutDown()
		for i, namespace := range "aaaabbc" {
			queue.Add(types.NamespacedName{Namespace: string(namespace), Name: fmt.Sprint(i)})
		}
		var order string
		for queue.Len() > 0 && l.waitForWorker(t.Context()) {
			key, _ := queue.Get()
			order += key.Namespace
			l.workers.Take(key.Namespace).Go(t.Context(), func(context.Context) { <-time.After(time.Second) }, nil)
		}
		if l.workers.Wait(); order != "abcabaa" {
			t.Errorf("the order is %s", order)
		}
	})
}

func TestEachPassReplacesTheTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, rang := time.Now(), make(chan string, 10)
		all := timers{wake: func(key types.NamespacedName) { rang <- fmt.Sprint(key.Name, " ", time.Since(began)) }}
		set := func(name string, times ...time.Time) {
			for _, at := range times {
				all.set(types.NamespacedName{Name: name}, at)
			}
		}
		minute := func(n int) time.Time { return began.Add(time.Duration(n) * time.Minute) }

		set("overdue", minute(-1))
		set("sooner", minute(5), minute(1))
		set("later", minute(1), minute(2))
		set("withdrawn", minute(1), time.Time{})
		set("at rest", time.Time{})
		set("stopped", minute(20))
		if got := len(all.pending); got != 4 {
			t.Errorf("%d timers are kept, want 4", got)
		}
		time.Sleep(3 * time.Minute)
		set("sooner", minute(4))
		time.Sleep(7 * time.Minute)
		all.stop()
		time.Sleep(time.Hour)

		var got []string
		for len(rang) > 0 {
			got = append(got, <-rang)
		}
		if want := []string{"overdue 0s", "sooner 1m0s", "later 2m0s", "sooner 4m0s"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
