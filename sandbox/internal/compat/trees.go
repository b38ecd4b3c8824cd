package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// A comparison is two trees of the repository.
type comparison struct {
	base, head string
	scratch    string
	declared   declarations

	printing sync.Mutex
	out      io.Writer
}

// unpack returns a folder in scratch with a commit's files, and leaves the checkout, its index and its list of worktrees alone.
func unpack(ctx context.Context, checkout, revision, scratch string) (string, error) {
	if strings.TrimSpace(revision) == "" {
		return "", errors.New("name the commit or tag to compare with: make compat BASE=main")
	}
	commit, err := command(ctx, checkout, "git", "rev-parse", "--verify", "--end-of-options", strings.TrimSpace(revision)+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("BASE is %q, which is not a commit here; check its spelling, or in a shallow clone run `git fetch --unshallow --tags`: %w", revision, err)
	}
	if _, err := command(ctx, checkout, "git", "archive", "--prefix=tree/", "--output", filepath.Join(scratch, "tar"), commit); err != nil {
		return "", err
	}
	_, err = command(ctx, scratch, "tar", "-xf", "tar")
	return filepath.Join(scratch, "tree"), err
}

func (c *comparison) note(format string, args ...any) {
	c.printing.Lock()
	defer c.printing.Unlock()
	fmt.Fprintf(c.out, "...  "+format+"\n", args...)
}

// both reads the same thing from each tree.
func both[T any](c *comparison, read func(tree string) (T, error)) (before, after T, err error) {
	var inBase error
	var reading sync.WaitGroup
	reading.Go(func() { before, inBase = read(c.base) })
	after, err = read(c.head)
	if reading.Wait(); inBase != nil {
		return before, after, fmt.Errorf("in BASE: %w", inBase)
	}
	return before, after, err
}

// environment keeps a go.work above either tree from choosing the library.
func environment(dir string) []string {
	return append(os.Environ(), "GOWORK=off", "PWD="+dir)
}

// command returns standard output, and on failure an error that holds standard error.
func command(ctx context.Context, dir, name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, environment(dir), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(name), err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), err
}
