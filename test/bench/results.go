package main

import (
	"fmt"
	"math"
)

// resultRow is a row of the table of peers.
type resultRow struct {
	work, unit string
	of         func(*result) float64
	goal       string
	// limit returns the most that meets the goal, given the peers' figures. One that did not run is NaN.
	limit func(flagger, argo float64) float64
}

func resultRows(s settings) []resultRow {
	byArgo := func(_, argo float64) float64 { return argo }
	atMost := func(n float64) func(_, _ float64) float64 { return func(_, _ float64) float64 { return n } }
	fleet, releases := s.scaled(1000), s.scaled(200)
	return []resultRow{
		{"First weight after an image change", " s", func(r *result) float64 { return r.firstWeight },
			"no later than Argo", byArgo},
		{fmt.Sprint(fleet, " apps created, until all are ready"), " s", func(r *result) float64 { return r.creation },
			"no later than Argo", byArgo},
		{"At rest: API requests a minute", "", func(r *result) float64 { return r.restRequests }, "0", atMost(0)},
		{"At rest: CPU a minute", " s", func(r *result) float64 { return r.restCPU }, "no more than Argo", byArgo},
		{"At rest: resident memory", " MiB", func(r *result) float64 { return r.restMemory }, "under 100 MiB",
			atMost(100)},
		{fmt.Sprint(releases, " releases at once: time"), " s", func(r *result) float64 { return r.releases },
			"no later than Argo", byArgo},
		{"The same: API requests a release", "", func(r *result) float64 { return r.requests }, "30 or fewer",
			atMost(30)},
		{"The same: CPU", " s", func(r *result) float64 { return r.cpu }, "a third of the better peer",
			func(f, a float64) float64 { return min(f, a) / 3 }},
		{work: "The same: lateness of a step, p50", unit: " s",
			of: func(r *result) float64 { return r.medianLateness }},
		{work: "The same: lateness of a step, p99", unit: " s", of: func(r *result) float64 { return r.worstLateness }},
	}
}

// printResults takes Haldane, Flagger and Argo Rollouts in that order. A peer's figure is followed by its ratio to
// Haldane's.
func printResults(s settings, subjects []subject, scores []*result) {
	header := []string{"Work"}
	for i, of := range subjects {
		if scores[i] != nil {
			header = append(header, of.name)
		}
	}
	var rows [][]string
	for _, m := range resultRows(s) {
		row, values := []string{m.work}, []float64{math.NaN(), math.NaN(), math.NaN()}
		for i, r := range scores {
			if r == nil {
				continue
			}
			values[i] = m.of(r)
			cell := figure(values[i], m.unit)
			if i > 0 && values[0] > 0 && values[i] > 0 {
				cell += " (" + figure(values[i]/values[0], "×") + ")"
			}
			row = append(row, cell)
		}
		rows = append(rows, append(row, m.goalCell(values[0], values[1], values[2])))
	}
	printTable(append(header, "Goal"), rows...)
}

func (m resultRow) goalCell(haldane, flagger, argo float64) string {
	if m.limit == nil {
		return ""
	}
	limit := m.limit(flagger, argo)
	if math.IsNaN(limit) {
		return m.goal + ": needs the peer"
	}
	return describeGoal(m.goal, haldane <= limit)
}
