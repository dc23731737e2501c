package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/cli/dashboard"
)

// manual keeps the cluster under load until the limit, and shows whatever is done to it.
func (d *demo) manual(ctx context.Context, limit time.Duration) (err error) {
	if err := d.install(ctx, limit); err != nil {
		return err
	}
	address, stop, err := d.serveDashboard(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	deadline := time.Now().Add(limit)
	d.out.heading("Open the dashboard")
	d.out.print("", "  "+address)
	d.out.heading("Release something, from another terminal")
	d.out.print(d.instructions()...)
	d.out.print("", fmt.Sprintf("The cluster and its load stop at Ctrl-C, or by themselves at %s.",
		deadline.Format("15:04")), "")

	// Nothing that the cluster does ends this wait.
	err = d.follow(ctx, deadline, func(snapshot) error { return errTimeUp })
	if errors.Is(err, errTimeUp) {
		d.out.log(fmt.Sprintf("Stopping, as %s have passed", limit))
		return nil
	}
	return err
}

// serveDashboard does what `kubectl haldane dashboard` does, until stop is called.
func (d *demo) serveDashboard(ctx context.Context) (address string, stop func() error, _ error) {
	server, err := dashboard.Listen(ctx, dashboard.Options{Config: d.cluster.Config, Context: "sandbox"})
	if err != nil {
		return "", nil, fmt.Errorf("start the dashboard: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	return server.URL(), func() error { cancel(); return <-served }, nil
}

// instructions has no trailing comments, which zsh would take for arguments when pasted.
func (d *demo) instructions() (lines []string) {
	kubectl := func(args ...string) string { return "kubectl " + strings.Join(args, " ") }
	for _, part := range []struct {
		title    string
		commands []string
	}{
		{"Reach the cluster:", []string{
			"export KUBECONFIG=" + quote(d.cluster.Kubeconfig),
			"alias kubectl=" + quote(quote(d.cluster.Kubectl)), // the shell reads it once now, and again at each use
		}},
		{"Release a good version, one that fails every second request, or a slow one:", []string{
			kubectl(setImage(d.now.canary.image, "2")...),
			kubectl(setImage(d.now.canary.image, "bad")...),
			kubectl("-n", namespace, "set", "env", "deploy/"+targetName, "LATENCY=800ms"),
		}},
		{"Watch it, see who answers, or read the controller's log:", []string{
			kubectl("-n", namespace, "get", "canary", targetName, "--watch"),
			fmt.Sprintf("curl -H 'Host: %s' http://%s", host, d.cluster.ProxyAddress),
			"tail -f " + quote(d.controller.Log),
		}},
	} {
		lines = append(lines, "", dim(part.title))
		for _, command := range part.commands {
			lines = append(lines, "  "+command)
		}
	}
	return lines
}

var shellSafe = regexp.MustCompile(`^[\w./-]+$`)

func quote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
