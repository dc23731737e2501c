package rbac

var jobRights = []Right{
	{Need: JobHooks, GroupResource: resource("batch", "jobs"), Verbs: manage},
	{Need: JobHooks, GroupResource: resource("batch", "cronjobs"), Verbs: read[1:]},
	// These say why a Job failed. They are listed once for each failure, and never watched.
	{Need: JobHooks, GroupResource: resource("", "pods"), Verbs: []string{"list"}},
	{Need: JobHooks, GroupResource: resource("", "events"), Verbs: []string{"list"}},
}
