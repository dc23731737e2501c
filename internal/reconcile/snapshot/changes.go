package snapshot

import "time"

// longestDeploy is how long changes that follow each other closely are taken for parts of one deploy.
const longestDeploy = 10 * time.Second

// changes follows the changes to a source, since a run waits for a moment after the last of them.
type changes struct{ first, last time.Time }

func (c *changes) note(now time.Time) {
	if now.Sub(c.last) > longestDeploy/4 {
		c.first = now
	}
	c.last = now
}

// settlesFrom is the time of the last change. Config that never stops changing does not put that off for ever.
func (c *changes) settlesFrom() time.Time {
	if limit := c.first.Add(longestDeploy); c.last.After(limit) {
		return limit
	}
	return c.last
}
