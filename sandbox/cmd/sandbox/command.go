package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/term"

	"example.com/ekskit/sandbox/internal/proc"
)

// grace is how long a command has to end after a signal that did not come from its terminal.
const grace = 10 * time.Second

var endingSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}

// catchSignals does so until exit, so that a second Ctrl-C cannot cut the cleanup short.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, endingSignals...)
	return signals
}

// runCommand runs the user's command with env and no other variable, and returns its exit code as an error.
func runCommand(command, env []string, signals <-chan os.Signal) error {
	// env finds the command on the sandbox's PATH.
	spec := proc.Spec{Path: "/usr/bin/env", Args: command, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if onTerminal() {
		return asExitCode(runOnTerminal(spec, signals))
	}
	return asExitCode(runDetached(spec, signals))
}

func onTerminal() bool {
	return slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout}, func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) })
}

// runOnTerminal keeps the command in the terminal's process group, where it can prompt and gets Ctrl-C itself.
func runOnTerminal(spec proc.Spec, signals <-chan os.Signal) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cmd := exec.CommandContext(ctx, spec.Path, spec.Args...)
	cmd.Env = append([]string{}, spec.Env...) // nil would inherit
	cmd.Stdin, cmd.Stdout, cmd.Stderr = spec.Stdin, spec.Stdout, spec.Stderr
	// The signal goes on as it came, because an interactive shell ends on SIGHUP and ignores SIGTERM.
	var ending os.Signal
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(ending) }, grace
	go func() {
		for ending = range signals {
			if ending != syscall.SIGINT {
				cancel()
				return
			}
		}
	}()
	return cmd.Run()
}

// runDetached gives the command a process group, so that whatever it starts ends with it.
func runDetached(spec proc.Spec, signals <-chan os.Signal) error {
	p, err := proc.Start(spec)
	if err != nil {
		return err
	}
	for {
		select {
		case <-p.Done():
			return p.Err()
		case sig := <-signals:
			p.Signal(sig.(syscall.Signal))
			time.AfterFunc(grace, p.Kill)
		}
	}
}

// asExitCode reports a command's end as a shell does.
func asExitCode(err error) error {
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return err
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return signalled(status.Signal())
	}
	return exitCode(exit.ExitCode())
}

func interruptedOr(signals <-chan os.Signal, err error) error {
	select {
	case sig := <-signals:
		return signalled(sig.(syscall.Signal))
	default:
		return err
	}
}

func signalled(sig syscall.Signal) exitCode { return exitCode(128 + int(sig)) }
