package statefulset

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// setOf makes a StatefulSet whose current revision is a and whose template is b, with a status that
// agrees. Each word is a pod's revision, with "!" if it is not ready and "x" if it is terminating, or "-" for none.
func setOf(pods string, partition int32, edits ...func(*View)) *Set {
	words := strings.Fields(pods)
	v := View{Replicas: int32(len(words)), Start: 5, Partition: &partition, Observed: true, Current: "a", Update: "b"}
	var list []*Pod
	for i, word := range words {
		if word == "-" {
			continue
		}
		p := &Pod{View: PodView{Ordinal: v.Start + int32(i), Revision: word[:1], Ready: !strings.Contains(word, "!")}}
		if p.Name = fmt.Sprint(i); strings.Contains(word, "x") {
			p.DeletionTimestamp = &metav1.Time{}
		}
		list = append(list, p)
	}
	v.AvailablePods = count(list, func(p *Pod) bool { return p.View.Ready })
	v.CurrentPods = count(list, func(p *Pod) bool { return p.View.Revision == "a" && !terminating(p) })
	v.UpdatedPods = count(list, func(p *Pod) bool { return p.View.Revision == "b" && !terminating(p) })
	for _, edit := range edits {
		edit(&v)
	}
	live := &kube.Cached[View]{View: v}
	live.Namespace, live.Name = "shop", "db"
	return New(live, list)
}

func TestPlan(t *testing.T) {
	rest, promote, repair := Goal{Revision: "a"}, Goal{Revision: "b"}, Goal{Revision: "b", Repair: true}
	at := func(weight int32) Goal { return Goal{Revision: "a", Trial: "b", Weight: weight} }
	unobserved := func(v *View) { v.Observed = false }
	for name, c := range map[string]struct {
		set       *Set
		goal      Goal
		partition int32
		deleted   string
		done      bool
	}{
		"rest":                             {setOf("a a a", Closed), rest, Closed, "", true},
		"a partition that was lowered":     {setOf("a a a", 0), rest, Closed, "", false},
		"a small weight is one pod":        {setOf("a a a a", Closed), at(1), 3, "", false},
		"a weight is rounded down":         {setOf("a a a", Closed), at(50), 2, "", false},
		"all of the weight leaves one pod": {setOf("a a a a", Closed), at(100), 1, "", false},
		"one replica has no share":         {setOf("a", Closed), at(50), Closed, "", true},
		"another revision gets no share": {setOf("a a", Closed), Goal{Revision: "a", Trial: "c", Weight: 50},
			Closed, "", true},
		"the template may be newer":          {setOf("a a", Closed, unobserved), at(50), Closed, "", false},
		"an old pod is down":                 {setOf("a! a a", Closed), at(50), Closed, "", false},
		"a pod that is down costs nothing":   {setOf("a! a! a!", Closed), at(50), 2, "", false},
		"it stays open for a pod on its way": {setOf("a a ax b", 2), at(50), 2, "", false},
		"it shuts once the pod exists":       {setOf("a a b! b", 2), at(50), Closed, "", false},
		"scaling up keeps the updated pod":   {setOf("a a a b - - - -", Closed), at(25), 7, "", false},
		"an updated pod among the next":      {setOf("a a a b a", Closed), at(60), 2, "", false},
		"scaling down leaves too many":       {setOf("a b b", Closed), at(50), Closed, "1", false},
		"the first pod is never kept":        {setOf("b a a", Closed), at(50), Closed, "0", false},
		"ready pods return one at a time":    {setOf("a b b", Closed), rest, Closed, "1", false},
		"the next waits for the last":        {setOf("a a! b", Closed), rest, Closed, "", false},
		"and for its end":                    {setOf("a bx b", Closed), rest, Closed, "", false},
		"and for minReadySeconds": {setOf("a a b", Closed, func(v *View) { v.AvailablePods-- }), rest,
			Closed, "", false},
		"and for a status of the present": {setOf("a a b", Closed, func(v *View) { v.UpdatedPods++ }), rest,
			Closed, "", false},
		"unready pods return at once":           {setOf("a b c! b!", Closed), rest, Closed, "3 2", false},
		"none is deleted under a low partition": {setOf("a b!", 1), rest, Closed, "", false},
		"nor before Kubernetes knows":           {setOf("a b!", Closed, unobserved), rest, Closed, "", false},
		"a condemned pod that blocks scaling": {setOf("a b b! b!", Closed, func(v *View) { v.Replicas = 2 }), at(50),
			Closed, "3 2", false},
		"a pod that only the status shows": {setOf("a -", Closed, func(v *View) { v.UpdatedPods++ }), rest,
			Closed, "", false},
		"strays go before more are updated":      {setOf("a a c", Closed), at(50), Closed, "2", false},
		"promotion":                              {setOf("a a b", Closed), promote, 0, "", false},
		"promotion waits for an old pod":         {setOf("a! a b", Closed), promote, Closed, "", false},
		"promotion deletes nothing":              {setOf("a! a! a!", 0), promote, 0, "", false},
		"a repair replaces the pod that blocks":  {setOf("a a! a!", 0), repair, 0, "1", false},
		"and waits for it":                       {setOf("a b! a!", 0), repair, 0, "", false},
		"a revision that Kubernetes cannot make": {setOf("c c a", Closed), Goal{Revision: "c"}, Closed, "", true},
		"under OnDelete": {setOf("a b!", 0, func(v *View) { v.OnDelete = true }), rest,
			Closed, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.set.Plan(c.goal)
			var deleted []string
			for _, pod := range p.Delete {
				deleted = append(deleted, pod.Name)
			}
			if p.Partition != c.partition || strings.Join(deleted, " ") != c.deleted || (p.Waiting == "") != c.done {
				t.Errorf("partition %d, deleting %v, waiting %q; want %d, [%s], done %t", p.Partition, deleted,
					p.Waiting, c.partition, c.deleted, c.done)
			}
		})
	}
}

