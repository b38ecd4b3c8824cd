// Command sandbox rehearses Pulumi stacks against a local cloud.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"example.com/ekskit/sandbox"
)

const usage = `Usage:
  sandbox run [flags] -- COMMAND [ARG...]   run a command against a new, empty local cloud
  sandbox enter [flags] [-- COMMAND...]     in another terminal: run bash, or a command, in a run of yours
  sandbox status [flags]                    inside a run: print what exists, or draw it
  sandbox from ORIGIN -- COMMAND [ARG...]   inside a run: make the command's requests from an address, a VPC or an instance
  sandbox install [flags]                   install the tools now instead of on first use

Add -h to a subcommand for its flags.
`

// exitCode ends the program with that code and no further message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

const usageError exitCode = 2

func main() {
	err := dispatch(os.Args[1:])
	if code := exitCode(0); err == nil || errors.As(err, &code) {
		os.Exit(int(code))
	}
	fmt.Fprintln(os.Stderr, "sandbox:", err)
	os.Exit(1)
}

func dispatch(args []string) error {
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, usage)
		return usageError
	}
	switch args[0] {
	case "run":
		return run(args[1:])
	case "enter":
		return enter(args[1:])
	case "status":
		return status(args[1:])
	case "from":
		return from(args[1:])
	case "install":
		return install(args[1:])
	case pulumiSubcommand:
		return pulumi(args[1:])
	case "help", "-h", "-help", "--help":
		fmt.Print(usage)
		return nil
	default:
		fmt.Fprintf(os.Stderr, "sandbox: unknown subcommand %q\n%s", args[0], usage)
		return usageError
	}
}

// toolFlags adds the flags that choose tools, and returns a function to read them after parsing.
func toolFlags(flags *flag.FlagSet) func() sandbox.Options {
	released := flags.Bool("released-pulumi", false, "use the pulumi on PATH and its installed plugins instead of building them")
	lazy := flags.Bool("lazy-controllers", false, "build the load balancer controller, ExternalDNS and Karpenter only when their Pods appear")
	var versions []string
	flags.Func("controller", "build this `version` of the load balancer controller first; the default is the newest (repeatable)", collect(&versions))
	return func() sandbox.Options {
		return sandbox.Options{ReleasedPulumi: *released, BuildControllers: !*lazy, ControllerVersions: versions}
	}
}

// collect reads a flag that may be repeated.
func collect(list *[]string) func(string) error {
	return func(value string) error { *list = append(*list, value); return nil }
}

func parseWithoutArgs(flags *flag.FlagSet, args []string) error {
	_ = flags.Parse(args) // exits on error
	if flags.NArg() > 0 {
		return fmt.Errorf("%s takes only flags, not %q; see `%[1]s -h`", flags.Name(), flags.Arg(0))
	}
	return nil
}
