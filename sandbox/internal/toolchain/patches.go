package toolchain

import (
	_ "embed"
	"slices"

	"example.com/ekskit/sandbox/internal/patch"
)

// The sandbox has only AWS. The SDKs of the other clouds, and the parser behind `pulumi api`, are over half of the CLI's build.
var withoutOtherClouds = patch.Patch{
	Module: "github.com/pulumi/pulumi/pkg/v3",
	Edits: slices.Concat(
		patch.In("backend/diy/backend.go",
			patch.Edit{From: `"gocloud.dev/blob/azureblob"`},
			patch.Edit{From: `"gocloud.dev/blob/gcsblob"`},
			patch.Edit{From: `"github.com/pulumi/pulumi/pkg/v3/authhelpers"`},
			patch.Edit{From: "if p.Scheme == gcsblob.Scheme {", Through: "\n\t}\n"},
			patch.Edit{From: "if p.Scheme == azureblob.Scheme {", Through: "\n\t}\n"},
		),
		patch.In("secrets/cloud/manager.go",
			patch.Edit{From: `_ "gocloud.dev/secrets/azurekeyvault"`, Through: `"github.com/pulumi/pulumi/pkg/v3/authhelpers"`},
			patch.Edit{From: "case gcpkms.Scheme:", Through: "default:", To: "default:"},
		),
		patch.In("cmd/esc/cli/env.go", patch.Edit{From: "cmd.AddCommand(newEnvSetupCmd(env))"}),
		patch.In("cmd/pulumi/cloud/spec.go",
			patch.Edit{From: `"slices"`, Through: `util/cmdutil"`, To: `"github.com/gorilla/mux"`},
			patch.Edit{From: "func parseIndex(", Through: "\t\treturn ct\n\t}\n\treturn \"\"\n}", To: `
func parseIndex([]byte) (*Index, error) { return nil, fmt.Errorf("the sandbox has no Pulumi Cloud") }
var mdInline func(string) string
var markdownEnumTail func([]string) string`},
		),
	),
	Removed: []string{
		"cmd/esc/cli/setup.go", "cmd/esc/cli/setup_aws.go", "cmd/esc/cli/setup_azure.go", "cmd/esc/cli/setup_gcp.go", "cmd/pulumi/cloud/schema.go",
	},
}

// The file is the bridge's only use of its code generator, which brings two cloud SDKs with it.
var withoutCodeGenerator = patch.Patch{Module: "github.com/pulumi/pulumi-terraform-bridge/v3", Removed: []string{"pkg/pf/tfbridge/provider_mux.go"}}

//go:embed recipes/_yaml/kinds.go
var untypedKinds string

// The original imports the typed resources of every API group only to look up their tokens.
var withoutTypedResources = patch.Patch{
	Module: "github.com/pulumi/pulumi-kubernetes/sdk/v4", Replaced: map[string]string{"go/kubernetes/yaml/v2/kinds.go": untypedKinds},
}

// The provider's source is older than the version that it serves.
var withLaterBehaviour = patch.Patch{
	Module: "github.com/pulumi/pulumi-kubernetes/provider/v4",
	Edits: slices.Concat(
		// Since 4.29 it applies on create only for a Patch resource, or when told to upsert. Anything else is a plain
		// create, which fails if the object exists, under the field manager that the first update takes over from.
		patch.In("pkg/await/await.go",
			patch.Edit{
				From: "if c.ServerSideApply {",
				To:   `if c.ServerSideApply && (kinds.IsPatchResource(c.URN, c.Inputs.GetKind()) || os.Getenv("PULUMI_K8S_UPSERT_EXISTING_OBJECTS") == "true") {`,
			},
			patch.Edit{
				From: "metav1.CreateOptions{\n\t\t\t\t\tFieldManager: c.FieldManager,",
				To:   "metav1.CreateOptions{\n\t\t\t\t\tFieldManager: \"pulumi-kubernetes\",",
			},
		),
		// It is built on the Kubernetes modules of the other tools, which are newer than its own.
		patch.In("pkg/await/await.go", patch.Edit{From: "structured-merge-diff/v4", To: "structured-merge-diff/v6"}),
		// Since 4.30 it keeps the nulls in a release's values.
		patch.In("pkg/provider/helm_release.go",
			patch.Edit{From: "SkipNulls:", Through: "true", To: "SkipNulls: false", Times: 15},
			patch.Edit{From: "if allowNullValues {", To: "if true {"},
		),
	),
}
