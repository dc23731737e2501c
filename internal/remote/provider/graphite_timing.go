package provider

import (
	"regexp"
	"strings"
	"time"
)

var (
	graphiteFills   = regexp.MustCompile(`\b(transformNull|keepLastValue)\b`)
	graphiteMoving  = regexp.MustCompile(`\b(moving[A-Z]\w*|exponentialMovingAverage)\s*\(`)
	graphiteBuckets = regexp.MustCompile(`\b(summarize|smartSummarize|hitcount)\s*\(`)
	// graphiteLength is an argument that is a number of points, or a quoted length of time.
	graphiteLength = regexp.MustCompile(`^\s*(?:\w+\s*=\s*)?['"]?-?(\d+)(?:(s|min|h|d|w)[a-z]*)?['"]?\s*$`)
	// graphiteIntegral adds up all that came before a point.
	graphiteIntegral = regexp.MustCompile(`\bintegral\s*\(`)

	graphiteUnits = map[string]time.Duration{
		"s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
)

// graphiteTargets is the targets of a query, as one text.
type graphiteTargets string

func targetsOf(text string) graphiteTargets {
	params, _ := graphiteParams(text) // A query with no target has no timing.
	return graphiteTargets(strings.Join(append(params["target"], params["target[]"]...), " "))
}

// timing takes a point to last a minute, since only a reply can tell.
func (graphite) timing(text string) timing {
	targets := targetsOf(text)
	return timing{
		settling: settlingIf(graphiteFills, string(targets), storeSettling),
		span:     2*targets.longest(graphiteBuckets, 0) + targets.longest(graphiteMoving, time.Minute),
	}
}

// longest is the greatest length that is given to one of the functions, where a point lasts for step.
func (t graphiteTargets) longest(functions *regexp.Regexp, step time.Duration) (most time.Duration) {
	for _, call := range functions.FindAllStringIndex(string(t), -1) {
		for _, argument := range arguments(string(t[call[1]:])) {
			if match := graphiteLength.FindStringSubmatch(argument); match != nil {
				unit, named := graphiteUnits[match[2]]
				if !named {
					unit = step
				}
				most = max(most, times(match[1], unit))
				break
			}
		}
	}
	return most
}

// arguments splits what follows a function's opening parenthesis, up to its closing one.
func arguments(text string) (found []string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '(' || r == '{':
			depth++
		case depth > 0 && (r == ')' || r == '}'):
			depth--
		case depth == 0 && r == ',':
			found, start = append(found, text[start:i]), i+1
		case r == ')':
			return append(found, text[start:i])
		}
	}
	return found
}

// cover turns instants into the periods whose data they hold.
func (t graphiteTargets) cover(points []point) []point {
	step := spacing(points)
	if step == 0 {
		step = t.longest(graphiteBuckets, 0)
	}
	points = buckets(points, step)
	reach, integral := t.longest(graphiteMoving, step), graphiteIntegral.MatchString(string(t))
	for i := range points {
		points[i].start = points[i].start.Add(-reach)
		if integral {
			points[i].start = points[0].start
		}
	}
	return points
}
