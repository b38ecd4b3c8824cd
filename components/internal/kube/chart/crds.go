package chart

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"gopkg.in/yaml.v3"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
)

// CRDFile pins one file of a chart's crds folder.
type CRDFile struct {
	Name, SHA256 string
	// CRDs names every definition in it, so that the resources are the same with or without its contents.
	CRDs []string
}

// CRDs maps names to definitions.
type CRDs map[string]definition

type definition struct {
	Kind     string
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec map[string]any
}

// CRDFolder is pinned files at From, a URL base or a local folder that Field names. Title says what they are a copy of.
type CRDFolder struct {
	Field, Title, From string
	Files              []CRDFile
}

// LoadCRDs is [CRDFolder.Load] for a chart's own.
func LoadCRDs(ctx *pulumi.Context, f *check.Faults, field, source string, files []CRDFile) CRDs {
	return CRDFolder{field, "this chart version's crds folder", source, files}.Load(ctx, f)
}

// Load reads the files, and records what is wrong with them. Under mocks, and after other faults, it neither downloads
// nor uses the cache: the definitions then have only their names.
func (d CRDFolder) Load(ctx *pulumi.Context, f *check.Faults) CRDs {
	crds, field, files := CRDs{}, d.Field, d.Files
	for _, file := range files {
		for _, name := range file.CRDs {
			crds[name] = definition{}
		}
	}
	from, err := folderOf(d.From, files)
	if err != nil {
		f.Add(field, "%w", err)
		return crds
	}
	for _, file := range files {
		if from.remote && (ctx.RunningWithMocks() || f.Err() != nil) {
			break
		}
		content, err := from.pinned(ctx.Context(), file)
		if err == nil {
			err = crds.fill(file, content)
		}
		if err != nil {
			f.Add(field, "is %q, where %s %w; give a URL or a local folder with an unchanged copy of %s", from.base, file.Name, err, d.Title)
		}
	}
	return crds
}

func (c CRDs) fill(file CRDFile, content []byte) error {
	found := CRDs{}
	if err := found.add(content); err != nil {
		return err
	}
	if names := slices.Sorted(maps.Keys(found)); !slices.Equal(names, slices.Sorted(slices.Values(file.CRDs))) {
		return fmt.Errorf("defines %q instead of %q", names, file.CRDs)
	}
	maps.Copy(c, found)
	return nil
}

func (c CRDs) add(content []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var crd definition
		if err := decoder.Decode(&crd); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("is not YAML (%w)", err)
		}
		if crd.Kind == "CustomResourceDefinition" && crd.Spec != nil {
			c[crd.Metadata.Name] = crd
		}
	}
}

// LocalCRDs reads the definitions that a user brings, from a file or from the YAML files of a folder. They must include
// the needed one. An address is refused, since nothing would pin what it serves.
func LocalCRDs(location, needed string) (CRDs, error) {
	const remedy = "give a local copy of that chart version's crds folder, relative to the program's folder"
	location = strings.TrimPrefix(strings.TrimSpace(location), "file://")
	if strings.Contains(location, "://") {
		return nil, errors.New("is an address, but there is no checksum for this version's files; " + remedy)
	}
	files := []string{location}
	if entries, err := os.ReadDir(location); err == nil {
		files = nil
		for _, entry := range entries {
			if name := entry.Name(); !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
				files = append(files, filepath.Join(location, name))
			}
		}
	}
	crds := CRDs{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("is %q, which cannot be read (%w); %s", location, err, remedy)
		}
		if err := crds.add(content); err != nil {
			return nil, fmt.Errorf("is %q, where %s %w; %s", location, filepath.Base(file), err, remedy)
		}
	}
	if _, found := crds[needed]; !found {
		return nil, fmt.Errorf("is %q, which does not define %s; %s", location, needed, remedy)
	}
	return crds, nil
}

// InstallCRDs registers each definition as a child of the component called name. They stay in the
// cluster when the component goes, since deleting one deletes every object of its kind.
func InstallCRDs(ctx *pulumi.Context, name string, crds CRDs, adopted bool, cluster components.ClusterInfo, parent pulumi.Resource, opts ...pulumi.ResourceOption) ([]pulumi.Resource, error) {
	var resources []pulumi.Resource
	for _, crdName := range slices.Sorted(maps.Keys(crds)) {
		crd := crds[crdName]
		annotations := map[string]string{
			// Their fields belong to whoever installed them before.
			"pulumi.com/patchForce": "true",
			// A chart can hold objects of these kinds.
			"pulumi.com/waitFor": "condition=Established",
		}
		if adopted {
			// The wait for one that is established already can end with the object as it was before the patch, and leave a diff.
			delete(annotations, "pulumi.com/waitFor")
		}
		maps.Copy(annotations, crd.Metadata.Annotations)
		// A patch creates a missing definition, and takes over one that an earlier install left.
		var resource pulumi.CustomResourceState
		err := kube.Register(ctx, "kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinitionPatch", name+"-crd-"+crdName, kubernetes.UntypedArgs{
			"apiVersion": "apiextensions.k8s.io/v1",
			"kind":       "CustomResourceDefinition",
			"metadata":   map[string]any{"name": crdName, "labels": crd.Metadata.Labels, "annotations": annotations},
			"spec":       crd.Spec,
		}, &resource, pulumi.Parent(parent), pulumi.Provider(cluster.Provider), pulumi.RetainOnDelete(true), pulumi.Composite(opts...))
		if err != nil {
			return nil, err
		}
		resources = append(resources, &resource)
	}
	return resources, nil
}
