package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/proc"
)

// guardedPrefixes start the names of variables that could lead to a real account, cluster or state.
var guardedPrefixes = []string{"AWS_", "KUBERNETES_", "HELM_KUBE", "PULUMI_ACCESS_TOKEN", "PULUMI_API", "PULUMI_CREDENTIAL", "ALL_PROXY"}

var errInside = errors.New("this is already inside a sandbox; run the command directly")

type runFlags struct {
	options              sandbox.Options
	zones, profiles, env []string
	command              []string
}

func parseRun(args []string) (runFlags, error) {
	var f runFlags
	flags := flag.NewFlagSet("sandbox run", flag.ExitOnError)
	options := toolFlags(flags)
	region := flags.String("region", sandbox.DefaultRegion, "the default AWS `region`")
	charts := flags.String("charts", "", "serve the real Helm charts in this `folder` instead of imitations")
	flags.Func("zone", "create a public hosted zone for this `domain` first (repeatable)", collect(&f.zones))
	flags.Func("profile", "add an AWS profile, as `NAME[=ARN]` of a role or user; the default is the deployer (repeatable)", collect(&f.profiles))
	flags.Func("env", "pass on an environment variable, as `NAME[=VALUE]` (repeatable)", collect(&f.env))
	var images []string
	flags.Func("image", "run a local program for an image's containers, as `IMAGE=PROGRAM`; it must listen on $HOST:$PORT (repeatable)", collect(&images))
	_ = flags.Parse(args) // exits on error
	f.options, f.command = options(), flags.Args()
	f.options.Region, f.options.Charts = *region, *charts
	if len(f.command) == 0 {
		return f, errors.New("run needs a command, as in: sandbox run -- bash")
	}
	var err error
	f.options.Images, err = parseImages(images)
	return f, err
}

func parseImages(pairs []string) (map[string]string, error) {
	images := map[string]string{}
	for _, pair := range pairs {
		image, program, _ := strings.Cut(pair, "=")
		if image == "" || program == "" {
			return nil, fmt.Errorf("-image %s: write IMAGE=PROGRAM, as in -image ghcr.io/acme/shop=./bin/shop", pair)
		}
		if earlier, taken := images[image]; taken {
			return nil, fmt.Errorf("-image %s: the image already has the program %s; keep one", pair, earlier)
		}
		images[image] = program
	}
	return images, nil
}

func run(args []string) (err error) {
	f, err := parseRun(args)
	if err != nil {
		return err
	}
	if os.Getenv(socketVariable) != "" {
		return errInside
	}
	signals := catchSignals()
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals...)
	defer stop()

	progress := &forecast{out: os.Stderr}
	f.options.Progress = progress
	box, err := sandbox.Start(ctx, f.options)
	progress.withdraw()
	if err != nil {
		return interruptedOr(signals, err)
	}
	defer func() {
		if refused := box.Refused(); len(refused) > 0 {
			fmt.Fprintln(os.Stderr, "sandbox: refused requests to", strings.Join(refused, ", "))
		}
		if closeErr := box.Close(); closeErr != nil {
			fmt.Fprintln(os.Stderr, "sandbox: clean up:", closeErr)
		}
	}()
	c := &control{box: box, projects: map[string]*sandbox.Project{}}
	if err := c.seed(ctx, f); err != nil {
		return interruptedOr(signals, err)
	}
	socket := filepath.Join(box.Dir(), socketName)
	env, err := commandEnv(box, socket, f.env)
	if err != nil {
		return err
	}
	dir, _ := os.Getwd() // it only helps to tell runs apart
	c.session = session{Started: time.Now(), Dir: dir, Command: f.command, Env: env}
	stopControl, err := c.serve(socket)
	if err != nil {
		return err
	}
	defer stopControl()
	fmt.Fprintf(os.Stderr, "sandbox: ready in %s as %s\n", box.Region(), box.DeployerARN())
	return runCommand(f.command, env, signals)
}

func (c *control) seed(ctx context.Context, f runFlags) error {
	for _, domain := range f.zones {
		id, err := c.box.CreateZone(ctx, domain)
		if err != nil {
			return err
		}
		c.seededZones = append(c.seededZones, id)
		fmt.Fprintf(os.Stderr, "sandbox: hosted zone %s is %s\n", domain, id)
	}
	for _, profile := range f.profiles {
		name, arn, _ := strings.Cut(profile, "=")
		if err := c.box.AddProfile(ctx, name, arn); err != nil {
			return err
		}
	}
	return nil
}

// commandEnv puts this program first on PATH, as sandbox and as pulumi, and has bash's prompt say where it is.
func commandEnv(box *sandbox.Sandbox, socket string, extra []string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	bin := filepath.Join(box.Dir(), "wrappers")
	cli := box.Command(context.Background(), "pulumi").Path
	if err := errors.Join(
		proc.WriteScript(filepath.Join(bin, "sandbox"), "exec "+proc.Quote(self)+` "$@"`),
		proc.WriteScript(filepath.Join(bin, "pulumi"), "exec "+proc.Quote(self, pulumiSubcommand, cli)+` "$@"`),
		os.WriteFile(filepath.Join(box.Dir(), "home", ".bashrc"), []byte(`PS1='(sandbox) \W\$ '`+"\n"), 0o600),
	); err != nil {
		return nil, err
	}
	env := append(box.Env(), socketVariable+"="+socket, "SANDBOX_DEPLOYER_ARN="+box.DeployerARN())
	for i, pair := range env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			env[i] = "PATH=" + bin + string(filepath.ListSeparator) + path
		}
	}
	return withExtra(env, extra)
}

func withExtra(own, extra []string) ([]string, error) {
	env := slices.Clone(own)
	for _, pair := range extra {
		name, value, given := strings.Cut(pair, "=")
		if slices.ContainsFunc(own, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }) ||
			slices.ContainsFunc(guardedPrefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(name), prefix) }) {
			return nil, fmt.Errorf("-env %s: the sandbox decides this variable, to keep commands away from real accounts; leave it out", name)
		}
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, fmt.Errorf("-env %s: the variable is not set; export it, or write -env %[1]s=VALUE", name)
			}
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}
