// Package chart installs a Helm chart: its release, its namespace, its values merged with a user's,
// and its CRDs, which Helm would never upgrade. The parts are independent of each other.
package chart

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/kube"
)

const (
	defaultTimeout = 5 * time.Minute
	keptRevisions  = 10
	// adoptedMark is stored, so it must never change.
	adoptedMark = "Adopted by ekskit"
)

// Release describes an installed chart.
type Release struct {
	Source Source
	// Username and Password, if both are given, sign in to the source's repository.
	Username, Password pulumi.StringInput
	// Name is the release's name in Helm.
	Name, Namespace string
	// CheckedNamespace, if it is given, takes the place of Namespace. See [FixedNamespace].
	CheckedNamespace pulumi.StringInput
	Values           Values
	// SkipCRDs leaves the chart's crds folder to [InstallCRDs].
	SkipCRDs bool
	// ResetValues keeps Helm from taking empty values to mean the last ones. It is a choice since it changes the inputs.
	ResetValues bool
	// Adopted marks the release's inputs, for [WasAdopted].
	Adopted bool
	// Timeout bounds the wait for the workloads. Omitted, it is five minutes.
	Timeout time.Duration
}

// WasAdopted reports whether a release that is about to be updated has been upgraded as an adopted one. An import alone does not count.
func WasAdopted(step *pulumi.ResourceHookArgs) bool {
	description := step.OldInputs["description"]
	return description.IsString() && strings.HasPrefix(description.StringValue(), adoptedMark)
}

// Install registers a release. It is created once its workloads are ready.
//
// The typed SDK's helm/v3 package imports every Kubernetes API group, which takes minutes to compile.
func Install(ctx *pulumi.Context, name string, release Release, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	inputs := kubernetes.UntypedArgs{
		"compat":    "true",
		"name":      release.Name,
		"namespace": release.Namespace,
		"version":   release.Source.Version,
		"values":    release.Values,
		"skipCrds":  release.SkipCRDs,

		"valueYamlFiles": nullsAsFiles(ctx, release.Values),
		// A failed install must not keep the name, nor leave webhooks that nothing answers.
		"atomic":     true,
		"timeout":    int(math.Ceil(cmp.Or(release.Timeout, defaultTimeout).Seconds())),
		"maxHistory": keptRevisions,
	}
	if release.CheckedNamespace != nil {
		inputs["namespace"] = release.CheckedNamespace
	}
	repository := map[string]any{}
	switch source := release.Source; {
	case source.Path != "":
		// The provider does not look at a chart's files, so an edit would otherwise never be deployed.
		inputs["chart"], inputs["description"] = source.Path, source.Digest
	case strings.HasPrefix(source.Repository, "oci://"):
		inputs["chart"] = source.Folder() + "/" + source.Name
	default:
		inputs["chart"], repository["repo"] = source.Name, source.Repository
	}
	if release.ResetValues {
		inputs["resetValues"] = true
	}
	if release.Adopted {
		inputs["description"] = strings.TrimSpace(adoptedMark + " " + release.Source.Digest)
	}
	if release.Username != nil && release.Password != nil {
		repository["username"], repository["password"] = release.Username, pulumi.ToSecret(release.Password)
	}
	if len(repository) > 0 {
		inputs["repositoryOpts"] = repository
	}
	var resource pulumi.CustomResourceState
	// Two releases of one chart would both claim its cluster-wide objects.
	opts = append(slices.Clone(opts), pulumi.DeleteBeforeReplace(true))
	err := kube.Register(ctx, "kubernetes:helm.sh/v3:Release", name, inputs, &resource, opts...)
	return &resource, err
}
