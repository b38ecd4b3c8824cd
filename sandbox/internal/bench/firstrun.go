package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"example.com/ekskit/sandbox/internal/toolchain"
)

// slowRelease is the release that a first run is compared with.
const slowRelease = "4a88eeb"

// newMachine is a copy of the repository, with empty caches for Go's modules and builds, conda and the sandbox.
type newMachine struct{ dir string }

func measureFirstDemo(ctx context.Context) ([]figure, error) {
	var reuse float64
	demo, err := firstRun(ctx, "demo", 0.6, func(m newMachine) (err error) {
		reuse, err = m.cpuSeconds(ctx, "go", pulumiBuild()...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return []figure{demo, {"a first real preview's build, against the demo before it", "CPU s", reuse, demo.ours, 0.02}}, nil
}

func measureFirstTest(ctx context.Context) ([]figure, error) {
	test, err := firstRun(ctx, "test", 0.75, func(newMachine) error { return nil })
	if err != nil {
		return nil, err
	}
	return []figure{test}, nil
}

// firstRun makes a target in this checkout's last commit and in slowRelease. It calls after with the first one's machine.
func firstRun(ctx context.Context, target string, limit float64, after func(newMachine) error) (figure, error) {
	f := figure{name: fmt.Sprintf("first `make %s` against %s", target, slowRelease), unit: "CPU s", limit: limit}
	err := onNewMachine(ctx, "HEAD", func(m newMachine) (err error) {
		if f.ours, err = m.cpuSeconds(ctx, "make", target); err != nil {
			return err
		}
		return after(m)
	})
	if err != nil {
		return f, err
	}
	err = onNewMachine(ctx, slowRelease, func(m newMachine) (err error) {
		f.yardstick, err = m.cpuSeconds(ctx, "make", target)
		return err
	})
	return f, err
}

func onNewMachine(ctx context.Context, revision string, use func(newMachine) error) (err error) {
	dir, err := os.MkdirTemp("", "ekskit-bench-")
	if err != nil {
		return err
	}
	m := newMachine{dir}
	defer func() {
		// Go makes its modules read-only.
		err = errors.Join(err, m.command(context.WithoutCancel(ctx), "go", "clean", "-modcache").Run(), os.RemoveAll(dir))
	}()
	for _, args := range [][]string{{"clone", "--quiet", "--no-checkout", repository, m.checkout()}, {"-C", m.checkout(), "checkout", "--quiet", revision}} {
		if out, err := exec.CommandContext(ctx, "git", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("check out %s: %w: %s", revision, err, out)
		}
	}
	progress.Printf("%s, with empty caches", revision)
	return use(m)
}

func (m newMachine) checkout() string { return filepath.Join(m.dir, "ekskit") }

func (m newMachine) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Env = m.checkout(), usersEnv()
	for _, cache := range []string{"GOCACHE", "GOMODCACHE", "CONDA_PKGS_DIRS", toolchain.CacheVariable} {
		command.Env = append(command.Env, cache+"="+filepath.Join(m.dir, cache))
	}
	// The sandbox stops its servers when it is interrupted.
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	return command
}

// cpuSeconds is the processor time of a command and of every process that it waited for.
func (m newMachine) cpuSeconds(ctx context.Context, name string, args ...string) (float64, error) {
	command, started := m.command(ctx, name, args...), time.Now()
	if out, err := command.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w:\n%s", command, err, out)
	}
	seconds := (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	progress.Printf("%s %s took %s, and %.0f CPU seconds", name, args[0], time.Since(started).Round(time.Second), seconds)
	return seconds, nil
}
