// Command pulumi-resource-ekskit serves ekskit's components to programs in TypeScript, Python and YAML.
// Pulumi starts it. A Go program imports the components, and needs no plugin.
package main

import (
	_ "embed"
	"fmt"
	"os"
	"strings"

	"example.com/ekskit/provider/internal/server"
)

//go:embed schema.json
var schema string

func main() {
	// Pulumi's logging flags come first.
	engine := os.Args[len(os.Args)-1]
	if len(os.Args) == 1 || strings.HasPrefix(engine, "-") {
		fmt.Fprintln(os.Stderr, "this is a plugin, which Pulumi starts with the engine's address; docs/guides/use-another-language.md says how to install it")
		os.Exit(2)
	}
	if err := server.Serve(engine, schema, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-resource-ekskit:", err)
		os.Exit(1)
	}
}
