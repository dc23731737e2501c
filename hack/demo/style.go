package main

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Text is always styled. The screen strips that where it is not wanted.
var (
	bold   = style("1")
	dim    = style("2")
	red    = style("31")
	green  = style("32")
	yellow = style("33")
	cyan   = style("36")
)

const reset = "\x1b[0m"

var styleCode = regexp.MustCompile("\x1b\\[[0-9]+m")

func style(code string) func(string) string {
	return func(text string) string { return "\x1b[" + code + "m" + text + reset }
}

func plain(text string) string { return styleCode.ReplaceAllString(text, "") }

func width(text string) int { return utf8.RuneCountInString(plain(text)) }

// clip cuts a line to a number of columns.
func clip(line string, columns int) string {
	if width(line) <= columns {
		return line
	}
	var kept strings.Builder
	for shown := 0; shown < columns-1; {
		var size int
		if code := styleCode.FindStringIndex(line); code != nil && code[0] == 0 {
			size = code[1]
		} else {
			_, size = utf8.DecodeRuneInString(line)
			shown++
		}
		kept.WriteString(line[:size])
		line = line[size:]
	}
	return kept.String() + "…" + reset
}

// wrap breaks a line at spaces. A word that is too long is left whole.
func wrap(line string, columns int) []string {
	words := strings.Split(line, " ")
	lines := []string{words[0]}
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; width(*last)+1+width(word) <= columns || word == "" {
			*last += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
