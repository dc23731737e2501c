package fair

// A call that hangs cannot be made to give its place up, so taking turns is not enough. The last eighth of the places
// is a reserve, of which a namespace gets a place only while it holds under a quarter as many as are free.
const reserveDivisor, freeDivisor = 8, 4

// Quota counts what each namespace holds of a limit. It is not safe for concurrent use.
type Quota struct {
	size, free int
	held       map[string]int
}

// NewQuota returns size places, all free.
func NewQuota(size int) *Quota { return &Quota{size: size, free: size, held: map[string]int{}} }

// WithReserve returns the size at which one namespace can hold n places.
func WithReserve(n int) int { return n + n/(reserveDivisor-1) }

// Admits reports whether a namespace may take a place now.
func (p *Quota) Admits(namespace string) bool {
	return p.free > p.size/reserveDivisor || freeDivisor*p.held[namespace] < p.free
}

// Take counts a place as the namespace's.
func (p *Quota) Take(namespace string) {
	p.held[namespace]++
	p.free--
}

// Release undoes one Take.
func (p *Quota) Release(namespace string) {
	p.free++
	if p.held[namespace]--; p.held[namespace] == 0 {
		delete(p.held, namespace)
	}
}

// Pick returns the index of the namespace to serve next, or -1 if none may take a place.
// That is the one which holds the fewest, and among equals the first.
func (p *Quota) Pick(namespaces []string) int { return p.pick(namespaces, p.Admits) }

// PickUrgent is Pick for work that may use the reserve. One namespace still cannot hold every place.
func (p *Quota) PickUrgent(namespaces []string) int {
	return p.pick(namespaces, func(namespace string) bool { return p.held[namespace] < p.size-p.size/reserveDivisor })
}

func (p *Quota) pick(namespaces []string, admits func(string) bool) int {
	if p.free <= 0 {
		return -1
	}
	best := -1
	for i, namespace := range namespaces {
		switch held := p.held[namespace]; {
		case held == 0:
			return i
		case admits(namespace) && (best < 0 || held < p.held[namespaces[best]]):
			best = i
		}
	}
	return best
}
