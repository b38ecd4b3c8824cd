package programs

import (
	_ "embed"
	"strings"

	"example.com/ekskit/sandbox/internal/patch"
)

const externalDNSModule = "sigs.k8s.io/external-dns"

//go:embed externaldns.yaml
var externalDNSTemplate string

var _ = register(Program{
	Title: "ExternalDNS", Image: "external-dns",
	Module: externalDNSModule, Versions: []string{"0.24.0"},
	Recipe: func(string) Recipe {
		return Recipe{
			Name: "external-dns", Package: externalDNSModule,
			// It needs another Go, and so shares no compiled package with the other builds: compile it the quickest way.
			Flags:   []string{"-gcflags=all=-N -l -dwarf=false"},
			Patches: []patch.Patch{onlyRoute53, withoutUnusedInformers()},
		}
	},
	Start: Start{Listeners: []Listener{{Flag: "--metrics-address", DefaultPort: 7979}}, ProviderFlag: "--provider"},
	StandIns: []StandIn{{
		Repository: "kubernetes-sigs.github.io/external-dns", Name: "external-dns", Version: "1.21.1",
		Workloads: runningAs("serviceAccount"), Template: externalDNSTemplate,
	}},
})

var onlyRoute53 = patch.Patch{Module: externalDNSModule, Edits: patch.In("provider/factory/provider.go",
	patch.Edit{From: `provider/alibabacloud"`, Through: `provider/webhook"`, To: `provider/aws"`},
	patch.Edit{From: "externaldns.ProviderAlibabaCloud:", Through: "webhook.New,", To: "externaldns.ProviderAWS: aws.New,"},
)}

// withoutUnusedInformers leaves client-go only those of the API groups that ExternalDNS uses, which saves a sixth of the build.
func withoutUnusedInformers() patch.Patch {
	edits := patch.In("informers/generic.go",
		patch.Edit{From: `v1 "k8s.io/api/admissionregistration/v1"`, Through: `storagemigration/v1beta1"`},
		patch.Edit{From: "switch resource {", Through: "\n\t}\n"},
	)
	for method := range strings.FieldsSeq("Admissionregistration Internal Apps Autoscaling Batch Certificates Events Extensions " +
		"Flowcontrol Lifecycle Node Policy Rbac Resource Scheduling Storage Storagemigration") {
		group := strings.Replace(strings.ToLower(method), "internal", "apiserverinternal", 1)
		edits = append(edits, patch.In("informers/factory.go",
			patch.Edit{From: "\t" + group + ` "k8s.io/`, Through: "\n"},
			patch.Edit{From: "\t" + method + "() ", Through: "\n"},
			patch.Edit{From: "func (f *sharedInformerFactory) " + method + "()", Through: "}"},
		)...)
	}
	return patch.Patch{Module: "k8s.io/client-go", Edits: edits}
}
