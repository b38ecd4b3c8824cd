package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/ekskit/sandbox/internal/project"
	"example.com/ekskit/sandbox/internal/toolchain"
)

// CheckoutVariable names the environment variable that gives the checkout of ekskit from which the plugin and its SDKs
// are built. The default is the one that holds the working directory, or else the running program.
const CheckoutVariable = "EKSKIT_SANDBOX_CHECKOUT"

const (
	pluginName = "ekskit"
	pluginSDK  = "@ekskit/pulumi"
	pulumiSDK  = "@pulumi/pulumi"
)

// pluginSource is a checkout's module that serves the components to other languages.
type pluginSource struct{ dir, version string }

func (p pluginSource) schema() string { return filepath.Join(p.dir, "schema.json") }

func findPluginSource() (source pluginSource, err error) {
	isCheckout := func(dir string) bool {
		source.dir = filepath.Join(dir, "provider")
		var schema struct{ Name, Version string }
		content, err := os.ReadFile(source.schema())
		if err != nil || json.Unmarshal(content, &schema) != nil {
			return false
		}
		source.version = schema.Version
		return schema.Name == pluginName
	}
	if named := os.Getenv(CheckoutVariable); named != "" {
		if dir, err := filepath.Abs(named); err != nil || !isCheckout(dir) {
			return source, fmt.Errorf("%s is %s, which has no provider/schema.json of ekskit; name the top folder of a checkout", CheckoutVariable, named)
		}
		return source, nil
	}
	for _, start := range []func() (string, error){os.Getwd, os.Executable} {
		if path, err := start(); err == nil {
			if _, found := project.Above(path, isCheckout); found {
				return source, nil
			}
		}
	}
	return source, fmt.Errorf("ekskit's plugin is built from a checkout, and neither the working directory nor this program is in one; set %s to its folder", CheckoutVariable)
}

// installPlugins gives a program that is not in Go its language host and its providers.
func (p *Project) installPlugins(ctx context.Context) error {
	s := p.sandbox
	usesPlugin, err := p.usesPlugin()
	if err != nil {
		return err
	}
	host, err := s.tools.cache.Host(ctx, p.copy.Runtime)
	if err != nil {
		return err
	}
	plugins := slices.Concat(s.tools.pulumi.Plugins, []toolchain.Plugin{host})
	if usesPlugin {
		own, err := s.buildPlugin(ctx)
		if err != nil {
			return err
		}
		plugins = append(plugins, own)
	}
	providers := map[string]string{}
	for _, plugin := range plugins {
		if err := s.tools.linkPlugin(s.path("pulumi"), plugin); err != nil {
			return err
		}
		if plugin.Kind == "resource" {
			providers[plugin.Name] = pluginDir(s.path("pulumi"), plugin)
		}
	}
	return p.copy.UseProviders(providers)
}

func (p *Project) usesPlugin() (bool, error) {
	if p.copy.Runtime != "nodejs" {
		return p.copy.Mentions(pluginName + ":")
	}
	if !p.copy.Resolves(pulumiSDK) {
		return false, fmt.Errorf("%s is not installed for %s, and the sandbox downloads no packages; run `npm install` there, outside the sandbox", pulumiSDK, p.copy.Program)
	}
	return p.copy.Resolves(pluginSDK), nil
}

func (s *Sandbox) buildPlugin(ctx context.Context) (toolchain.Plugin, error) {
	source, err := findPluginSource()
	if err != nil {
		return toolchain.Plugin{}, err
	}
	plugin := toolchain.Plugin{Kind: "resource", Name: pluginName, Version: source.version, Path: s.binaryOf(source.dir)}
	// The engine keeps a schema for as long as the version stays, and so would miss an edit.
	return plugin, errors.Join(s.tools.cache.BuildProgram(ctx, source.dir, plugin.Path), os.RemoveAll(s.path("pulumi", "schemas", pluginName+"-"+source.version+".json")))
}
