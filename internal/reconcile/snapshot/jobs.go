package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/job"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// maxJobHooks bounds the status, which holds a record for each.
const maxJobHooks = 10

// jobs is the part of a World that concerns the hooks which run Jobs.
type jobs struct {
	live []*job.Live
	// templates holds, by name, those of the hooks that can make a Job.
	templates map[string]job.Template
}

// readJobs finds the Canary's Jobs. It needs nothing of the spec, so a halted Canary hears and stops its Jobs too.
func (w *World) readJobs() {
	c := w.canary
	if !w.JobHooks.Any() || len(c.Status.Jobs) == 0 {
		return
	}
	w.Observation.Jobs.Live = map[string]rollout.JobSighting{}
	for _, live := range kube.List(w.reader, job.Jobs, kube.KeyOf(c)) {
		if kube.Owns(c, live.Meta()) {
			w.jobs.live, w.Observation.Jobs.Live[live.Name] = append(w.jobs.live, live), live.View.JobSighting
		}
	}
}

// readJobHooks finds each hook's template, and reports at rest those that could make no Job.
func (w *World) readJobHooks() {
	c := w.canary
	hooks := slices.DeleteFunc(slices.Clone(c.Spec.Analysis.Webhooks), func(h v1beta1.CanaryWebhook) bool { return h.Job == nil })
	if len(hooks) == 0 || w.Halted() || c.DeletionTimestamp != nil {
		return
	}
	obs := &w.Observation.Jobs
	obs.Hooks, w.jobs.templates = map[string]rollout.JobHook{}, map[string]job.Template{}
	for i, hook := range hooks {
		template, err := w.jobTemplate(hook)
		obs.Vettable = obs.Vettable || err == nil && hook.Job.Spec != nil
		if err = cmp.Or(err, checkJobHook(hooks, i), w.jobRejection(hook)); err == nil {
			obs.Hooks[hook.Name], w.jobs.templates[hook.Name] = rollout.JobHook{Limit: template.Limit()}, template
			continue
		}
		obs.Hooks[hook.Name] = rollout.JobHook{Limit: hook.Timeout.Or(0), Obstacle: err.Error()}
		delete(w.jobs.templates, hook.Name)
		invalid := problem.NoNewRun
		if c.Spec.SkipAnalysis && hook.Type != v1beta1.PostRolloutHook {
			invalid = problem.Notice
		}
		w.report(invalid("InvalidCheck", "webhook %s: %v", hook.Name, err))
	}
}

func checkJobHook(hooks []v1beta1.CanaryWebhook, i int) error {
	switch {
	case i >= maxJobHooks:
		return fmt.Errorf("at most %d hooks can run Jobs: remove it, or make it a container of another", maxJobHooks)
	case len(hooks[i].Name) > 63:
		return errors.New("the name of a hook that runs a Job has at most 63 characters: shorten it")
	case slices.ContainsFunc(hooks[:i], func(h v1beta1.CanaryWebhook) bool { return h.Name == hooks[i].Name }):
		return errors.New("another hook that runs a Job has this name: rename one")
	default:
		return nil
	}
}

func (w *World) jobRejection(hook v1beta1.CanaryWebhook) error {
	if v := w.canary.Status.JobVetting; v != nil && v.Generation == w.canary.Generation && v.Rejections[hook.Name] != "" {
		return fmt.Errorf("the API server refuses its Job (%s): correct that", v.Rejections[hook.Name])
	}
	return nil
}

func (w *World) jobTemplate(hook v1beta1.CanaryWebhook) (job.Template, error) {
	switch {
	case hook.Job.Spec != nil && w.JobHooks != job.All:
		return job.Template{}, errors.New("the controller runs no Job that is written in a Canary: set its -job-hooks to all, or to cronjobs and use job.cronJobRef")
	case !w.JobHooks.Any():
		return job.Template{}, errors.New("the controller runs no Jobs: set its -job-hooks to cronjobs")
	}
	switch err := kube.Served(w.reader, job.Jobs); {
	case err != nil:
		return job.Template{}, err
	case hook.Job.Spec != nil:
		return job.Inline(hook)
	case hook.Job.CronJobRef != nil:
		return w.cronJobTemplate(hook)
	default:
		return job.Template{}, errors.New("job is empty: set job.spec or job.cronJobRef")
	}
}

