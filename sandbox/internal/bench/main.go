// Command bench measures the library against the yardsticks of docs/dev/performance.md, and fails if a
// ratio is over its limit. It runs in the sandbox module's folder.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"text/tabwriter"
)

// repository is the library's module, seen from the sandbox's.
const repository = ".."

// progress is not the standard logger, which the Pulumi SDK silences.
var progress = log.New(os.Stderr, "", log.Ltime)

// figure is one measure of ours beside its yardstick.
type figure struct {
	name, unit      string
	ours, yardstick float64
	limit           float64
}

func (f figure) holds() bool {
	return f.ours <= f.limit*f.yardstick
}

type group struct {
	name    string
	measure func(context.Context) ([]figure, error)
}

var groups = []group{{"roles", measureRoles}, {"stack", measureStack}, {"languages", measureLanguages}, {"doctor", measureDoctor}, {"build", measureBuilds}}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		progress.Fatal(err)
	}
}

func run(ctx context.Context, only []string) error {
	for _, name := range only {
		if !slices.ContainsFunc(groups, func(g group) bool { return g.name == name }) {
			return fmt.Errorf("there is no group of measures called %q; choose from roles, stack, languages, doctor and build", name)
		}
	}
	var figures []figure
	var errs []error
	for _, g := range groups {
		if len(only) > 0 && !slices.Contains(only, g.name) {
			continue
		}
		measured, err := g.measure(ctx)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", g.name, err))
		}
		figures = append(figures, measured...)
	}
	for _, f := range figures {
		if !f.holds() {
			errs = append(errs, fmt.Errorf("%s is over its limit", f.name))
		}
	}
	return errors.Join(report(os.Stdout, figures), errors.Join(errs...))
}

func report(out io.Writer, figures []figure) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tOURS\tYARDSTICK\tRATIO\tLIMIT")
	for _, f := range figures {
		fmt.Fprintf(table, "%s\t%.4g %s\t%.4g %s\t%.2f\t%g\n", f.name, f.ours, f.unit, f.yardstick, f.unit, f.ours/f.yardstick, f.limit)
	}
	return table.Flush()
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
