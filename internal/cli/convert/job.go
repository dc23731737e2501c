package convert

import (
	batchv1 "k8s.io/api/batch/v1"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// convertJob puts a metric's Job in a suspended CronJob. Written in the Canary, it would lose its service account,
// its Secrets and much else.
func (a *app) convertJob(c *check, job field, r *resolver) {
	if c.metric.DryRun {
		r.block(job, "a hook cannot be a dry run", "have the Job exit with 0, and take it out of dryRun")
	}
	template, _ := r.resolved(job).value.(map[string]any)
	spec := fields.Map(template, "spec")
	if spec == nil {
		job.get("spec").invalid("is required")
	}
	if r.blocked != nil || spec == nil {
		return
	}
	for _, key := range []string{"successCondition", "failureCondition"} {
		c.at.get(key).drop(Note, "a Job passes by completing, in Argo too", "")
	}
	if spec["backoffLimit"] == nil && spec["backoffLimitPerIndex"] == nil {
		spec["backoffLimit"] = int64(6) // Kubernetes's default, where Haldane's is 0
	}
	if spec["activeDeadlineSeconds"] == nil {
		c.jobTimeout = "24h" // Argo has no limit, and Haldane's would be 10m
	}
	cronJob := a.add(batchv1.SchemeGroupVersion.WithKind("CronJob"), c.metric.Name,
		map[string]any{"schedule": "@yearly", "suspend": true, "jobTemplate": template})
	fields.Set(cronJob.Object, "true", "metadata", "labels", "haldane.dev/job-hook")
	c.job = cronJob.GetName()
	job.note("run the controller with -job-hooks=cronjobs", "becomes a hook that runs a suspended CronJob")
}
