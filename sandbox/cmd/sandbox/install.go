package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"

	"example.com/ekskit/sandbox"
)

const toolsForecast = "sandbox: some tools are not installed yet. Installing all of them takes about 10 minutes on 2 cores, and later runs reuse them"

func install(args []string) error {
	flags := flag.NewFlagSet("sandbox install", flag.ExitOnError)
	chosen := toolFlags(flags)
	if err := parseWithoutArgs(flags, args); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals...)
	defer stop()
	options := chosen()
	options.Progress = &forecast{out: os.Stderr}
	if err := sandbox.Install(ctx, options); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "sandbox: the tools are installed")
	return nil
}

// forecast passes on the sandbox's progress, and says how long the tools take just before the first is installed.
type forecast struct {
	out  io.Writer
	once sync.Once
}

func (f *forecast) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("installing")) {
		f.once.Do(func() { _, _ = fmt.Fprintln(f.out, toolsForecast) })
	}
	return f.out.Write(line)
}

// withdraw is for a sandbox that has started. It may still install a tool or two, which is far quicker.
func (f *forecast) withdraw() { f.once.Do(func() {}) }
