package workload

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// TargetPorts holds, for each port of an app's Services, where the pods of one revision listen.
type TargetPorts map[string]TargetPort

// TargetPort is a port of a pod, with what the Canary says that it speaks.
type TargetPort struct {
	Port        intstr.IntOrString `json:"port"`
	AppProtocol string             `json:"appProtocol,omitempty"`
}

// Follow returns the wanted target ports, but with each of t that the pods would not be sure to answer
// without: an edit that is meant for the next revision may arrive before that revision does.
func (t TargetPorts) Follow(wanted TargetPorts, declared []Port) TargetPorts {
	followed := maps.Clone(wanted)
	for key, want := range wanted {
		has, ok := t[key]
		if !ok {
			continue
		}
		from, was := resolve(has.Port, declared)
		to, is := resolve(want.Port, declared)
		if same, mends := from == to && to != 0, is && !was; !same && !mends {
			want.Port = has.Port
		}
		followed[key] = TargetPort{Port: want.Port, AppProtocol: has.AppProtocol}
	}
	return followed
}

// Differs reports whether some port of both has two targets.
func (t TargetPorts) Differs(other TargetPorts) bool {
	for key, target := range t {
		if theirs, ok := other[key]; ok && theirs != target {
			return true
		}
	}
	return false
}

// Shared returns target ports that reach the pods of two revisions alike, if there are any.
func (t TargetPorts) Shared(declared []Port, other TargetPorts, othersDeclared []Port) (TargetPorts, bool) {
	shared := maps.Clone(t)
	for key, target := range t {
		theirs, ok := other[key]
		if !ok || theirs == target {
			continue
		}
		mine, _ := resolve(target.Port, declared)
		others, _ := resolve(theirs.Port, othersDeclared)
		named := slices.IndexFunc(declared, func(p Port) bool {
			number, _ := resolve(intstr.FromString(p.Name), othersDeclared)
			return p.Number == mine && p.Name != "" && number == others
		})
		switch {
		case target.AppProtocol != theirs.AppProtocol:
			return t, false
		case mine == others && mine != 0:
			shared[key] = TargetPort{intstr.FromInt32(mine), target.AppProtocol}
		case named >= 0:
			shared[key] = TargetPort{intstr.FromString(declared[named].Name), target.AppProtocol}
		default:
			return t, false
		}
	}
	return shared, true
}

// resolve returns the number of a target, which is 0 for an unknown name, and whether a container declares it.
func resolve(target intstr.IntOrString, declared []Port) (number int32, ok bool) {
	for _, p := range declared {
		if target == intstr.FromString(p.Name) || target == intstr.FromInt32(p.Number) {
			return p.Number, true
		}
	}
	return target.IntVal, false
}
