package manager

import (
	"io"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"

	"github.com/haldane-cd/haldane/internal/logging"
)

// newLogger returns the process's logger, and sends client-go's messages through it too.
func newLogger(c config, out io.Writer) (*zap.Logger, error) {
	log, err := logging.New(logging.Options{Level: c.logLevel, Encoding: c.logEncoding, ReplaceGlobals: c.replaceGlobals}, out)
	if err != nil {
		return nil, err
	}
	// A watch that fails and is retried needs no stack trace.
	klog.SetLogger(zapr.NewLogger(log.WithOptions(zap.AddStacktrace(zapcore.PanicLevel))))
	return log, nil
}
