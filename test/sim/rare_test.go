package sim

import "testing"

// These seeds are beyond a short run, and each has an order of faults that few others do. Add those that a soak finds.
func TestRareStories(t *testing.T) {
	onlyInFirstRange(t)
	for _, c := range []struct {
		story story
		seeds []uint64
	}{
		{mainStory, []uint64{
			2183, 2744, 5465, 6661, 8394, 9308, 10013, 10831, 10933, 11494, 12163, 12651, 12665, 13328,
			14065, 14286, 15247, 15797, 16037, 16884, 17634, 18382, 18856, 19457, 20603, 20667, 22933, 23735,
			28103, 28262, 28725, 31441, 33803, 37013, 37203, 43451, 43543, 46057, 48269, 49590, 49641, 55155,
			57511, 61540, 65770, 66770, 67573, 70611, 81010, 86678, 86751, 90040, 93432,
		}},
		{poolStory, []uint64{
			846, 880, 1389, 6456, 7129, 10777, 11229,
		}},
		{crowdStory, []uint64{
			345, 462, 549, 3262,
		}},
		{groupStory, []uint64{
			9, 35, 245, 548,
		}},
	} {
		each(len(c.seeds), func(n int) {
			if v := c.story.play(c.seeds[n-1], nil).Violation; v != nil {
				t.Errorf("-run %s -seed %d: %s", c.story.replayedBy, c.seeds[n-1], v)
			}
		})
	}
}
