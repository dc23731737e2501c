package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/haldane-cd/haldane/internal/resource/command"
)

// The exit codes.
const (
	ExitOK = 0
	// ExitFailed is an answer, and the answer is no: a rollback, a refused command, a fault found.
	ExitFailed = 1
	// ExitError is for getting no answer: wrong usage, no connection, a missing object or right.
	ExitError = 2
	// ExitTimeout is for running out of time.
	ExitTimeout = 3
	// ExitSuperseded is for a revision that another replaced before it had a verdict.
	ExitSuperseded = 4
)

// exitError gives an error an exit code other than ExitError. One with no text prints nothing.
type exitError struct {
	code int
	text string
}

func (e exitError) Error() string { return e.text }

// exitf returns an error that ends the program with a code.
func exitf(code int, format string, args ...any) error {
	return exitError{code, fmt.Sprintf(format, args...)}
}

// exit prints an error, and returns its code.
func (e *env) exit(err error) int {
	if err == nil {
		return ExitOK
	}
	if err.Error() != "" {
		e.notef("error: %s\n", plainLines(err.Error()))
	}
	var coded exitError
	var refused *command.RefusedError
	switch {
	case errors.As(err, &coded):
		return coded.code
	case errors.As(err, &refused):
		return ExitFailed
	case errors.Is(err, context.DeadlineExceeded):
		return ExitTimeout
	default:
		return ExitError
	}
}
