package v1beta1

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzPendingCommand(f *testing.F) {
	seeds := []string{
		`{"id":8,"uid":"u","verb":"approve","run":2,"revision":"abc","step":{"name":"Weight","weight":25},` +
			`"hold":"AtWeight"}`,
		`{"id":1007,"uid":"u","verb":"undo","to":"def","restoreSecrets":true,"reason":"a \"note\"","by":"me"}`,
		`{"id":7,"uid":"other","verb":"abort"}`,
	}
	fuzz.Text(f, 500, seeds, func(t *testing.T, text string) {
		c := &Canary{Status: CanaryStatus{Commands: []CommandRecord{{Command: Command{ID: 7}}}}}
		c.UID, c.Annotations = "u", map[string]string{CommandAnnotation: text}
		command, err := c.PendingCommand()
		if command == nil {
			return
		}
		if err != nil || command.UID != c.UID || command.ID <= 7 || command.ID > 7+maxCommandGap {
			t.Fatalf("%+v is pending, with the error %v", command, err)
		}
		written, _ := json.Marshal(command)
		c.Annotations[CommandAnnotation] = string(written)
		if again, _ := c.PendingCommand(); !reflect.DeepEqual(again, command) {
			t.Errorf("%+v is read back as %+v", command, again)
		}
		c.Status.Commands = append(c.Status.Commands, CommandRecord{Command: *command})
		if again, err := c.PendingCommand(); again != nil || err != nil {
			t.Errorf("once it is answered, %+v is pending, with the error %v", again, err)
		}
	})
}

func FuzzDuration(f *testing.F) {
	fuzz.Text(f, 200, []string{"1h30m", "1.5s", "5min", "10seconds", "0"}, func(t *testing.T, text string) {
		const fallback = -1
		got := Duration(text).Or(fallback)
		if want, err := time.ParseDuration(text); err == nil && got != max(want, fallback) {
			t.Errorf("it is %s, and Go reads %s", got, want)
		}
		if again := Duration(got.String()).Or(fallback); got < fallback || again != got {
			t.Errorf("it is %s, which is read back as %s", got, again)
		}
	})
}
