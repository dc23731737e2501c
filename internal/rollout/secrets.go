package rollout

// ConfigChange is observed while the source has the template of the revision last taken up, and other config data.
type ConfigChange struct {
	// ConfigMaps and Secrets name those whose data differs.
	ConfigMaps, Secrets []string
	// Amends is true when a Secret key that has changed is one in which that revision differs from production.
	Amends bool
}

// Config is what is observed of the config of the source and of production.
type Config struct {
	// Change is nil unless config data is all that has changed.
	Change *ConfigChange
	// SecretsOnly is true when the revision last taken up differs from the promoted one in Secret data alone.
	SecretsOnly bool
	// Behind names the Secrets of which production has other data than that revision.
	Behind []string
	// Rotated is the promoted revision with the Secret data that it is owed, or nil if it has all of that.
	Rotated *Wanted
}
