package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/job"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// maxJobHooks bounds the status, which holds a record for each.
const maxJobHooks = 10

// readJobs finds the Canary's Jobs. It needs nothing of the spec, so a halted Canary follows and stops its Jobs too.
func (s *Snapshot) readJobs() {
	c := s.Canary
	if !s.JobHooks.Any() || len(c.Status.Jobs) == 0 {
		return
	}
	s.Observation.Jobs.Cached = map[string]rollout.JobStatus{}
	for _, live := range kube.List(s.Reader, job.Jobs, kube.KeyOf(c)) {
		if kube.Owns(c, live.Meta()) {
			s.jobs, s.Observation.Jobs.Cached[live.Name] = append(s.jobs, live), live.View.JobStatus
		}
	}
}

// jobHooks returns the hooks that run Jobs. One that several steps have is there once.
func jobHooks(c *v1beta1.Canary) []v1beta1.CanaryWebhook {
	var ofSteps []v1beta1.CanaryWebhook
	for _, step := range c.Spec.Analysis.Steps {
		for _, hook := range step.Webhooks {
			if !slices.ContainsFunc(ofSteps, func(h v1beta1.CanaryWebhook) bool { return reflect.DeepEqual(h, hook) }) {
				ofSteps = append(ofSteps, hook)
			}
		}
	}
	return slices.DeleteFunc(slices.Concat(c.Spec.Analysis.Webhooks, ofSteps),
		func(h v1beta1.CanaryWebhook) bool { return h.Job == nil })
}

// readJobHooks finds each hook's template, and reports at rest those that could make no Job.
func (s *Snapshot) readJobHooks() {
	c := s.Canary
	hooks := jobHooks(c)
	if len(hooks) == 0 || s.Halted() || c.DeletionTimestamp != nil {
		return
	}
	obs := &s.Observation.Jobs
	obs.Hooks, s.jobTemplates = map[string]rollout.JobHook{}, map[string]job.Template{}
	for i, hook := range hooks {
		template, err := s.jobTemplate(hook)
		obs.HasOwnSpecs = obs.HasOwnSpecs || err == nil && hook.Job.Spec != nil
		if err = cmp.Or(err, s.checkJobHook(hooks, i)); err == nil {
			obs.Hooks[hook.Name], s.jobTemplates[hook.Name] = rollout.JobHook{Limit: template.Limit()}, template
			continue
		}
		obs.Hooks[hook.Name] = rollout.JobHook{Limit: hook.Timeout.Or(0), Obstacle: err.Error()}
		delete(s.jobTemplates, hook.Name)
		invalid := problem.NoNewRun
		if c.Spec.SkipAnalysis && hook.Type != v1beta1.PostRolloutHook && hook.Type != v1beta1.PreStartHook {
			invalid = problem.Notice
		}
		s.Report(invalid("InvalidCheck", "webhook %s: %v", hook.Name, err))
	}
}

func (s *Snapshot) checkJobHook(hooks []v1beta1.CanaryWebhook, i int) error {
	switch {
	case i >= maxJobHooks:
		return fmt.Errorf("at most %d hooks can run Jobs: remove it, or make it a container of another", maxJobHooks)
	case hooks[i].Type == v1beta1.PreStartHook && s.target.Pods().StartByThemselves:
		return fmt.Errorf("no Job can come before the pods of %s, which Haldane does not start: make it pre-rollout",
			s.Observation.Target)
	case len(hooks[i].Name) > 63:
		return errors.New("the name of a hook that runs a Job has at most 63 characters: shorten it")
	case slices.ContainsFunc(hooks[:i], func(h v1beta1.CanaryWebhook) bool { return h.Name == hooks[i].Name }):
		return errors.New("another hook that runs a Job has this name: rename one")
	}
	v, name := s.Canary.Status.JobVetting, hooks[i].Name
	if v != nil && s.SpecVersion() == (SpecVersion{v.Generation, v.Plan}) && v.Rejections[name] != "" {
		return fmt.Errorf("the API server refuses its Job (%s): correct that", v.Rejections[name])
	}
	return nil
}

func (s *Snapshot) jobTemplate(hook v1beta1.CanaryWebhook) (job.Template, error) {
	switch {
	case (hook.Job.Spec != nil || hook.Job.FromRevision != nil) && s.JobHooks != job.All:
		return job.Template{}, errors.New("the controller runs no Job that is written in a Canary: " +
			"set its -job-hooks to all, or to cronjobs and use job.cronJobRef")
	case !s.JobHooks.Any():
		return job.Template{}, errors.New("the controller runs no Jobs: set its -job-hooks to cronjobs")
	}
	switch err := kube.Served(s.Reader, job.Jobs); {
	case err != nil:
		return job.Template{}, err
	case hook.Job.Spec != nil:
		return job.Inline(hook)
	case hook.Job.CronJobRef != nil:
		return s.cronJobTemplate(hook)
	case hook.Job.FromRevision != nil:
		return s.revisionJobTemplate(hook)
	default:
		return job.Template{}, errors.New("job is empty: set job.spec, job.cronJobRef or job.fromRevision")
	}
}

