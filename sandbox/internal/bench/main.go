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
	"strconv"
	"strings"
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
	// limit is zero for a figure that is only reported.
	limit float64
}

func (f figure) holds() bool {
	return f.limit == 0 || f.ours <= f.limit*f.yardstick
}

type group struct {
	name    string
	measure func(context.Context) ([]figure, error)
	// onRequest groups run only when they are named, or for "all".
	onRequest bool
}

const everyGroup = "all"

var groups = []group{
	{name: "roles", measure: measureRoles},
	{name: "stack", measure: measureStack},
	{name: "languages", measure: measureLanguages},
	{name: "doctor", measure: measureDoctor},
	{name: "build", measure: measureBuilds},
	{name: "first-demo", measure: measureFirstDemo, onRequest: true},
	{name: "first-test", measure: measureFirstTest, onRequest: true},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		progress.Fatal(err)
	}
}

func run(ctx context.Context, only []string) error {
	names := []string{everyGroup}
	for _, g := range groups {
		names = append(names, g.name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no group of measures called %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	var figures []figure
	var errs []error
	for _, g := range groups {
		if chosen := slices.Contains(only, g.name) || slices.Contains(only, everyGroup) || len(only) == 0 && !g.onRequest; !chosen {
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
		limit := "none"
		if f.limit != 0 {
			limit = strconv.FormatFloat(f.limit, 'g', -1, 64)
		}
		fmt.Fprintf(table, "%s\t%.4g %s\t%.4g %s\t%.3f\t%s\n", f.name, f.ours, f.unit, f.yardstick, f.unit, f.ours/f.yardstick, limit)
	}
	return table.Flush()
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
