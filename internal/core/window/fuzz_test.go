package window

import (
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

// FuzzCalendar takes a zone, and the start and duration of a window that allows and of one that denies.
func FuzzCalendar(f *testing.F) {
	seeds := []string{
		"Europe/Berlin;0 9 * * mon-thu;8h;0 0 24-26 dec *;24h",
		"UTC;*/15 1,2 ? * 0;5min;30 2 29 2 *;1h30m",
		"Australia/Lord_Howe;0 2 1-7/2 10 *;90s;0 0 * * sat;48h",
	}
	fuzz.Text(f, 200, seeds, func(t *testing.T, text string) {
		field := strings.Split(text+";;;;", ";")
		c, err := Parse(v1beta1.ReleaseWindows{
			TimeZone: field[0],
			Allow:    []v1beta1.ReleaseWindow{{Start: field[1], Duration: v1beta1.Duration(field[2])}},
			Deny:     []v1beta1.ReleaseWindow{{Start: field[3], Duration: v1beta1.Duration(field[4])}},
		})
		if err != nil && !strings.HasPrefix(err.Error(), "spec.releaseWindows.") {
			t.Errorf("the error names no field: %v", err)
		}
		at := time.Date(2028, time.March, 25, 12, 0, 30, 0, time.UTC) // the day before Europe's clocks change
		for range 8 {
			open, until := c.At(at)
			if !until.After(at) || open && err != nil {
				t.Fatalf("at %s, open is %t until %s, and the error is %v", at, open, until, err)
			}
			if still, _ := c.At(until.Add(-time.Nanosecond)); still != open {
				t.Fatalf("at %s, open is %t until %s, but changes before that", at, open, until)
			}
			at = until
		}
	})
}
