// Package fuzz runs a fuzz target in two ways. Under go test -fuzz, Go's engine drives it. That engine takes no
// seed, so in any other run the target gets its corpus and mutations of it, which are the same every time.
package fuzz

import (
	"flag"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Text fuzzes a target that takes one text. Each seed, and each finding in testdata/fuzz, has that many mutants.
func Text(f *testing.F, mutants int, seeds []string, target func(t *testing.T, text string)) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed)
	}
	if flag.Lookup("test.fuzz").Value.String() != "" {
		f.Fuzz(target)
		return
	}
	words := token.FindAllString(strings.Join(seeds, " "), -1)
	f.Fuzz(func(t *testing.T, seed string) {
		m, text, passed := newMutator(seed, words), seed, false
		defer func() {
			if !passed { // which covers a panic too
				t.Logf("the input was %q", text)
			}
		}()
		for i := 0; i <= mutants && !t.Failed(); i++ {
			if i > 0 {
				text = m.mutate(seed)
			}
			target(t, text)
		}
		passed = !t.Failed()
	})
}

// token cuts a text into short strings, words and other characters. Mutants of whole tokens often still parse.
var token = regexp.MustCompile(`(?s)"[\w-]*"|\w+|.`)

// edgeCases holds what parsers tend to get wrong.
var edgeCases = []string{
	"", " ", "\n", "\r\n", "\t", "\x00", "\xff", "é", "\u0085", "\uFEFF", `"`, "'", "`", `\`, "(", ")", "[",
	"]", "{", "}",
	",", ":", "*", "|", "-", "#", "0", "-1", "1.5", "1e999", "9223372036854775807", "null", "true", `""`, "[]", "{}",
}

type mutator struct {
	*rand.Rand
	words []string
}

func newMutator(seed string, words []string) mutator {
	hash := fnv.New64a()
	hash.Write([]byte(seed))
	return mutator{rand.New(rand.NewPCG(hash.Sum64(), 0)), words}
}

func (m mutator) mutate(text string) string {
	tokens := token.FindAllString(text, -1)
	for range 1 + m.IntN(3) {
		from := m.IntN(len(tokens) + 1)
		one, several := min(from+1, len(tokens)), min(from+1+m.IntN(8), len(tokens))
		switch m.IntN(6) {
		case 0:
			tokens = slices.Delete(tokens, from, several)
		case 1:
			tokens = slices.Insert(tokens, from, slices.Clone(tokens[from:several])...)
		case 2:
			tokens = slices.Insert(tokens, from, edgeCases[m.IntN(len(edgeCases))])
		case 3:
			tokens = slices.Replace(tokens, from, one, edgeCases[m.IntN(len(edgeCases))])
		case 4:
			tokens = slices.Replace(tokens, from, one, m.words[m.IntN(len(m.words))])
		default:
			at := m.IntN(len(m.words))
			tokens = slices.Insert(tokens, from, m.words[at:min(at+1+m.IntN(8), len(m.words))]...)
		}
	}
	return strings.Join(tokens, "")
}
