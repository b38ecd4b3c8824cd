// Command compat checks that the working tree keeps the promises of a release. See docs/dev/releases.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A check returns what the working tree breaks. An error means that it could not find out.
type check struct {
	name string
	// quick checks need only Go and git.
	quick bool
	run   func(context.Context, *comparison) ([]finding, error)
}

var checks = []check{
	{"api", true, checkAPI},
	{"docs", true, checkDocs},
	{"config", true, checkConfig},
	{"targets", true, checkTargets},
	{"object", true, checkObject},
	{"stacks", false, checkStacks},
}

// A finding is one break.
type finding struct {
	// name is what the changelog declares it by. Harm to what users stored has none, so nothing excuses it.
	name string
	text string
	// unsure says that the check cannot tell whether users are affected, so the changelog may declare it and need not.
	unsure bool
}

func main() {
	base := flag.String("base", "", "the `commit` to compare with, usually the last release")
	only := flag.String("only", "", "the `checks` to run, between commas, or quick; by default all")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	scratch, err := os.MkdirTemp("", "ekskit-compat-")
	if err == nil {
		err = errors.Join(run(ctx, os.Stdout, "..", scratch, *base, *only), os.RemoveAll(scratch))
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "compat:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, checkout, scratch, revision, only string) error {
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	head, err := filepath.Abs(checkout)
	if err != nil {
		return err
	}
	base, err := unpack(ctx, head, revision, scratch)
	if err != nil {
		return err
	}
	if err := compare(ctx, out, base, head, chosen); err != nil {
		return fmt.Errorf("against %s: %w", revision, err)
	}
	return nil
}

func compare(ctx context.Context, out io.Writer, base, head string, chosen []check) error {
	declared, err := declaredSince(base, head)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "ekskit-compat-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	c := &comparison{base: base, head: head, scratch: scratch, declared: declared, out: out}

	var failed []string
	for _, check := range chosen {
		found, err := check.run(ctx, c)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		faults, accepted := declared.judge(check.name, found, err)
		verdict := "ok"
		if len(faults) > 0 {
			verdict, failed = "FAIL", append(failed, check.name)
		}
		fmt.Fprintf(out, "%-4s %s\n", verdict, check.name)
		for _, line := range append(accepted, faults...) {
			fmt.Fprintln(out, "    ", strings.ReplaceAll(strings.TrimSpace(line), "\n", "\n         "))
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%s failed; docs/dev/releases.md shows how to avoid a break, and how to declare one", strings.Join(failed, ", "))
	}
	return nil
}

func choose(only string) ([]check, error) {
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(only), ",", " "))
	known := []string{"quick"}
	var chosen []check
	for _, c := range checks {
		known = append(known, c.name)
		if len(names) == 0 || slices.Contains(names, c.name) || c.quick && slices.Contains(names, "quick") {
			chosen = append(chosen, c)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no check %q; set ONLY to some of %s", name, strings.Join(known, ","))
		}
	}
	return chosen, nil
}
