package clone

import (
	"testing"
	"time"
)

func TestASourceThatNeverStopsChangingStillSettles(t *testing.T) {
	var c changeTimes
	start := time.Unix(1000, 0)
	for i := range 60 {
		c.note(start.Add(time.Duration(i) * time.Second))
	}
	if got := c.settlesFrom().Sub(start); got != longestDeploy {
		t.Errorf("it settles from %s after its first change, want %s", got, longestDeploy)
	}
	later := start.Add(time.Hour)
	if c.note(later); !c.settlesFrom().Equal(later) {
		t.Errorf("a change on its own settles from %s, want %s", c.settlesFrom(), later)
	}
}
