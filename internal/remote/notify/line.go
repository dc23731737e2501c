package notify

import (
	"context"
	"sync"
	"time"

	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// limit is so many posts within any span of some length.
type limit struct {
	posts int
	per   time.Duration
}

// floor holds for every service, whatever it documents or replies.
var floor = limit{10, time.Second}

// memory is how long an idle line is kept. It is no less than any limit's span.
const memory = time.Minute

// lines holds a line for each address that was lately posted to, whichever Canaries post there.
type lines struct {
	mu    sync.Mutex
	lines map[Destination]*line
}

type line struct {
	// turn is given up only when the next post may go, so that is the most urgent one at that time.
	turn *fair.Semaphore
	// posted holds the ends of the latest posts, oldest first. It belongs to whoever has the turn.
	posted []time.Time

	// The rest is guarded by lines.mu. idle forgets the line at keepUntil, if it has no users then.
	users     int
	keepUntil time.Time
	idle      *time.Timer
}

// turn is an alert's hold on a line. It ends with one call of yield or posted.
type turn struct {
	lines   *lines
	key     Destination
	line    *line
	release func()
}

// enter waits for an alert's turn: errors go first, and namespaces take turns.
func (l *lines) enter(ctx context.Context, d Destination, severity v1beta1.AlertSeverity) (t turn, err error) {
	t = turn{lines: l, key: d.limited(), line: l.join(d.limited())}
	acquire := t.line.turn.Acquire
	if severity == v1beta1.SeverityError {
		acquire = t.line.turn.AcquireUrgent
	}
	if t.release, err = acquire(ctx); err != nil {
		l.quit(t.line, 0)
	}
	return t, err
}

// yield passes on a turn that was not used.
func (t turn) yield() {
	t.release()
	t.lines.quit(t.line, 0)
}

// posted passes the turn on after the pause that the service asked for, or that its limits need.
func (t turn) posted(pause time.Duration) {
	pause = max(pause, t.line.count(append([]limit{floor}, formats[t.key.Type].limits...)))
	time.AfterFunc(pause, t.release)
	t.lines.quit(t.line, max(pause, memory))
}

// count notes a post, and returns how long the limits make the next one wait.
func (at *line) count(limits []limit) (pause time.Duration) {
	at.posted = append(at.posted, time.Now())
	keep := 0
	for _, l := range limits {
		if keep = max(keep, l.posts); len(at.posted) >= l.posts {
			pause = max(pause, l.per-time.Since(at.posted[len(at.posted)-l.posts]))
		}
	}
	at.posted = at.posted[max(len(at.posted)-keep, 0):]
	return pause
}

// limited returns the parts of a destination that a service's limit goes by. Slack's bots all share one address, and
// are limited for each channel. The proxy is among them, or anyone's proxy could answer 429 for everyone.
func (d Destination) limited() Destination {
	key := Destination{Type: d.Type, Address: d.Address, Proxy: d.Proxy}
	if formats[d.Type].bearer && d.Token != "" {
		key.Token, key.Channel = d.Token, d.Channel
	}
	return key
}

func (l *lines) join(key Destination) *line {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines == nil {
		l.lines = map[Destination]*line{}
	}
	at := l.lines[key]
	if at == nil {
		at = &line{turn: fair.NewSemaphore(1)}
		at.idle = time.AfterFunc(memory, func() { l.forget(key) })
		l.lines[key] = at
	}
	at.users++
	return at
}

// quit has the line remembered for at least keep.
func (l *lines) quit(at *line, keep time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until := time.Now().Add(keep); until.After(at.keepUntil) {
		at.keepUntil = until
	}
	if at.users--; at.users == 0 {
		at.idle.Reset(time.Until(at.keepUntil))
	}
}

func (l *lines) forget(key Destination) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at := l.lines[key]; at != nil && at.users == 0 && !time.Now().Before(at.keepUntil) {
		delete(l.lines, key)
	}
}
