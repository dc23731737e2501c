package discover

import "slices"

// Shards returns those of Haldane's controllers that are meant to run and serve a namespace, if
// any of them is a shard. Otherwise it returns none.
func (s Set) Shards(namespace string) []Controller {
	running := slices.DeleteFunc(slices.Clone(s.Found), func(c Controller) bool {
		return c.IsFlagger || c.Desired == 0 || c.Err != nil || !c.Serves(namespace)
	})
	if !slices.ContainsFunc(running, func(c Controller) bool { return c.Shard.Sharded() }) {
		return nil
	}
	return running
}
