package workload

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"
)

func mainTarget(target string) TargetPorts { return TargetPorts{"main": {Port: intstr.Parse(target)}} }

func TestPodsFollowOnlyATargetPortThatTheyAreSureToAnswerOn(t *testing.T) {
	declared := []Port{{Name: "http", Number: 9898}, {Name: "admin", Number: 9000}}
	for _, c := range []struct{ has, wanted, want string }{
		{"9898", "http", "http"}, // the same port
		{"80", "9898", "9898"},   // a mistake is mended
		{"web", "http", "http"},
		{"9898", "8080", "9898"}, // meant for the next revision
		{"http", "web", "http"},
		{"9898", "9000", "9898"}, // which may swap two ports
		{"80", "8080", "80"},     // or declare none
	} {
		if got := mainTarget(c.has).Follow(mainTarget(c.wanted), declared); got.Differs(mainTarget(c.want)) {
			t.Errorf("from %s to %s: got %v, want %s", c.has, c.wanted, got, c.want)
		}
	}
}

func TestTwoRevisionsShareAPortByNumberOrByName(t *testing.T) {
	old := []Port{{Name: "http", Number: 9898}}
	for _, c := range []struct {
		from, to string
		next     Port
		want     string
	}{
		{"http", "web", Port{Name: "web", Number: 9898}, "9898"},
		{"9898", "8080", Port{Name: "http", Number: 8080}, "http"},
		{"9898", "8080", Port{Name: "web", Number: 8080}, ""},
	} {
		got, ok := mainTarget(c.from).Shared(old, mainTarget(c.to), []Port{c.next})
		if ok != (c.want != "") || ok && got.Differs(mainTarget(c.want)) {
			t.Errorf("from %s to %s of %v: got %v and %t, want %q", c.from, c.to, c.next, got, ok, c.want)
		}
	}
}
