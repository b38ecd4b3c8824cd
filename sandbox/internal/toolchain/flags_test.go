package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// Such a package would be compiled twice: once by make, and again by a user's first real preview.
func TestTheLibraryImportsNoUnsharedPackage(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-C", "../../..", "-deps", ".", "./components/...")
	list.Stderr = os.Stderr
	imported, err := list.Output()
	require.NoError(t, err)
	require.Contains(t, string(imported), "\ngithub.com/pulumi/pulumi/sdk/v3/go/pulumi\n")
	for pattern := range strings.FieldsSeq(unshared) {
		prefix, isPrefix := strings.CutSuffix(pattern, "...")
		require.True(t, isPrefix, pattern)
		require.NotContains(t, string(imported), "\n"+prefix)
	}
}

func TestTheMakefileCompilesWithTheSandboxsFlags(t *testing.T) {
	makefile, err := os.ReadFile("../../../Makefile")
	require.NoError(t, err)
	require.Contains(t, string(makefile), trimmed+" $(UNSHARED:%='"+quick("%")+"')")
}

// One module at two versions is compiled twice, and so is everything that imports it.
func TestBuildsThatShareAModuleShareItsVersion(t *testing.T) {
	const library = "../../../go.mod"
	onOlderPulumi := []string{"github.com/pulumi/pulumi/sdk/v3", "github.com/pulumi/pulumi/pkg/v3", "github.com/pulumi/pulumi-kubernetes/sdk/v4"}
	older := map[string][]string{"recipes/providers.mod": onOlderPulumi, "recipes/hosts.mod": onOlderPulumi}
	files, err := filepath.Glob("../../../*/go.mod")
	require.NoError(t, err)
	files = append(files, library, "recipes/cli.mod", "recipes/hosts.mod", "recipes/providers.mod", "recipes/controller-3.7.1.mod")

	type pin struct{ file, version string }
	first := map[string]pin{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		parsed, err := modfile.Parse(file, content, nil)
		require.NoError(t, err)
		var modules []module.Version
		if strings.HasPrefix(file, "recipes/") || file == library {
			modules = append(modules, module.Version{Path: "go", Version: parsed.Go.Version})
		}
		for _, required := range parsed.Require {
			modules = append(modules, required.Mod)
		}
		for _, module := range modules {
			switch other, seen := first[module.Path]; {
			case slices.Contains(older[file], module.Path):
			case !seen:
				first[module.Path] = pin{file, module.Version}
			case other.version != module.Version:
				t.Errorf("%s has %s, and %s has %s; raise the lower", file, module, other.file, other.version)
			}
		}
	}
}
