package compare

import (
	"maps"
	"math"
	"slices"
	"strconv"
)

const (
	// tailShare is the most of the primary's requests that may lie above a chosen edge. It puts the edge near the 99th
	// percentile.
	tailShare = 0.02
	// EdgeRequests is how many of the primary's requests it takes to choose an edge.
	EdgeRequests = 100
)

// EdgeOf reads a bucket's le label. It is NaN for what is not a number.
func EdgeOf(le string) float64 {
	edge, err := strconv.ParseFloat(le, 64)
	if err != nil {
		return math.NaN()
	}
	return edge
}

// Histogram maps each edge, +Inf included, to the number of values at or below it.
type Histogram map[float64]float64

// Edges returns the finite edges, rising.
func (h Histogram) Edges() []float64 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h)),
		func(edge float64) bool { return math.IsInf(edge, 0) || math.IsNaN(edge) })
}

// TailEdge returns the lowest edge with no more than the tail above it, or else the highest.
func (h Histogram) TailEdge() (edge float64, ok bool) {
	all, edges := h[math.Inf(1)], h.Edges()
	if all < EdgeRequests || len(edges) == 0 {
		return 0, false
	}
	for _, edge = range edges {
		if h[edge] >= (1-tailShare)*all {
			break
		}
	}
	return edge, true
}

// EdgeFrom returns the lowest edge that is at least value.
func (h Histogram) EdgeFrom(value float64) (edge float64, ok bool) {
	for _, edge := range h.Edges() {
		if significant(edge) >= significant(value) {
			return edge, true
		}
	}
	return 0, false
}
