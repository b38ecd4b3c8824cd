package toolchain

import (
	"context"
	"embed"
)

// commandVersion is the release of Pulumi's command provider that the library asks for.
const commandVersion = "1.2.1"

//go:embed command/*.go
var commandSource embed.FS

// commandPlugin builds the stand-in for that provider, from packages that the CLI has compiled already.
func (c *Cache) commandPlugin(ctx context.Context) (Plugin, error) {
	path, err := c.build(ctx, goBuild{
		binary: "pulumi-resource-command", title: "the imitation of the command provider", module: "cli",
		source: commandSource, sourceDir: "command", define: "main.version=" + commandVersion,
	})
	return Plugin{Kind: "resource", Name: "command", Version: commandVersion, Path: path}, err
}
