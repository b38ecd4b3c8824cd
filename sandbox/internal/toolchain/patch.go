package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// patch rewrites passages of one file in a copy of a module.
type patch struct {
	module, file string
	edits        []edit
}

// edit replaces a passage that occurs exactly once.
type edit struct{ from, to string }

// withNulls adds to a patch of the provider's pkg/await/await.go. Since 4.30 the provider keeps the nulls in a release's values.
type withNulls struct{ patch }

var (
	withLaterBehaviour = withNulls{withCreateRule}
	keepingNulls       = strings.NewReplacer("SkipNulls: true", "SkipNulls: false", "SkipNulls:    true", "SkipNulls: false", "if allowNullValues {", "if true {")
)

func (w withNulls) recipe(goMod string) ([]string, error) {
	return []string{goMod, fmt.Sprintf("%q", w.patch), "with nulls"}, nil
}

func (w withNulls) apply(path string) error {
	if err := w.patch.apply(path); err != nil {
		return err
	}
	path = filepath.Join(filepath.Dir(path), "..", "provider", "helm_release.go")
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(keepingNulls.Replace(string(content))), 0o644)
}

// Since 4.29 the provider applies on create only for a Patch resource, or when told to upsert. Anything else is a
// plain create, which fails if the object exists, under the field manager that the first update takes over from.
var withCreateRule = patch{
	module: "github.com/pulumi/pulumi-kubernetes/provider/v4", file: "pkg/await/await.go",
	edits: []edit{
		{
			from: "if c.ServerSideApply {",
			to:   `if c.ServerSideApply && (kinds.IsPatchResource(c.URN, c.Inputs.GetKind()) || os.Getenv("PULUMI_K8S_UPSERT_EXISTING_OBJECTS") == "true") {`,
		},
		{
			from: "metav1.CreateOptions{\n\t\t\t\t\tFieldManager: c.FieldManager,",
			to:   "metav1.CreateOptions{\n\t\t\t\t\tFieldManager: \"pulumi-kubernetes\",",
		},
	},
}

func (p patch) target() (module, file string) { return p.module, p.file }

func (p patch) recipe(goMod string) ([]string, error) {
	return []string{goMod, fmt.Sprintf("%q", p)}, nil
}

func (p patch) apply(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text := string(content)
	for _, e := range p.edits {
		if found := strings.Count(text, e.from); found != 1 {
			return fmt.Errorf("%s of %s has %q %d times, not once; adapt the recipe to this version", p.file, p.module, e.from, found)
		}
		text = strings.Replace(text, e.from, e.to, 1)
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
