package clusterref_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/externaldns"
)

// fullPlatform exports every key of the format.
func fullPlatform(signIn components.KubeconfigOptions) pulumi.RunFunc {
	args := clusterref.NameArgs{Name: "prod", Kubeconfig: signIn, Roles: components.RoleOptions{Path: "/platform/", PermissionsBoundary: pulumi.String(boundary)}}
	return byName(args, func(ctx *pulumi.Context, cluster *clusterref.Cluster) error {
		_, agentErr := addon.NewPodIdentityAgent(ctx, "agent", &addon.PodIdentityAgentArgs{Cluster: cluster})
		alb, albErr := albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster})
		public, publicErr := externaldns.New(ctx, "public", &externaldns.Args{
			Cluster: cluster, Zones: []externaldns.Zone{{Name: "example.com"}}, Domains: []string{"apps.example.com"},
			MatchLabels: map[string]string{"example.com/dns": "public"},
		})
		shared, sharedErr := externaldns.New(ctx, "shared", &externaldns.Args{
			Cluster: cluster, Zones: []externaldns.Zone{{Name: "example.org", ID: pulumi.String("Z1")}, {Name: "corp.internal", ID: pulumi.String("Z2"), Private: true}},
			Sources:      []externaldns.Source{externaldns.Ingress},
			OtherAccount: &externaldns.OtherAccount{RoleARN: pulumi.String("arn:aws:iam::210987654321:role/zones"), ExternalID: pulumi.String("handshake")},
		})
		if err := errors.Join(agentErr, albErr, publicErr, sharedErr); err != nil {
			return err
		}
		return clusterref.Export(ctx, "cluster", cluster, alb, public, shared)
	})
}

// withLaterKeys adds the optional keys that the file lacks, and that the tests of readers therefore go without.
func withLaterKeys(exported object) object {
	at(exported, "externalDns", "public")["ownerId"] = "prod-public-3f41f183"
	at(exported, "externalDns", "shared")["ownerId"] = "prod-shared-8dafd916"
	return exported
}

func TestTheFormatIsKept(t *testing.T) {
	stack := ekskittest.Run(t, withProd(), fullPlatform(components.KubeconfigOptions{}))
	assert.JSONEq(t, asJSON(t, withLaterKeys(formatOne(t))), asJSON(t, stack.Exports["cluster"]))
}

func TestWhoeverDeploysLeavesNoTraceInTheObject(t *testing.T) {
	t.Setenv("AWS_PROFILE", "laptop")
	options := withProd()
	options.Caller, options.Config = "arn:aws:sts::123456789012:assumed-role/admin/alice", map[string]string{"aws:profile": "alice"}
	stack := ekskittest.Run(t, options, fullPlatform(components.KubeconfigOptions{Profile: "alice", RoleARN: pulumi.String("arn:aws:iam::123456789012:role/admin")}))
	assert.Contains(t, stack.Get(t, kubernetes, "theirs-kubernetes").Text("kubeconfig"), `"--profile","alice"`)
	assert.JSONEq(t, asJSON(t, withLaterKeys(formatOne(t))), asJSON(t, stack.Exports["cluster"]))
}

func TestTheTestPackageImitatesTheObject(t *testing.T) {
	for _, region := range []string{"eu-west-1", "us-gov-west-1"} {
		options := ekskittest.Options{Region: region, Clusters: []ekskittest.ExistingCluster{{Name: "prod", Stack: platformStack, Zones: []string{"example.com"}}}}
		written := ekskittest.Run(t, options, byName(prod, func(ctx *pulumi.Context, cluster *clusterref.Cluster) error {
			alb, albErr := albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster})
			dns, dnsErr := externaldns.New(ctx, "dns", &externaldns.Args{Cluster: cluster, Zones: []externaldns.Zone{{Name: "example.com"}}})
			return errors.Join(albErr, dnsErr, clusterref.Export(ctx, "cluster", cluster, alb, dns))
		}))
		imitated := ekskittest.Run(t, options, fromStack(clusterref.StackArgs{}, addRole)).Get(t, "StackReference", "platform-stack")
		assert.JSONEq(t, asJSON(t, written.Exports), asJSON(t, imitated.Outputs["outputs"]), region)
	}
}