func (w *World) cronJobTemplate(hook v1beta1.CanaryWebhook) (job.Template, error) {
	if err := kube.Served(w.reader, job.Sources); err != nil {
		return job.Template{}, err
	}
	namespace, name := w.canary.Namespace, hook.Job.CronJobRef.Name
	source, described := kube.Get(w.reader, job.Sources, namespace, name), job.Sources.Describe(namespace, name)
	if source == nil || source.Labels[job.ConsentLabel] != "true" {
		return job.Template{}, fmt.Errorf("%s not found among those with the label %s=true: create it, or have its owner add that label", described, job.ConsentLabel)
	}
	template, err := job.FromCronJob(hook, source.Meta())
	if err != nil {
		return template, fmt.Errorf("%s %w", described, err)
	}
	if w.selectsAsApp(template.PodLabels()) {
		return template, fmt.Errorf("the pods of %s have the labels that select the app's, and would get its requests: give them others", described)
	}
	return template, nil
}

// selectsAsApp reports whether a pod with these labels would be taken for one of either side's.
func (w *World) selectsAsApp(labels map[string]string) bool {
	selectors := []map[string]string{w.identity.Target.MatchLabels, w.identity.Primary.MatchLabels}
	if set := w.inPlace.set; set != nil { // its Services select by revision, but the app's own does not
		selectors = append(selectors, set.View.Selector)
	}
	for _, s := range kube.List(w.reader, service.Services, kube.KeyOf(w.canary)) {
		selectors = append(selectors, s.View.Selector)
	}
	return slices.ContainsFunc(selectors, func(selector map[string]string) bool { return len(selector) > 0 && kube.HasAll(labels, selector) })
}

func (w *World) jobAddresses() job.Addresses {
	c := w.canary
	if c.Spec.Service == nil || w.front == nil && w.inPlace.services == nil {
		return job.Addresses{}
	}
	address := func(suffix string) string {
		return fmt.Sprintf("%s%s.%s:%d", c.ServiceName(), suffix, c.Namespace, c.Spec.Service.Port)
	}
	return job.Addresses{Canary: address(service.CanarySuffix), Primary: address(workload.Suffix)}
}

// RenderJobs wants the Jobs to be as the status records them. It follows Render, so that no Job delays a rollback.
func (w *World) RenderJobs(d rollout.Decision) (changes []kube.Change) {
	records, decided := d.Status.Jobs, *w.canary
	decided.Status = d.Status
	for _, record := range records {
		template, usable := w.jobs.templates[record.Hook]
		if _, exists := w.Observation.Jobs.Live[record.Name]; record.State == v1beta1.JobPending && usable && !exists {
			changes = append(changes, kube.Create(job.Jobs.Resource, nil, template.Job(&decided, record, job.Env(&decided, record, w.jobAddresses()))))
		}
	}
	for _, live := range w.jobs.live {
		i := slices.IndexFunc(records, func(r v1beta1.JobRecord) bool { return r.Name == live.Name })
		switch {
		case i < 0:
			// One that is newer than every record shows that the status is stale.
			if slices.ContainsFunc(records, func(r v1beta1.JobRecord) bool { return r.RequestedAt.After(live.View.RequestedAt) }) {
				changes = append(changes, kube.Delete(job.Jobs.Resource, live.Meta()))
			}
		case records[i].State == v1beta1.JobCancelled, records[i].State == v1beta1.JobTimedOut:
			changes = append(changes, kube.Delete(job.Jobs.Resource, live.Meta()))
		case records[i].State.Final() && live.View.OwedTTL != nil:
			changes = append(changes, kube.Patch(job.Jobs.Resource, live.Meta(), map[string]any{"spec": map[string]any{"ttlSecondsAfterFinished": *live.View.OwedTTL}}))
		}
	}
	return changes
}
