package process

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// supervisorName is the name under which this program is started to be a supervisor.
const supervisorName = "haldane-supervisor"

// The descriptors that a supervisor is given, besides its standard input.
const (
	outputDescriptor = 3
	reportDescriptor = 4
)

// report is how a command ended.
type report struct{ Failure string }

// Supervise does the work of a supervisor and exits, if this process was started to be one. A program that calls
// Run must call it first.
func Supervise() {
	if os.Args[0] != supervisorName {
		return
	}
	syscall.CloseOnExec(outputDescriptor)
	syscall.CloseOnExec(reportDescriptor)
	reports := json.NewEncoder(os.NewFile(reportDescriptor, "report"))
	sendReport := func(failure string) { _ = reports.Encode(report{failure}) } // fails only if the parent has died

	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	command, err := startCommand(os.Args[1], os.Args[2:])
	if err != nil {
		sendReport(err.Error())
		os.Exit(1)
	}
	stdinClosed := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error counts as the end too
		close(stdinClosed)
	}()
	for {
		select {
		case <-exits:
			if status, ended := reapAll(command); ended {
				sendReport(describeExit(status))
			}
		case <-stdinClosed:
			killTree(command)
			os.Exit(0)
		}
	}
}

// startCommand gives the command a process group of its own, so that a script's `kill 0` spares the supervisor.
func startCommand(path string, args []string) (pid int, err error) {
	output := os.NewFile(outputDescriptor, "output")
	defer closeAll(output) // the parent reads until no copy is left
	if err := adoptOrphans(); err != nil {
		return 0, err
	}
	input, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer closeAll(input)
	command, err := os.StartProcess(path, args, &os.ProcAttr{
		Files: []*os.File{input, output, output}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return 0, err
	}
	return command.Pid, nil
}

// reapAll collects every child that has exited, and returns the command's status if it was among them.
func reapAll(command int) (result syscall.WaitStatus, ended bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if err != nil || pid == 0 {
			return result, ended
		}
		if pid == command {
			result, ended = status, true
		}
	}
}

func describeExit(status syscall.WaitStatus) (failure string) {
	switch {
	case status.Signaled():
		return fmt.Sprint("signal: ", status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Sprint("exit status ", status.ExitStatus())
	}
	return ""
}
