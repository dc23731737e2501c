package revision

import (
	"maps"
	"reflect"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzStoredRevision(f *testing.F) {
	seeds := []string{`{"format":1,"id":"abc","selector":{"matchLabels":{"app":"web-primary"}},
"source":{"metadata":{"labels":{"app":"web"}},"spec":{"volumes":[{"name":"v","configMap":{"name":"c"}}],
"containers":[{"name":"a","image":"web:1","ports":[{"containerPort":80}],"envFrom":[{"secretRef":{"name":"s"}}]}]}},
"primary":{"spec":{"containers":[{"name":"a","image":"web:1"}]}},"configs":[{"kind":"Secret","name":"s","hash":"h"}]}`}
	fuzz.Text(f, 400, seeds, func(t *testing.T, text string) {
		var fields map[string]any
		if utiljson.Unmarshal([]byte(text), &fields) != nil {
			return
		}
		u := Revisions.New("shop", "web-abc")
		u.Object["data"] = fields
		read, err := digest(u.DeepCopy()) // not by way of the cache, which would hide a panic
		if err != nil {
			return
		}
		data, _ := decode(u)
		again, err := digest(encode(canaryNamed("web"), data, 0))
		if err != nil || again.ID != read.ID || !reflect.DeepEqual(again.Sources, read.Sources) ||
			again.Primary.Fingerprint != read.Primary.Fingerprint || len(again.Configs) != len(read.Configs) {
			t.Errorf("%+v is stored again as %+v: %v", read, again, err)
		}
	})
}

func FuzzTargetPorts(f *testing.F) {
	seeds := []string{`{"http":{"port":8080,"appProtocol":"h2c"},"admin":{"port":"admin"}}`}
	fuzz.Text(f, 400, seeds, func(t *testing.T, text string) {
		u := Revisions.New("shop", "web-abc")
		u.SetAnnotations(map[string]string{targetPortsAnnotation: text})
		ports := targetPortsOf(u)
		u.Object = RecordTargetPorts(&Stored{}, ports).Patch
		again := targetPortsOf(u)
		if !maps.EqualFunc(ports, again, func(a, b workload.TargetPort) bool { return kube.Hash(a) == kube.Hash(b) }) {
			t.Errorf("%+v is stored again as %+v", ports, again)
		}
	})
}
