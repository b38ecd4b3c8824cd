// The Kubernetes provider's own main embeds generated files that its module leaves out.
// YAML programs need the schema, and no program needs the Terraform mapping.
package main

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version"
)

//go:embed schema.json
var schema string

func main() {
	// The engine binds the whole of a schema that has no version, before it hands it on.
	versioned := fmt.Appendf(nil, `{"version":%q,`, strings.TrimPrefix(version.Version, "v"))
	provider.Serve("kubernetes", version.Version, append(versioned, schema[1:]...), []byte("{}"))
}
