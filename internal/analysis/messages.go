package analysis

import (
	"fmt"
	"math"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// The texts in this file are interface: users' alerts match on them.

// subject is what a message is about. The canary and the target are written "name.namespace".
type subject struct{ canary, target, router string }

var units = map[source]string{fromSuccessRate: "%", fromDuration: "ms"}

func (c Check) failMessage(value float64) string {
	op, bound := ">", c.bounds.max
	if value < c.bounds.min {
		op, bound = "<", c.bounds.min
	}
	halt := "Halt " + c.subject.canary + " advancement"
	switch c.source {
	case fromSuccessRate:
		return fmt.Sprintf("%s success rate %.2f%% %s %v%%", halt, value, op, bound)
	case fromDuration:
		return fmt.Sprintf("%s request duration %s %s %s", halt, milliseconds(value), op, milliseconds(bound))
	default:
		return fmt.Sprintf("%s %s %.2f %s %v", halt, c.Name, value, op, bound)
	}
}

func milliseconds(ms float64) string {
	if math.Abs(ms) >= float64(math.MaxInt64/time.Millisecond) {
		return fmt.Sprint(ms)
	}
	return (time.Duration(ms) * time.Millisecond).String()
}

// noDataMessage is given the number of series that came back, all of them NaN.
func (c Check) noDataMessage(series int) string {
	const halt = "Halt advancement no values found for"
	switch c.source {
	case fromInline:
		return fmt.Sprintf("%s metric: %s", halt, c.Name)
	case fromTemplate:
		why := "the query matched no series"
		if series > 0 && !c.isPrometheus() {
			why = "no series has a number in a complete point of this revision's traffic"
		} else if series > 0 {
			why = "the query gave only NaN"
		}
		return fmt.Sprintf("%s custom metric: %s: %s", halt, c.Name, why)
	default:
		return fmt.Sprintf("%s %s metric %s probably %s is not receiving traffic", halt, c.subject.router, c.Name,
			c.subject.target)
	}
}

func (c Check) errorStatus(err error) v1beta1.CheckStatus {
	if c.source == fromTemplate {
		return c.status(v1beta1.CheckError, fmt.Sprintf("Metric query failed for %s: %v", c.Name, err))
	}
	return c.status(v1beta1.CheckError, fmt.Sprintf("Prometheus query failed for %s: %v", c.Name, err))
}

func (c Check) secretMessage(err error) string {
	return fmt.Sprintf("Metric template of %s needs Secret %s: %v", c.Name, c.Secret, err)
}