func TestTheObjectWaitsForItsControllers(t *testing.T) {
	var waitsFor []pulumi.Resource
	var alb *albcontroller.AlbController
	ekskittest.Run(t, withProd(), byName(prod, func(ctx *pulumi.Context, cluster *clusterref.Cluster) (err error) {
		if alb, err = albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster}); err != nil {
			return err
		}
		if err := clusterref.Export(ctx, "cluster", cluster, alb); err != nil {
			return err
		}
		result, err := internals.UnsafeAwaitOutput(ctx.Context(), pulumi.ToOutput(ctx.GetCurrentExportMap()["cluster"]))
		waitsFor = result.Dependencies
		return err
	}))
	urns := map[*pulumi.OutputState]bool{}
	for _, resource := range waitsFor {
		urns[resource.URN().OutputState] = true
	}
	require.NotEmpty(t, alb.ControllerInfo().Ready)
	for _, resource := range alb.ControllerInfo().Ready {
		assert.True(t, urns[resource.URN().OutputState])
	}
}

func TestAnAgentAfterTheExportIsRefused(t *testing.T) {
	_, err := ekskittest.Try(withProd(), byName(prod, func(ctx *pulumi.Context, cluster *clusterref.Cluster) error {
		return errors.Join(export(ctx, cluster), addAgent(ctx, cluster))
	}))
	assert.ErrorContains(t, err, "exported")
}

func TestExportReportsEveryFault(t *testing.T) {
	_, err := ekskittest.Try(withProd(), byName(prod, func(ctx *pulumi.Context, cluster *clusterref.Cluster) error {
		other, err := ekskittest.NewCluster(ctx, "other")
		require.NoError(t, err)
		alb, err := albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster})
		require.NoError(t, err)
		elsewhere, err := albcontroller.New(ctx, "elsewhere", &albcontroller.Args{Cluster: other})
		require.NoError(t, err)
		ctx.Export("cluster", cluster.Name)
		return errors.Join(
			clusterref.Export(ctx, "cluster", cluster, alb, alb, elsewhere, nil, (*externaldns.ExternalDns)(nil), &externaldns.ExternalDns{}),
			clusterref.Export(ctx, "", nil, alb),
		)
	}))
	for _, want := range []string{
		`clusterref.Export "cluster": the name is that of another output`, "controllers[1] repeats", "controllers[2] runs on another cluster",
		"controllers[3] is missing", "controllers[4] is missing", "controllers[5] lacks its cluster", "the name must not be blank", "the cluster is missing",
	} {
		assert.ErrorContains(t, err, want)
	}
}

// The linter sees only direct imports. More would add much to the build of an app's program, and with none
// of a provider's, `go mod tidy` would drop the module by which Pulumi knows to install its plugin.
func TestAProgramWithOnlyRolesCompilesOneSmallPackageOfEachProvider(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../irsarole").Output()
	require.NoError(t, err)
	var compiled []string
	for pkg := range strings.FieldsSeq(string(out)) {
		// The Pulumi SDK itself imports pulumi-cloud-sdk, which is no provider's.
		if name, ok := strings.CutPrefix(pkg, "github.com/pulumi/pulumi-"); ok && strings.Contains(name, "/sdk/") && !strings.HasSuffix(name, "/internal") && !strings.HasSuffix(name, "/utilities") {
			compiled = append(compiled, name)
		}
	}
	assert.ElementsMatch(t, []string{"aws/sdk/v6/go/aws/pricing", "kubernetes/sdk/v4/go/kubernetes"}, compiled)
}
