// Package condition finds the range of values that a metric's conditions in Argo Rollouts let pass.
//
// A condition compares one value with constants, so its answer can change only at a constant. Trying each constant,
// and a value between each two, therefore tells the answer for every value, however the condition is written.
package condition

import (
	"errors"
	"math"
	"slices"
	"strconv"
)

// Bounds is the values that pass. Both ends are included, and one that is nil is open.
type Bounds struct {
	Min, Max *float64
	// Subject is the part of the result that is tested, as a JSONPath such as [0] or .errors.
	Subject string
	// PassesEmpty and PassesNaN are the verdicts on the two kinds of no data.
	PassesEmpty, PassesNaN bool
	// NamesNaN is false if the verdict on NaN is only a side effect, of every comparison with it being false.
	NamesNaN bool
	// Inconclusive is true if some number neither passes nor fails.
	Inconclusive bool
}

// Parse reads a success and a failure condition, of which one may be empty. Its errors are clauses for a message.
func Parse(success, failure string) (Bounds, error) {
	if success == "" && failure == "" {
		return Bounds{}, errors.New("it has no condition")
	}
	var p parser
	succeeds, fails := p.parse(success, true), p.parse(failure, false)
	if p.err != nil {
		return Bounds{}, p.err
	}
	if succeeds == nil {
		succeeds = not(fails)
	} else if fails == nil {
		fails = not(succeeds)
	}
	passes := func(r result) bool { return succeeds(r) == yes && fails(r) == no }

	bounds := Bounds{
		Subject: p.subject, NamesNaN: p.namesNaN,
		PassesEmpty: passes(result{empty: true}), PassesNaN: passes(result{value: math.NaN()}),
	}
	trials := trialsFor(p.constants)
	if p.boolean { // the provider gives 0 or 1
		trials = []float64{0, 1}
	}
	var passing []int
	for i, value := range trials {
		if r := (result{value: value}); passes(r) {
			passing = append(passing, i)
		} else if fails(r) == no {
			bounds.Inconclusive = true
		}
	}
	if len(passing) == 0 || len(passing) == len(trials) {
		return Bounds{}, errors.New("its conditions give every number the same verdict")
	}
	first, last := passing[0], passing[len(passing)-1]
	if last-first >= len(passing) {
		return Bounds{}, errors.New("the values that pass are not one range")
	}
	if first > 0 {
		bounds.Min = &trials[first]
	}
	if last < len(trials)-1 {
		bounds.Max = &trials[last]
	}
	return bounds, nil
}

// trialsFor lists each constant with its two neighbours, in order. A strict bound so becomes the nearest inclusive one.
func trialsFor(constants []float64) (trials []float64) {
	for _, c := range constants {
		trials = append(trials, neighbour(c, -1), c, neighbour(c, 1))
	}
	slices.Sort(trials)
	return slices.Compact(trials)
}

// digits is the precision at which Haldane judges values.
const digits = 12

// neighbour returns the next number that has that precision, in the direction of a sign.
func neighbour(value, sign float64) float64 {
	if value == 0 {
		return sign * 1e-300
	}
	// Just below a power of ten, the last digit is worth a tenth as much.
	exponent := math.Floor(math.Log10(math.Abs(value + sign*math.Abs(value)*1e-13)))
	next, _ := strconv.ParseFloat(strconv.FormatFloat(value+sign*math.Pow(10, exponent-digits+1), 'g', digits, 64), 64)
	return next
}
