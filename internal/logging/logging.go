// Package logging sets up the log of each command in the same way.
package logging

import (
	"fmt"
	"io"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// DefaultLevel tells the story of each release, and nothing at rest.
const DefaultLevel = "info"

// Options are the flags -log-level, -zap-encoding and -zap-replace-globals.
type Options struct {
	Level, Encoding string
	ReplaceGlobals  bool
}

// New returns a logger with the keys that log pipelines made for Flagger parse.
func New(o Options, out io.Writer) (*zap.Logger, error) {
	keys := zap.NewProductionEncoderConfig()
	keys.EncodeTime = zapcore.ISO8601TimeEncoder
	var encoder zapcore.Encoder
	switch o.Encoding {
	case "json":
		encoder = zapcore.NewJSONEncoder(keys)
	case "console":
		encoder = zapcore.NewConsoleEncoder(keys)
	default:
		return nil, fmt.Errorf("-zap-encoding %q is unknown: use json or console", o.Encoding)
	}
	level, unknownLevel := zapcore.ParseLevel(o.Level)
	if unknownLevel != nil {
		level = zapcore.InfoLevel
	}
	log := zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), level), zap.AddCaller(),
		zap.AddStacktrace(zapcore.ErrorLevel))
	if unknownLevel != nil {
		log.Warn("Logging at level info, since -log-level is not debug, info, warn or error",
			zap.String("log-level", o.Level))
	}
	if o.ReplaceGlobals {
		zap.ReplaceGlobals(log)
	}
	return log, nil
}
