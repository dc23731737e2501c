package snapshot

import (
	"fmt"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// readOrders reads what people have asked for. It holds for a halted Canary too.
func (w *World) readOrders() {
	orders := &w.Observation.Orders
	orders.Freeze = freeze.Read(w.reader, w.canary.Namespace)
	var err error
	if orders.Command, err = w.canary.PendingCommand(); err != nil {
		w.report(problem.Notice("InvalidCommand", "the annotation %s is ignored: %v: remove it, or send a command with kubectl haldane", v1beta1.CommandAnnotation, err))
	}
}

// readWanted finds the revision that an undo, a promote-config or a rotated Secret asks for.
func (w *World) readWanted() {
	orders, promoted := &w.Observation.Orders, w.revisions.Find(w.canary.Status.PromotedRevision)
	if promoted != nil {
		orders.PromotedImages = promoted.View.Primary.Images
	}
	switch command := orders.Command; {
	case command == nil || rollout.Refusal(w.canary, *command) != "":
	case command.Verb == v1beta1.VerbUndo:
		w.derived = nil // a command waits for nothing else to be stored
		orders.Wanted = w.earlier(promoted, *command)
	case command.Verb == v1beta1.VerbPromoteConfig:
		w.derived = nil
		orders.Wanted = w.refresh(promoted)
	}
	w.readConfig()
}

// refresh describes the promoted template with the current config.
func (w *World) refresh(promoted *revision.Stored) *rollout.Wanted {
	if promoted == nil || w.target == nil {
		return refused("the target or the promoted revision is gone: release a new revision")
	}
	source := revision.ReadSource(w.reader, w.secrets, promoted.View.SourceOutline(), w.TrackConfig)
	switch replaced := w.replacedConfig(promoted, source); {
	case !w.TrackConfig:
		return refused("the controller tracks no config, so the primary reads the originals")
	case len(source.Missing) > 0:
		missing := source.Missing[0]
		return refused("%s %s is not found, and the promoted template needs it: create it", missing.Kind, missing.Name)
	case replaced != nil:
		return refused("%s %s, which the promoted template reads, is gone, and the target reads other config: "+
			"deploy the promoted image again", replaced.Kind, replaced.Name)
	case promoted.View.HasConfig(source):
		return refused("the primary already has the current config")
	default:
		return w.want(&revision.Derivation{From: promoted, Configs: source.Configs})
	}
}

func refused(format string, args ...any) *rollout.Wanted {
	return &rollout.Wanted{Obstacle: fmt.Sprintf(format, args...)}
}
