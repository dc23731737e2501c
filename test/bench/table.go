package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// printTable writes Markdown, as docs/performance.md has it.
func printTable(header []string, rows ...[]string) {
	line := func(cells []string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
	fmt.Println()
	line(header)
	fmt.Println(strings.Repeat("|---", len(header)) + "|")
	for _, row := range rows {
		line(row)
	}
	fmt.Println()
}

var goalHeader = []string{"Work", "Measured", "Goal"}

// figure gives three significant digits, and all that come before the point.
func figure(value float64, unit string) string {
	if math.Abs(value) >= 100 {
		return fmt.Sprintf("%.0f%s", value, unit)
	}
	return fmt.Sprintf("%.3g%s", value, unit)
}

func describeGoal(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": missed"
}

// percentile returns, in seconds, the least sample that p percent of them do not exceed.
func percentile(samples []time.Duration, p int) float64 {
	if len(samples) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(samples))[(len(samples)*p+99)/100-1].Seconds()
}
