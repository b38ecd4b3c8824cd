package schema

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const repository = "../../.."

func TestTheCommittedSchemaServesAllThatIsPublic(t *testing.T) {
	generated, err := Generate(repository)
	require.NoError(t, err)
	committed, err := os.ReadFile("../../schema.json")
	require.NoError(t, err)
	assert.True(t, strings.ReplaceAll(string(committed), "\r", "") == string(generated), "provider/schema.json is out of date; run `make docs`")
}

func TestWhatIsNeitherServedNorExcusedIsRefused(t *testing.T) {
	copied := t.TempDir()
	for _, folder := range []string{"components", "internal", "provider/internal"} {
		require.NoError(t, os.CopyFS(filepath.Join(copied, folder), os.DirFS(filepath.Join(repository, folder))))
	}
	added := "package team\n\ntype Budget struct{ Dollars int }\n\nfunc NewBudget() {}\n\nfunc (*Team) Spend() {}\n"
	require.NoError(t, os.WriteFile(filepath.Join(copied, "components/team/budget.go"), []byte(added), 0o644))

	_, err := Generate(copied)
	for _, name := range []string{"team.Budget.Dollars", "team.NewBudget", "team.Team.Spend"} {
		assert.ErrorContains(t, err, name+" is not served to other languages")
	}
}

type property struct {
	Type, Description string
	Ref               string `json:"$ref"`
	Plain, Secret     bool
	OneOf             []property
}

type declaration struct {
	InputProperties, Properties map[string]property
	RequiredInputs, Required    []string
	Enum                        []struct{ Name, Value string }
}

func read(t *testing.T) (schema struct{ Resources, Types map[string]declaration }) {
	content, err := os.ReadFile("../../schema.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &schema))
	return schema
}

func TestTheSchemaSaysWhatTheGoTypesDo(t *testing.T) {
	schema := read(t)
	ingress := schema.Resources["ekskit:index:HttpsIngress"]
	assert.ElementsMatch(t, []string{"host", "scheme"}, ingress.RequiredInputs)
	assert.Equal(t, "`scheme` is \"internet-facing\" or \"internal\". Required. A change replaces the load balancer.", ingress.InputProperties["scheme"].Description)
	assert.Equal(t, []struct{ Name, Value string }{{"Public", "internet-facing"}, {"Internal", "internal"}}, schema.Types["ekskit:index:Scheme"].Enum)
	assert.True(t, ingress.InputProperties["host"].Plain)
	assert.False(t, ingress.InputProperties["webAclArn"].Plain)
	assert.Len(t, ingress.InputProperties["controller"].OneOf, 3, "AlbController, ArgoCd and AlbControllerRef")

	assert.True(t, schema.Resources["ekskit:index:HelmAddon"].InputProperties["password"].Secret)
	assert.True(t, schema.Types["ekskit:index:Oidc"].Properties["clientSecret"].Secret)
	assert.Contains(t, schema.Resources["ekskit:index:FileSystem"].Properties, "fileSystemId")
	assert.Empty(t, schema.Types["ekskit:index:TargetBindingSettings"].Required, "ArgoCd refuses the Service that a TargetBinding requires")
}

func TestEveryPropertyIsDescribedAndSpeltInWords(t *testing.T) {
	schema := read(t)
	words, goLink := regexp.MustCompile(`^[a-z][a-z0-9]*([A-Z][a-z0-9]+)*$`), regexp.MustCompile(`\[(\w+\.)?[A-Z]\w*\]`)
	for _, declarations := range []map[string]declaration{schema.Resources, schema.Types} {
		for token, d := range declarations {
			for _, properties := range []map[string]property{d.InputProperties, d.Properties} {
				for name, p := range properties {
					assert.Regexp(t, words, name, token)
					assert.NotEmpty(t, p.Description, "%s %s", token, name)
					assert.NotRegexp(t, goLink, p.Description, "%s %s", token, name)
				}
			}
		}
	}
}

func TestEachTokenOfTheLibraryIsAComponent(t *testing.T) {
	resources, token := read(t).Resources, regexp.MustCompile(`(?i)token\s*[=:] "(ekskit:index:\w+)"`)
	found := 0
	require.NoError(t, filepath.WalkDir(repository+"/components", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		content, err := os.ReadFile(name)
		for _, match := range token.FindAllStringSubmatch(string(content), -1) {
			found++
			assert.Contains(t, resources, match[1], name)
		}
		return err
	}))
	assert.GreaterOrEqual(t, found, 29)
}
