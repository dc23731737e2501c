package lint

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/resource/service"
)

func TestAViewDoesNotDependOnWhereItHasBeen(t *testing.T) {
	folders := []string{"./", "a/", "a/x/", "a/y/", "a/y/z/", "ab/", "b/x/", "../c/", "/d/", "/d/e/"}
	random, files := rand.New(rand.NewPCG(1, 2)), &manifest.Set{}
	for i := range 60 {
		add(t, files, folders[random.IntN(len(folders))]+"in.yaml",
			fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: s%d, labels: {i: '%d'}}}",
				random.IntN(15), i))
	}
	objects, documents := newObjects(files.Documents, "shop"), map[string][]*object{}
	for i, o := range objects {
		o.rejected, documents[o.GetName()] = i%7 == 0, append(documents[o.GetName()], o)
	}
	v := newFolderView(t.Context(), objects, Options{})
	v.runner.Namespace = "shop"
	for range 100 {
		folder := folders[random.IntN(len(folders))]
		v.moveTo(folder)
		for name, all := range documents {
			want, staged := nearestTo(folder, foldersAbove(folder), all), v.runner.Object(service.Services.Resource,
				name)
			if !v.sees(want) || (staged == nil) != want.rejected ||
				staged != nil && staged.GetLabels()["i"] != want.GetLabels()["i"] {
				t.Fatalf("from %s, %s is %v, want that of %s", folder, name, staged, want.folder)
			}
		}
	}
}

func TestTheLimitOnCanaries(t *testing.T) {
	files := &manifest.Set{}
	add(t, files, "in.yaml", "kind: Canary")
	for len(files.Documents) <= maxCanaries {
		files.Documents = append(files.Documents, files.Documents[0])
	}
	if _, err := Run(t.Context(), files, Options{}); !errors.Is(err, errCanaries) {
		t.Errorf("got %v", err)
	}
}

func TestObjectsDoNotMultiplyWhatTheyShare(t *testing.T) {
	const objects, length = 1000, 100_000
	long, files := strings.Repeat("x", length), &manifest.Set{}
	add(t, files, long+"/in.yaml", strings.Repeat("---\nkind: A\n", objects))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	newObjects(files.Documents, "")
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > objects*length/2 {
		t.Errorf("their folder takes %d bytes", used)
	}
	if _, err := Run(t.Context(), files, Options{Namespace: long}); err == nil {
		t.Error("they take any text as their namespace")
	}
}
