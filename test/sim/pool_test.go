package sim

import "testing"

var poolStory = story{"PoolStory", RunPool}

func TestPools(t *testing.T) {
	seeds, shares := oneIn(8, 60), 0
	poolStory.check(t, seeds, func(report Report) { shares += report.Shares })
	if t.Logf("%d seeds, and the shares of %d rounds", seeds.count, shares); shares == 0 {
		t.Error("no round was calm enough for its shares to be checked")
	}
}

func TestPoolStory(t *testing.T) { poolStory.replay(t) }
