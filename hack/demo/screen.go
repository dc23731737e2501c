package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// screen is a log with, on a terminal, a live panel below it. It changes no terminal mode and never hides
// the cursor, so even a kill leaves nothing to restore.
type screen struct {
	out    io.Writer
	size   func() (columns, rows int) // nil unless out is a terminal
	colour bool
	began  time.Time

	mu       sync.Mutex
	panel    []string
	drawn    int // rows of the panel that are above the cursor
	headings int
}

func newScreen(out *os.File) *screen {
	s := &screen{out: out, began: time.Now()}
	if fd := int(out.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		s.colour = os.Getenv("NO_COLOR") == ""
		s.size = func() (int, int) {
			if columns, rows, err := term.GetSize(fd); err == nil && columns > 0 && rows > 0 {
				return columns, rows
			}
			return 80, 24
		}
	}
	return s
}

// heading begins the next numbered part.
func (s *screen) heading(title string) {
	s.headings++
	s.print("", bold(fmt.Sprintf("%d. %s", s.headings, title)))
}

// log adds an entry, with the time since the start.
func (s *screen) log(entry string) {
	const indent = "       "
	lines := strings.Split(entry, "\n")
	if s.size != nil {
		columns, _ := s.size()
		var wrapped []string
		for _, line := range lines {
			wrapped = append(wrapped, wrap(line, columns-len(indent))...)
		}
		lines = wrapped
	}
	s.print(dim(fmt.Sprintf("%5s  ", s.elapsed())) + strings.Join(lines, "\n"+indent))
}

func (s *screen) elapsed() string {
	seconds := int(time.Since(s.began).Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// Write logs the sandbox's progress, which comes a line at a time.
func (s *screen) Write(line []byte) (int, error) {
	s.log(strings.TrimRight(string(line), "\n"))
	return len(line), nil
}

// print adds lines to the log as they are.
func (s *screen) print(lines ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draw(lines)
}

// show replaces the panel. Nil removes it.
func (s *screen) show(panel []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size != nil {
		s.panel = panel
		s.draw(nil)
	}
}

// draw writes over the old panel in one call, and erases only what is left of it, so that nothing flickers.
func (s *screen) draw(lines []string) {
	var text strings.Builder
	if s.size == nil {
		text.WriteString(strings.Join(lines, "\n") + "\n")
	} else {
		const eraseLine, eraseBelow = "\x1b[2K", "\x1b[J"
		text.WriteString("\r")
		if s.drawn > 0 {
			fmt.Fprintf(&text, "\x1b[%dA", s.drawn)
		}
		if len(lines) > 0 {
			text.WriteString(eraseBelow + strings.Join(lines, "\n") + "\n")
		}
		// A row that wrapped or scrolled away would spoil the count.
		columns, rows := s.size()
		s.drawn = min(len(s.panel), rows-1)
		for _, line := range s.panel[:s.drawn] {
			text.WriteString(eraseLine + clip(strings.ReplaceAll(line, "\n", " "), columns-1) + "\n")
		}
		text.WriteString(eraseBelow)
	}
	output := text.String()
	if !s.colour {
		output = plain(output)
	}
	_, _ = io.WriteString(s.out, output) // there is nowhere to report a failure
}
