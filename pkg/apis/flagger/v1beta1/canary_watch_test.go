package v1beta1

import (
	"fmt"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestWatchStates(t *testing.T) {
	type answers struct{ Open, Failed bool }
	for watch, want := range map[*Watch]answers{
		nil:                        {},
		{State: WatchRunning}:      {Open: true},
		{State: WatchUndoing}:      {Open: true, Failed: true},
		{State: WatchPassed}:       {},
		{State: WatchInconclusive}: {},
		{State: WatchEnded}:        {},
		{State: WatchUndone}:       {Failed: true},
		{State: WatchFailed}:       {Failed: true},
	} {
		assert.Equal(t, fmt.Sprintf("the watch %+v", watch), answers{watch.Open(), watch.Failed()}, want)
	}
}
