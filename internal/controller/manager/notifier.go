package manager

import (
	"cmp"
	"flag"
	"fmt"

	"github.com/haldane-cd/haldane/internal/remote/notify"
)

// notifierFlags describe the receiver of alerts for Canaries that name none.
type notifierFlags struct{ slack, teams notify.Destination }

func (n *notifierFlags) declare(flags *flag.FlagSet) {
	flags.StringVar(&n.slack.Address, "slack-url", "", "Slack `URL` for the alerts of Canaries with no analysis.alerts. SLACK_URL overrides it, and keeps it off the command line.")
	flags.StringVar(&n.slack.Token, "slack-token", "", "Slack bot `token`. SLACK_TOKEN overrides it.")
	flags.StringVar(&n.slack.Proxy, "slack-proxy-url", "", "Proxy `URL` for Slack. SLACK_PROXY_URL overrides it.")
	flags.StringVar(&n.slack.Channel, "slack-channel", "", "Slack `channel`. Without one, nothing is sent to -slack-url.")
	flags.StringVar(&n.slack.Username, "slack-user", "flagger", "`Name` to post to Slack under.")
	flags.StringVar(&n.teams.Address, "msteams-url", "", "Teams `URL`, in place of Slack. MSTEAMS_URL overrides it.")
	flags.StringVar(&n.teams.Proxy, "msteams-proxy-url", "", "Proxy `URL` for Teams. MSTEAMS_PROXY_URL overrides it.")
}

// apply sets the global notifier. No message has a value in it, since these URLs are secrets.
func (n notifierFlags) apply(c *config, getenv func(string) string) error {
	n.slack.Type, n.teams.Type = "slack", "msteams"
	for name, setting := range map[string]*string{
		"SLACK_URL": &n.slack.Address, "SLACK_TOKEN": &n.slack.Token, "SLACK_PROXY_URL": &n.slack.Proxy,
		"MSTEAMS_URL": &n.teams.Address, "MSTEAMS_PROXY_URL": &n.teams.Proxy,
	} {
		*setting = cmp.Or(getenv(name), *setting)
	}
	switch {
	case n.teams.Address != "":
		c.Notifier = n.teams
		if n.slack.Address != "" {
			c.warnings = append(c.warnings, "The Slack URL has no effect, since a Teams URL replaces it")
		}
	case n.slack.Address == "":
		return nil
	case n.slack.Channel == "":
		c.warnings = append(c.warnings, "The Slack URL has no effect without -slack-channel")
		return nil
	default:
		c.Notifier = n.slack
	}
	if err := c.Notifier.Validate(); err != nil {
		return fmt.Errorf("the %s flags or their environment variables are wrong: %w", c.Notifier.Type, err)
	}
	return nil
}
