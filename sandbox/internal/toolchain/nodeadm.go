package toolchain

import (
	"context"

	"example.com/ekskit/sandbox/internal/patch"
)

const nodeadmModule = "github.com/awslabs/amazon-eks-ami/nodeadm"

// This version reads a MIME archive only from instance metadata. The change gives a file to that same code.
var archiveFromFile = patch.Patch{
	Module: nodeadmModule,
	Edits: patch.In("internal/configprovider/file.go", patch.Edit{
		From: "config, err := apibridge.DecodeNodeConfig(data)",
		To: "if parts, err := getMIMEMultipartReader(data); err == nil {\n\t\treturn parseMultipart(parts)\n\t}\n" +
			"\tconfig, err := apibridge.DecodeNodeConfig(data)",
	}),
}

// Nodeadm builds the `config` command of AL2023's nodeadm. Give it `-c file://…`.
func (c *Cache) Nodeadm(ctx context.Context) (string, error) {
	return c.build(ctx, goBuild{
		binary: "nodeadm", title: "nodeadm", module: "nodeadm", source: recipes, sourceDir: "recipes/_nodeadm", patches: []patch.Patch{archiveFromFile},
	})
}