func TestARolloutThatBeganBeforeTheCanaryIsLeftAlone(t *testing.T) {
	for want, set := range map[string]*Set{
		"":                        setOf("a a", 2),
		"pod db-6 is not ready":   setOf("a b!", 0),
		"which its partition":     setOf("a b", 1),
		"waiting for Kubernetes":  setOf("a a", 2, func(v *View) { v.Observed = false }),
		"ready with its template": setOf("a a", 0),
		": pod db-5 is not ready": setOf("a! a", 0, func(v *View) { v.Update = "a" }),
	} {
		if got := set.Unsettled(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPatternNamesThePodsThatAreStaying(t *testing.T) {
	set := setOf("a b bx b! b", Closed, func(v *View) { v.Replicas = 4 })
	set.Name = "db.eu"
	if got := set.Pattern("b") + " " + set.Pattern("c"); got != "db[.]eu-(6|8) db[.]eu-(none)" {
		t.Error(got)
	}
}

func TestOnlyAnAppliedPartitionCountsAsFixed(t *testing.T) {
	const owns = `fieldsV1: {"f:spec": {"f:updateStrategy": {"f:rollingUpdate": {"f:partition": {}}}}}`
	const applied = `annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"updateStrategy": ` +
		`{"rollingUpdate": {%s}}}}'}`
	for metadata, want := range map[string]string{
		"managedFields: [{manager: flux, operation: Apply, " + owns + "}]":  "flux",
		"managedFields: [{manager: helm, operation: Update, " + owns + "}]": "",
		fmt.Sprintf(applied, `"partition": 0`):                              "kubectl-client-side-apply",
		fmt.Sprintf(applied, `"maxUnavailable": 2`):                         "",
	} {
		u := &unstructured.Unstructured{}
		assert.Must(t, yaml.Unmarshal([]byte("metadata: {"+metadata+"}"), &u.Object))
		if set := Sets.Trim(u); set.Err != nil || set.View.PartitionSetBy != want {
			t.Errorf("%s: got %q (%v), want %q", metadata, set.View.PartitionSetBy, set.Err, want)
		}
	}
}
