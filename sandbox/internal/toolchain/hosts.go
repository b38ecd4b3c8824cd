package toolchain

import (
	"context"
	"fmt"

	"example.com/ekskit/sandbox/internal/patch"
	"example.com/ekskit/sandbox/internal/proc"
)

const (
	yamlVersion = "1.36.0"
	// nodeFlagsVariable gives the Node.js host the project's options, which it takes only as flags, as words for the shell.
	nodeFlagsVariable = "EKSKIT_SANDBOX_NODE_FLAGS"
	noConverter       = `errors.New("the sandbox's YAML host converts no programs; use the released Pulumi")`
)

// The host relays the program's calls to the engine, but knows only those of its own time: not transforms or hooks.
var withoutRelay = patch.Patch{
	Module: "github.com/pulumi/pulumi/sdk/v3",
	Edits:  patch.In("nodejs/cmd/pulumi-language-nodejs/main.go", patch.Edit{From: `fmt.Sprintf("127.0.0.1:%d", handle.Port)`, To: "req.GetMonitorAddress()"}),
}

// The YAML host is built on the CLI's modules, which are newer than its own. They have renamed a field, and no longer fit
// the converter, which only `pulumi convert` uses.
var onNewerModules = patch.Patch{
	Module: "github.com/pulumi/pulumi-yaml",
	Edits: patch.In("pkg/server/server.go",
		patch.Edit{From: `"github.com/pulumi/pulumi-yaml/pkg/pulumiyaml/codegen"`},
		patch.Edit{From: "err = codegen.GenerateProject(req.TargetDirectory, project, program, req.LocalDependencies)", To: "_, err = program, " + noConverter},
		patch.Edit{From: "codegen.GenerateProgram(program)", To: "map[string][]byte(nil), diags, " + noConverter},
		patch.Edit{From: "pcl.Loader(schema.NewCachedLoader(loader)),"},
		patch.Edit{From: "pcl.BindProgram(parser.Files,", To: "pcl.BindProgram(parser.Files, loader,"},
		patch.Edit{From: "BaseProvider.Name", To: "BasePlugin.Name"},
		patch.Edit{From: "BaseProvider.Version", To: "BasePlugin.Version"},
	),
}

// HostEnv tells the language hosts of a project's compiled Go program, or of the options of its runtime.
func HostEnv(goBinary string, options map[string]string) []string {
	var flags []string
	for _, name := range []string{"nodeargs", "tsconfig", "typescript"} {
		if value, ok := options[name]; ok {
			flags = append(flags, "-"+name+"="+value)
		}
	}
	return []string{programVariable + "=" + goBinary, nodeFlagsVariable + "=" + proc.Quote(flags...)}
}

// Host installs the language host of a runtime other than Go.
func (c *Cache) Host(ctx context.Context, runtime string) (Plugin, error) {
	switch runtime {
	case "nodejs":
		return c.nodeHost(ctx)
	case "yaml":
		path, err := c.build(ctx, goBuild{
			binary: "pulumi-language-yaml", title: "Pulumi's YAML language host", module: "language-yaml",
			pkg: "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml", define: "github.com/pulumi/pulumi-yaml/pkg/version.Version=" + yamlVersion,
			patches: []patch.Patch{onNewerModules},
		})
		return Plugin{Kind: "language", Name: runtime, Version: yamlVersion, Path: path}, err
	}
	return Plugin{}, fmt.Errorf("the sandbox has no language host for the runtime %q, only for go, nodejs and yaml; "+
		"install Pulumi, run `pulumi install` in the project, and start the sandbox with -released-pulumi or Options.ReleasedPulumi", runtime)
}

func (c *Cache) nodeHost(ctx context.Context) (Plugin, error) {
	node, err := c.node(ctx)
	if err != nil {
		return Plugin{}, err
	}
	path, err := c.build(ctx, goBuild{
		binary: "pulumi-language-nodejs", title: "Pulumi's Node.js language host", module: "hosts", flags: onOlderPulumi,
		pkg: "github.com/pulumi/pulumi/sdk/v3/nodejs/cmd/pulumi-language-nodejs", patches: []patch.Patch{withoutRelay},
	})
	return Plugin{
		Kind: "language", Name: "nodejs", Version: languageVersion, Path: path,
		// Node.js would otherwise trust the public certificate authorities that it brings along.
		Env: []string{"NODE_OPTIONS=--use-openssl-ca"},
		Setup: "export PATH=" + proc.Quote(node.bin) + `:"$PATH"
eval "set -- $` + nodeFlagsVariable + ` \"\$@\""`,
	}, err
}
