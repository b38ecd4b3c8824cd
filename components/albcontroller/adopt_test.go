package albcontroller_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/ekskittest"
)

const (
	ownPolicy  = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "ec2:DescribeVpcs", "Resource": "*"}]}`
	bindingCRD = "kind: CustomResourceDefinition\nmetadata: {name: targetgroupbindings.elbv2.k8s.aws}\nspec: {group: elbv2.k8s.aws}\n"
)

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAnAdoptedControllerGetsNothingNewAndIsNeverUninstalled(t *testing.T) {
	stack, release := deploy(t, albcontroller.Args{Adopt: true, ReleaseName: "lb", ClusterName: "former"})
	assert.Equal(t, "kube-system/lb", release.Import)
	assert.True(t, release.RetainOnDelete)
	assert.Equal(t, "former", release.Text("values.clusterName"))
	assert.Contains(t, stack.Get(t, "RolePolicy", "alb-policy").Text("policy"), `"former"`)
	for _, value := range []string{"backendSecurityGroup", "defaultTargetType", "resources", "podDisruptionBudget", "securityContext"} {
		assert.Nil(t, release.Input("values."+value), value)
	}
	account := stack.Get(t, "ServiceAccountPatch", "alb-account")
	assert.Equal(t, "keep", account.Input("metadata.annotations").(tree)["helm.sh/resource-policy"])
	for _, touched := range append(stack.OfType("CustomResourceDefinitionPatch"), account, release) {
		assert.True(t, stack.DependsOn(touched, stack.Get(t, "Stash", "alb-adoption")), touched.Name)
	}
	kept := stack.Get(t, "Stash", "alb-adopted (Adopt stays set; to let go of the release, first run pulumi state unprotect on this)")
	assert.True(t, kept.Protect && stack.DependsOn(kept, release))
}

func TestABroughtVersionHasItsOwnPolicyAndCRDs(t *testing.T) {
	for _, version := range []string{"1.8.1", "3.4.0", "4.0.0"} {
		stack, release := deploy(t, albcontroller.Args{
			Version: version, ControllerPolicy: pulumi.String(ownPolicy), CRDSource: filepath.Dir(saved(t, bindingCRD)),
			Values: inputs(tree{"ofTheFuture": true, "controllerConfig": tree{"featureGates": tree{"OfTheFuture": true}}}),
		})
		assert.Equal(t, []any{version, true}, []any{release.Input("version"), release.Input("skipCrds")})
		assert.JSONEq(t, ownPolicy, stack.Get(t, "RolePolicy", "alb-policy").Text("policy"))
		require.Len(t, stack.OfType("CustomResourceDefinitionPatch"), 1)
		assert.True(t, stack.DependsOn(release, stack.OfType("CustomResourceDefinitionPatch")[0]))
		assert.Empty(t, stack.Warnings)
	}
}

func TestMistakesOfVersionsFilesAndAdoptionAreRefused(t *testing.T) {
	policy, crds := pulumi.String(ownPolicy), saved(t, bindingCRD)
	for want, args := range map[string]albcontroller.Args{
		"or give its docs/install/iam_policy.json as ControllerPolicy, and give a local copy": {Version: "3.4.0"},

		`give the chart's, which is most likely "1.13.4"`:   {Version: "v2.13.4"},
		"ControllerPolicy is not a JSON object":             {ControllerPolicy: pulumi.String("iam_policy.json")},
		"CRDSource is an address, but there is no checksum": {Version: "3.4.0", ControllerPolicy: policy, CRDSource: "https://example.com/crds"},
		"which does not define targetgroupbindings":         {Version: "3.4.0", ControllerPolicy: policy, CRDSource: t.TempDir()},
		"GatewayAPI is set, but the controller 3.4.0":       {Version: "3.4.0", ControllerPolicy: policy, CRDSource: crds, GatewayAPI: &albcontroller.GatewayAPI{}},
		`ReleaseName is "lb", but only a release that runs`: {ReleaseName: "lb"},
		`ClusterName is "x", but only a controller`:         {ClusterName: "x"},
		"Adopt is set, but with RolesOnly":                  {Adopt: true, RolesOnly: true},
		`ValuesFiles[0]["defaultTargetType"] is "pod"`:      {ValuesFiles: []components.ValuesFile{{Path: saved(t, "defaultTargetType: pod")}}},
		`ValuesFiles[0]["hostNetwork"] is "false"`:          {ValuesFiles: []components.ValuesFile{{Path: saved(t, "hostNetwork: 'false'")}}},
	} {
		_, err := ekskittest.Try(ekskittest.Options{}, program(args))
		assert.ErrorContains(t, err, want)
	}
}
