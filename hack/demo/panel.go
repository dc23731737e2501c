package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const barWidth = 30

// panel is the live view of one reading.
func panel(s snapshot) []string {
	lines := []string{
		"",
		dim(strings.Repeat("─", 79)),
		row("Status", paintPhase(s.status.Phase)+"  "+dim(s.status.Message)),
		row("Weight", bar(float64(s.status.CanaryWeight))+dim("  to the canary, says Haldane")),
		row("Measured", bar(s.traffic.share)+dim(fmt.Sprintf("  of the last %d requests", window))),
		row("Primary", describeSide(s.primary)),
		row("Canary", describeSide(s.canary)),
	}
	label := "Checks"
	for _, check := range s.status.Checks {
		lines, label = append(lines, row(label, describeCheck(check))), ""
	}
	return append(lines, row("Requests", describeTraffic(s.traffic)))
}

func row(label, text string) string { return fmt.Sprintf(" %-9s %s", label, text) }

func bar(percent float64) string {
	full := min(max(int(math.Round(percent*barWidth/100)), 0), barWidth)
	return yellow(strings.Repeat("█", full)) + dim(strings.Repeat("░", barWidth-full)) +
		fmt.Sprintf(" %3.0f%%", percent)
}

func describeSide(s side) string {
	const dots = 10
	ready := min(int(s.ready), dots)
	unready := min(int(max(s.pods, s.ready)), dots) - ready
	text := green(strings.Repeat("●", ready)) + strings.Repeat("○", unready) + strings.Repeat(" ", dots-ready-unready) +
		fmt.Sprintf(" %d/%d ready  %s", s.ready, s.pods, s.image)
	switch {
	case s.paused():
		text += cyan("  scaler paused")
	case s.scaler != nil:
		text += dim("  scaler not paused")
	}
	return text
}

func describeTraffic(t traffic) string {
	paint := green
	if t.dropped > 0 {
		paint = red
	}
	return fmt.Sprintf("%d sent, %d got a 5xx from the app, %s", t.requests, t.appErrors,
		paint(fmt.Sprintf("%d dropped", t.dropped)))
}

// describeCheck gives a check's result, value and bounds, as in "✓ request-duration 99ms (max 500)".
func describeCheck(c v1beta1.CheckStatus) string {
	text := c.Name + " " + string(c.Result)
	if c.Value != nil {
		text = c.Name + " " + number(*c.Value) + c.Unit
	}
	var bounds []string
	if c.Min != nil {
		bounds = append(bounds, "min "+number(*c.Min))
	}
	if c.Max != nil {
		bounds = append(bounds, "max "+number(*c.Max))
	}
	if len(bounds) > 0 {
		text += dim(" (" + strings.Join(bounds, ", ") + ")")
	}
	switch c.Result {
	case v1beta1.CheckPass:
		return green("✓ ") + text
	case v1beta1.CheckFail:
		return red("✗ ") + text
	default:
		return yellow("? ") + text
	}
}

// number keeps four significant digits, and writes no exponent.
func number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func plural(n int32, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func paintPhase(phase v1beta1.CanaryPhase) string {
	switch phase {
	case v1beta1.PhaseInitialized, v1beta1.PhaseSucceeded:
		return green(string(phase))
	case v1beta1.PhaseFailed:
		return red(string(phase))
	default:
		return yellow(string(phase))
	}
}

func paintOutcome(outcome v1beta1.Outcome) string {
	if outcome == v1beta1.OutcomePromoted {
		return bold(green(string(outcome)))
	}
	return bold(red(string(outcome)))
}
