package argo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// kubernetesVersion is that of the sandbox's API servers.
const kubernetesVersion = "1.34.3"

// Spec is the part of an Application's spec that the stand-in reads.
type Spec struct {
	Source struct {
		RepoURL        string `json:"repoURL"`
		Chart          string `json:"chart"`
		TargetRevision string `json:"targetRevision"`
		Helm           struct {
			ReleaseName  string                         `json:"releaseName"`
			Values       string                         `json:"values"`
			ValuesObject map[string]any                 `json:"valuesObject"`
			Parameters   []struct{ Name, Value string } `json:"parameters"`
			SkipCRDs     bool                           `json:"skipCrds"`
		} `json:"helm"`
	} `json:"source"`
	Destination struct {
		Namespace string `json:"namespace"`
	} `json:"destination"`
	SyncPolicy struct {
		Automated   map[string]any `json:"automated"`
		SyncOptions []string       `json:"syncOptions"`
	} `json:"syncPolicy"`
	IgnoreDifferences []struct {
		Group             string   `json:"group"`
		Kind              string   `json:"kind"`
		Name              string   `json:"name"`
		JQPathExpressions []string `json:"jqPathExpressions"`
	} `json:"ignoreDifferences"`
}

// A Renderer returns the objects of the Application called name.
type Renderer func(ctx context.Context, name string, spec Spec) ([]*unstructured.Unstructured, error)

// Helm renders as Argo CD does, with `helm template` and no cluster. The command comes from find,
// and env is its whole environment.
func Helm(find func(context.Context) (string, error), env []string) Renderer {
	return func(ctx context.Context, name string, spec Spec) ([]*unstructured.Unstructured, error) {
		helm, err := find(ctx)
		if err != nil {
			return nil, err
		}
		home, err := os.MkdirTemp("", "ekskit-helm-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(home) }()

		source := spec.Source
		args := []string{
			"template", "--name-template", cmp.Or(source.Helm.ReleaseName, name), "--namespace", spec.Destination.Namespace,
			"--version", source.TargetRevision, "--kube-version", kubernetesVersion, "--values", "-",
		}
		for _, parameter := range source.Helm.Parameters {
			args = append(args, "--set", parameter.Name+"="+parameter.Value)
		}
		if !source.Helm.SkipCRDs {
			args = append(args, "--include-crds")
		}
		// To Argo CD, a chart repository without a scheme is an OCI registry.
		if strings.Contains(source.RepoURL, "://") {
			args = append(args, "--repo", source.RepoURL, "--", source.Chart)
		} else {
			args = append(args, "oci://"+source.RepoURL+"/"+source.Chart)
		}
		values := []byte(source.Helm.Values)
		if source.Helm.ValuesObject != nil {
			if values, err = json.Marshal(source.Helm.ValuesObject); err != nil {
				return nil, err
			}
		}
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, helm, args...)
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = home, append(slices.Clone(env), "HOME="+home), bytes.NewReader(values), &stderr
		manifest, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("helm template: %w: %s", err, &stderr)
		}
		return Decode(manifest)
	}
}

// Decode splits a manifest into its objects, and each List into its items.
func Decode(manifest []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if object.IsList() {
			list, err := object.ToList()
			if err != nil {
				return nil, err
			}
			for i := range list.Items {
				objects = append(objects, &list.Items[i])
			}
		} else if object.GetKind() != "" && object.GetKind() != "List" {
			objects = append(objects, &object)
		}
	}
}
