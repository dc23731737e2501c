package fuzz

import (
	"encoding/json"
	"testing"
)

func TestMutantsRepeatAndVaryAndSomeStillParse(t *testing.T) {
	const seed = `{"id":7,"verb":"undo","to":["a","b"]}`
	words := token.FindAllString(seed, -1)
	first, second := newMutator(seed, words), newMutator(seed, words)
	distinct, valid := map[string]bool{}, 0
	for range 500 {
		text := first.mutate(seed)
		if again := second.mutate(seed); again != text {
			t.Fatalf("one run gives %q, and another %q", text, again)
		}
		if !distinct[text] && json.Valid([]byte(text)) {
			valid++
		}
		distinct[text] = true
	}
	if len(distinct) < 400 || valid < 10 {
		t.Errorf("%d of 500 mutants are distinct, and %d of those are JSON", len(distinct), valid)
	}
}
