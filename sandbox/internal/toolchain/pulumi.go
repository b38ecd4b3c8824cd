package toolchain

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"example.com/ekskit/sandbox/internal/awsplugin"
	"example.com/ekskit/sandbox/internal/patch"
	"example.com/ekskit/sandbox/internal/proc"
)

const (
	cliVersion = "3.277.0"
	// languageVersion is that of the hosts for Go and Node.js, which later left the SDK's module.
	languageVersion = "3.61.0"
	// kubernetesVersion is that of the SDK which the provider serves. Its source is the commit in providers.mod.
	kubernetesVersion = "4.32.0"
)

// programVariable names the environment variable that gives the Go language host a compiled program.
const programVariable = "EKSKIT_SANDBOX_PROGRAM"

// This host takes the project's "binary" option only as a flag, which the CLI no longer passes. It also runs
// `go list -mod=mod all`, which is slow and may rewrite go.sum; when that fails it carries on without.
const languageSetup = `if [ -n "$` + programVariable + `" ]; then
	set -- "-binary=$` + programVariable + `" "$@"
	export GOFLAGS=-modfile=/dev/null
fi`

// Plugin is a Pulumi plugin.
type Plugin struct {
	Kind, Name, Version string
	Path                string
	// Env is what it needs beyond the sandbox's environment.
	Env []string
	// Setup is shell code to run before it starts.
	Setup string
}

// Pulumi is the CLI with its plugins.
type Pulumi struct {
	CLI     string
	Plugins []Plugin
}

// Pulumi builds the CLI, the Go language host and the Kubernetes, AWS and command providers.
func (c *Cache) Pulumi(ctx context.Context, servers Servers) (Pulumi, error) {
	cli, err := c.build(ctx, goBuild{
		binary: "pulumi", title: "the Pulumi CLI", module: "cli", pkg: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
		define:  "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=" + cliVersion,
		patches: []patch.Patch{withoutOtherClouds},
	})
	if err != nil {
		return Pulumi{}, err
	}
	language, err := c.build(ctx, goBuild{
		binary: "pulumi-language-go", title: "Pulumi's Go language host", module: "hosts", flags: onOlderPulumi,
		pkg: "github.com/pulumi/pulumi/sdk/v3/go/pulumi-language-go",
	})
	if err != nil {
		return Pulumi{}, err
	}
	aws, err := c.AWSPlugin(ctx, servers)
	if err != nil {
		return Pulumi{}, err
	}
	kubernetes, err := c.build(ctx, goBuild{
		binary: "pulumi-resource-kubernetes", title: "the Kubernetes provider", module: "providers", flags: onOlderPulumi,
		source: recipes, sourceDir: "recipes/_kubernetes", patches: []patch.Patch{withoutTypedResources, withLaterBehaviour},
		upstream: moduleFile{"github.com/pulumi/pulumi-kubernetes/provider/v4", "cmd/pulumi-resource-kubernetes", "schema.json"},
		define:   "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version=v" + kubernetesVersion,
	})
	if err != nil {
		return Pulumi{}, err
	}
	command, err := c.commandPlugin(ctx)
	if err != nil {
		return Pulumi{}, err
	}
	return Pulumi{CLI: cli, Plugins: []Plugin{
		aws, command,
		{Kind: "resource", Name: "kubernetes", Version: kubernetesVersion, Path: kubernetes},
		{Kind: "language", Name: "go", Version: languageVersion, Path: language, Setup: languageSetup},
	}}, nil
}

var awsPluginBuild = goBuild{
	binary: "pulumi-resource-aws", title: "the AWS provider", module: "providers", flags: onOlderPulumi,
	source: awsplugin.Source, sourceDir: awsplugin.Dir, define: "main.version=" + awsplugin.Version, patches: []patch.Patch{withoutCodeGenerator},
}

// InAWSPluginModule calls use with the module that the AWS plugin's source compiles in. Its folder is
// always the same, because golangci-lint reopens files by the paths that an earlier run cached.
func (c *Cache) InAWSPluginModule(ctx context.Context, use func(dir string) error) error {
	dir := filepath.Join(c.dir, "aws-plugin-source")
	unlock, err := c.lock(ctx, dir, awsPluginBuild.title)
	if err != nil {
		return err
	}
	defer unlock()
	return awsPluginBuild.inBuildableModule(ctx, func(scratch string) error {
		if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(scratch))); err != nil {
			return err
		}
		return use(dir)
	})
}

// AWSPlugin builds the stand-in for pulumi-resource-aws, and saves the Terraform provider's schemas for it.
func (c *Cache) AWSPlugin(ctx context.Context, servers Servers) (Plugin, error) {
	binary, err := c.build(ctx, awsPluginBuild)
	if err != nil {
		return Plugin{}, err
	}
	const archive = "schemas.zip"
	dir, err := c.ensure(ctx, tool{
		name: "aws-schemas", title: "the AWS provider's schemas", recipe: []string{binary, servers.TerraformProvider},
		install: func(ctx context.Context, dir, log string) error {
			if err := os.Mkdir(dir, 0o755); err != nil {
				return err
			}
			return proc.Run(ctx, proc.Spec{
				Path: binary, Args: []string{"write-schemas", filepath.Join(dir, archive)},
				Env: awsplugin.Env(servers.TerraformProvider, ""), LogFile: log,
			})
		},
	})
	return Plugin{
		Kind: "resource", Name: "aws", Version: awsplugin.Version, Path: binary,
		Env: awsplugin.Env(servers.TerraformProvider, filepath.Join(dir, archive)),
	}, err
}