// revisionJobTemplate needs the consent of the target's owner, as a CronJob's template does.
func (s *Snapshot) revisionJobTemplate(hook v1beta1.CanaryWebhook) (job.Template, error) {
	source, target := s.target.Pods().Source, s.Observation.Candidate.Name
	template, err := job.FromRevision(hook)
	switch name := hook.Job.FromRevision.Container; {
	case err != nil:
		return template, err
	case source.Template == nil:
		return template, fmt.Errorf("%s has no pod template for job.fromRevision: use job.cronJobRef", target)
	case source.Labels[job.ConsentLabel] != "true":
		return template, fmt.Errorf("job.fromRevision has the Secrets and the service account of %s: "+
			"have its owner give it the label %s=true", target, job.ConsentLabel)
	case s.matchesApp(template.PodLabels()):
		return template, errors.New("job.fromRevision.labels are those that select the app's pods, " +
			"and would get its requests: give it others")
	default:
		return template, job.CheckContainer(source.Containers, name)
	}
}

func (s *Snapshot) cronJobTemplate(hook v1beta1.CanaryWebhook) (job.Template, error) {
	if err := kube.Served(s.Reader, job.SourceCronJobs); err != nil {
		return job.Template{}, err
	}
	namespace, name := s.Canary.Namespace, hook.Job.CronJobRef.Name
	source := kube.Get(s.Reader, job.SourceCronJobs, namespace, name)
	described := job.SourceCronJobs.Describe(namespace, name)
	if source == nil || source.Labels[job.ConsentLabel] != "true" {
		return job.Template{}, fmt.Errorf("%s not found among those with the label %s=true: create it, "+
			"or have its owner add that label", described, job.ConsentLabel)
	}
	template, err := job.FromCronJob(hook, source.Meta())
	if err != nil {
		return template, fmt.Errorf("%s %w", described, err)
	}
	if s.matchesApp(template.PodLabels()) {
		return template, fmt.Errorf("the pods of %s have the labels that select the app's, "+
			"and would get its requests: give them others", described)
	}
	return template, nil
}

// matchesApp reports whether a pod with these labels would be taken for one of either side's.
func (s *Snapshot) matchesApp(labels map[string]string) bool {
	pods := s.target.Pods()
	selectors := []map[string]string{pods.Identity.Target.MatchLabels, pods.Identity.Primary.MatchLabels, pods.Selector}
	for _, live := range s.Services() {
		selectors = append(selectors, live.View.Selector)
	}
	return slices.ContainsFunc(selectors,
		func(selector map[string]string) bool { return len(selector) > 0 && fields.HasAll(labels, selector) })
}

func (s *Snapshot) jobAddresses() job.Addresses {
	c := s.Canary
	if c.Spec.Service == nil || !s.target.Pods().HaveServices {
		return job.Addresses{}
	}
	address := func(suffix string) string {
		return fmt.Sprintf("%s%s.%s:%d", c.ServiceName(), suffix, c.Namespace, c.Spec.Service.Port)
	}
	return job.Addresses{Canary: address(service.CanarySuffix), Primary: address(workload.Suffix)}
}

// createJob reads the revision's pod template, if the Job needs that, only when it is written.
func (s *Snapshot) createJob(c *v1beta1.Canary, template job.Template, r v1beta1.JobRecord) kube.Change {
	env := job.Env(c, r, s.jobAddresses())
	change := kube.Create(job.Jobs.Resource, nil, template.Job(c, r, env))
	if template.NeedsPod() {
		load := s.target.Pods().Source.Template(r.Revision)
		change.Expand = func(ctx context.Context, u *unstructured.Unstructured) error {
			pod, err := load(ctx)
			if err != nil {
				return err
			}
			whole, err := template.WithPod(pod)
			u.Object["spec"] = whole.Job(c, r, env).Object["spec"]
			return err
		}
	}
	return change
}

// RenderJobs wants the Jobs to be as the status records them. It follows Render, so that no Job delays a rollback.
func (s *Snapshot) RenderJobs(d rollout.Decision) (changes []kube.Change) {
	records, decided := d.Status.Jobs, *s.Canary
	decided.Status = d.Status
	for _, r := range records {
		template, usable := s.jobTemplates[r.Hook]
		if _, exists := s.Observation.Jobs.Cached[r.Name]; r.State == v1beta1.JobPending && usable && !exists {
			changes = append(changes, s.createJob(&decided, template, r))
		}
	}
	for _, live := range s.jobs {
		i := slices.IndexFunc(records, func(r v1beta1.JobRecord) bool { return r.Name == live.Name })
		newer := func(r v1beta1.JobRecord) bool { return r.RequestedAt.After(live.View.RequestedAt) }
		switch {
		case i < 0 && !slices.ContainsFunc(records, newer): // one that is newer than every record shows a stale status
		case i < 0, records[i].State == v1beta1.JobCancelled, records[i].State == v1beta1.JobTimedOut:
			changes = append(changes, kube.Delete(job.Jobs.Resource, live.Meta()))
		case records[i].State.Final() && live.View.PendingTTL != nil:
			changes = append(changes, kube.Patch(job.Jobs.Resource, live.Meta(),
				map[string]any{"spec": map[string]any{"ttlSecondsAfterFinished": *live.View.PendingTTL}}))
		}
	}
	return changes
}
