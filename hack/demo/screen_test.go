package main

import (
	"strings"
	"testing"
)

func TestPipedOutputIsTheLogAlone(t *testing.T) {
	var out strings.Builder
	s := &screen{out: &out}
	s.show(panel(snapshot{}))
	s.print(red("one"), bold(green("two")))
	s.show(nil)
	if got := out.String(); got != "one\ntwo\n" {
		t.Errorf("got %q", got)
	}
}

func TestThePanelFitsASmallTerminal(t *testing.T) {
	var out strings.Builder
	s := &screen{out: &out, size: func() (int, int) { return 8, 3 }}
	s.show([]string{green("●●● ready") + " pods", "two", "three"})
	s.show(nil)
	const want = "\r\x1b[2K●●● re…\n\x1b[2Ktwo\n\x1b[J" + "\r\x1b[2A\x1b[J"
	if got := out.String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
