package window_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/core/window"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func parse(t rapid.TB, text string) (window.Calendar, error) {
	t.Helper()
	var spec v1beta1.ReleaseWindows
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), &spec); err != nil {
		t.Fatal(err)
	}
	return window.Parse(spec)
}

func calendar(t rapid.TB, text string) window.Calendar {
	t.Helper()
	c, err := parse(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func instant(t rapid.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse("2006-01-02 15:04 -0700", text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

const (
	office  = `timeZone: Europe/Berlin, allow: [{start: "0 9 * * mon-thu", duration: 7h}]`
	weekend = `timeZone: Europe/Berlin, deny: [{start: "0 0 * * sat", duration: 48h}]`
	night   = `timeZone: Europe/Berlin, allow: [{start: "30 2 * * *", duration: 1h}]`
	brief   = `timeZone: Europe/Berlin, allow: [{start: "15 2 * * *", duration: 30m}]`
)

// In 2026, Berlin skips from 2:00 to 3:00 on 29 March, and goes back from 3:00 to 2:00 on 25 October.
func TestOpens(t *testing.T) {
	for name, test := range map[string]struct{ spec, from, want string }{
		"at the start":             {office, "2026-01-05 09:00 +0100", "2026-01-05 09:00 +0100"},
		"in the last minute":       {office, "2026-01-05 15:59 +0100", "2026-01-05 15:59 +0100"},
		"at the end":               {office, "2026-01-05 16:00 +0100", "2026-01-06 09:00 +0100"},
		"across a change of clock": {office, "2026-03-27 12:00 +0100", "2026-03-30 09:00 +0200"},
		"across a leap year's end": {office, "2040-12-31 17:00 +0100", "2041-01-01 09:00 +0100"},
		"a short weekend":          {weekend, "2026-03-28 12:00 +0100", "2026-03-30 00:00 +0200"},
		"a long weekend":           {weekend, "2026-10-24 12:00 +0200", "2026-10-26 00:00 +0100"},
		"a start that is skipped":  {night, "2026-03-29 00:00 +0100", "2026-03-29 03:00 +0200"},
		"a window that is skipped": {brief, "2026-03-29 00:00 +0100", "2026-03-30 02:15 +0200"},
		"a window that repeats":    {brief, "2026-10-25 02:50 +0200", "2026-10-25 02:15 +0100"},
		"deny outranks allow": {office + `, deny: [{start: "0 0 20 12 *", duration: 336h}]`,
			"2026-12-21 10:00 +0100", "2027-01-04 09:00 +0100"},
		"a denial in a window": {office + `, deny: [{start: "0 12 * * *", duration: 1h}]`, "2026-01-05 12:30 +0100",
			"2026-01-05 13:00 +0100"},
		"minute by minute": {`deny: [{start: "* * * * sat,sun", duration: 1m}]`, "2026-01-03 00:00 +0000",
			"2026-01-05 00:00 +0000"},
		"a leap day": {`allow: [{start: "0 0 29 2 *", duration: 1h}]`, "2024-03-01 00:00 +0000",
			"2028-02-29 00:00 +0000"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, found := calendar(t, test.spec).Opens(instant(t, test.from)); !found ||
				!got.Equal(instant(t, test.want)) {
				t.Errorf("got %s, %t, want %s", got, found, test.want)
			}
		})
	}
}

func TestASearchThatGivesUpGoesOnFromWhereItStopped(t *testing.T) {
	c, at := calendar(t, `deny: [{start: "* * * 12 *", duration: 1m}]`), instant(t, "2026-12-01 00:00 +0000")
	searches := 0
	for found := false; !found && searches < 10; searches++ {
		at, found = c.Opens(at)
	}
	if searches < 2 || !at.Equal(instant(t, "2027-01-01 00:00 +0000")) {
		t.Errorf("%d searches end at %s", searches, at)
	}
}

// Lord Howe moves its clocks by half an hour, and Santiago at midnight.
func TestAtAgreesWithTheWallClockUntilTheTimeThatItGives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"}).Draw(t, "zone")
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		c := calendar(t, "timeZone: "+name+
			`, allow: [{start: "45 23 * * *", duration: 150m}], deny: [{start: "0 1 * * *", duration: 20m}]`)
		_, shift := time.Date(2026, time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, zone).
			ZoneBounds()
		from := shift.Add(time.Duration(rapid.IntRange(-4*3600, 4*3600).Draw(t, "seconds")) * time.Second)
		open, until := c.At(from)
		if !until.After(from) {
			t.Fatalf("the answer for %s lasts until %s", from, until)
		}
		for at := from; at.Before(until); at = at.Add(time.Minute) {
			clock := at.In(zone).Format("15:04")
			if want := (clock >= "23:45" || clock < "02:15") && (clock < "01:00" || clock >= "01:20"); open != want {
				t.Fatalf("open is %t from %s until %s, and should be %t at %s", open, from, until, want, at)
			}
		}
	})
}

func TestWhatCannotBeReadNeverOpens(t *testing.T) {
	for spec, want := range map[string]string{
		`timeZone: Europe/Berln`: `timeZone "Europe/Berln" is not in the tz database`,
		`timeZone: Local`:        `timeZone "Local" is not in the tz database`,
		`allow: [{start: "0 25 * * *", duration: 1h}]`: `allow[0].start "0 25 * * *" cannot be used (end of range ` +
			`(25) above maximum (23)`,
		`allow: [{start: "0 0 30 2 *", duration: 1h}]`:   "no such date",
		`allow: [{start: ", 0 * * *", duration: 1h}]`:    "no such date",
		`deny: [{start: "@every 1h", duration: 1h}]`:     "not five fields",
		`deny: [{start: "TZ=UTC", duration: 1h}]`:        "not five fields",
		`deny: [{start: "0 0 * * *", duration: 30sec}]`:  `deny[0].duration is "30sec"`,
		`deny: [{start: "0 0 * * mon", duration: 168h}]`: "leaves no time",
	} {
		c, err := parse(t, spec)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
		if at, found := c.Opens(time.Unix(0, 0)); found {
			t.Errorf("%s opens at %s", spec, at)
		}
	}
}
