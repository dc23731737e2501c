// Package taskpool runs slow calls in the background, and keeps their results until they are no longer wanted.
package taskpool

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/haldane-cd/haldane/internal/fair"
)

// Pool bounds how many jobs run at once, and shares that between the namespaces of their contexts.
type Pool struct {
	semaphore *fair.Semaphore
	running   sync.WaitGroup
}

// New returns a pool that runs at most size jobs at once.
func New(size int) *Pool { return &Pool{semaphore: fair.NewSemaphore(size)} }

// Wait returns when every job has ended.
func (p *Pool) Wait() { p.running.Wait() }

// Job is one call.
type Job[ID comparable, R any] struct {
	ID   ID
	Pool *Pool
	// Unpooled is true of a job that waits for a limit of its own, and so must take no place in the pool.
	Unpooled bool
	// Version names what Run was made from. A job that has no result yet starts anew when it changes.
	Version string
	// Run must return soon after its context ends.
	Run func(context.Context) R
}

// Set is the jobs of one owner. The zero value is ready for use.
type Set[ID comparable, R any] struct {
	mu      sync.Mutex
	started map[ID]started
	results map[ID]R
}

type started struct {
	version string
	cancel  context.CancelFunc
}

// Sync starts each job whose id is new, and calls done when one finishes. Any other job is
// cancelled and its result dropped, so a result lasts exactly as long as someone asks for it.
func (s *Set[ID, R]) Sync(ctx context.Context, jobs []Job[ID, R], done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, old := range s.started {
		_, finished := s.results[id]
		keeps := func(j Job[ID, R]) bool { return j.ID == id && (finished || j.Version == old.version) }
		if !slices.ContainsFunc(jobs, keeps) {
			old.cancel()
			delete(s.started, id)
			delete(s.results, id)
		}
	}
	for _, job := range jobs {
		if _, found := s.started[job.ID]; found {
			continue
		}
		if s.started == nil {
			s.started, s.results = map[ID]started{}, map[ID]R{}
		}
		jobCtx, cancel := context.WithCancel(ctx)
		s.started[job.ID] = started{job.Version, cancel}
		job.Pool.running.Go(func() {
			if s.run(jobCtx, job) {
				done()
			}
		})
	}
}

// run reports whether the job left a result. One that was cancelled leaves none, since its failure would mean nothing.
func (s *Set[ID, R]) run(ctx context.Context, job Job[ID, R]) bool {
	if !job.Unpooled {
		release, err := job.Pool.semaphore.Acquire(ctx)
		if err != nil {
			return false
		}
		defer release()
	}
	result := job.Run(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return false
	}
	s.results[job.ID] = result
	return true
}

// Results returns the results of the jobs that have finished.
func (s *Set[ID, R]) Results() map[ID]R {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.results)
}
