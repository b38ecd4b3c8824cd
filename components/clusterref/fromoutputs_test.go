package clusterref_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekskittest"
)

type plainCluster struct {
	pulumi.CustomResourceState
	Name     pulumi.StringOutput `pulumi:"name"`
	ARN      pulumi.StringOutput `pulumi:"arn"`
	Endpoint pulumi.StringOutput `pulumi:"endpoint"`
}

const plainOIDCProvider = "arn:aws:iam::123456789012:oidc-provider/oidc.eks.eu-west-1.amazonaws.com/id/ABC"

// madeHere makes the cluster "plain" and a node group, takes the cluster from its Outputs, and gives it a role.
func madeHere(edit func(*clusterref.OutputsArgs, *plainCluster)) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		var plane plainCluster
		var nodes pulumi.CustomResourceState
		err := errors.Join(
			ctx.RegisterResource("aws:eks/cluster:Cluster", "plain", pulumi.Map{"name": pulumi.String("plain"), "version": pulumi.String("1.35")}, &plane),
			ctx.RegisterResource("aws:eks/nodeGroup:NodeGroup", "nodes", pulumi.Map{"clusterName": plane.Name}, &nodes))
		if err != nil {
			return err
		}
		args := &clusterref.OutputsArgs{Name: plane.Name, OIDCProviderARN: pulumi.String(plainOIDCProvider), After: []pulumi.Resource{&nodes}}
		edit(args, &plane)
		cluster, err := clusterref.FromOutputs(ctx, "ours", args)
		if err != nil {
			return err
		}
		return addRole(ctx, cluster)
	}
}

func asItIs(*clusterref.OutputsArgs, *plainCluster) {}

func TestAClusterFromOutputsIsUnknownUntilItExists(t *testing.T) {
	absent := answering("aws:eks/getCluster:getCluster", nil, errors.New("couldn't find resource"))
	preview := ekskittest.Run(t, ekskittest.Options{Preview: true, Invoke: absent}, madeHere(asItIs))
	assert.Empty(t, preview.Warnings)
	assert.Nil(t, preview.Get(t, kubernetes, "ours-kubernetes").Input("kubeconfig"))

	up := ekskittest.Run(t, ekskittest.Options{}, madeHere(asItIs))
	assert.Equal(t, preview.URNs(), up.URNs())
	provider := up.Get(t, kubernetes, "ours-kubernetes")
	assert.Contains(t, provider.Text("kubeconfig"), up.Get(t, "Cluster", "plain").Outputs["endpoint"])
	assert.True(t, up.DependsOn(up.Get(t, "ServiceAccount", "web-account"), up.Get(t, "NodeGroup", "nodes")))

	// A later preview must know the cluster, or it would replace every object.
	again := ekskittest.Run(t, ekskittest.Options{Preview: true, Previous: up}, madeHere(asItIs))
	assert.Equal(t, provider.Inputs, again.Get(t, kubernetes, "ours-kubernetes").Inputs)

	_, err := ekskittest.Try(ekskittest.Options{Preview: true, Previous: up}, madeHere(func(args *clusterref.OutputsArgs, _ *plainCluster) { args.Name = pulumi.String("plane") }))
	assert.ErrorContains(t, err, `has no such cluster, only ["plain"]`)

	// The update may be the one that turns it on.
	auto := ekskittest.Run(t, ekskittest.Options{Preview: true, Previous: up}, madeHere(func(args *clusterref.OutputsArgs, _ *plainCluster) { args.Compute.AutoMode = true }))
	assert.Contains(t, strings.Join(auto.Warnings, "\n"), "unless this update changes the cluster's")
}

func TestANameAloneFindsWhatByNameDoes(t *testing.T) {
	named := func(ctx *pulumi.Context) error {
		cluster, err := clusterref.FromOutputs(ctx, "theirs", &clusterref.OutputsArgs{Name: pulumi.String("prod").ToStringOutput()})
		if err != nil {
			return err
		}
		return errors.Join(export(ctx, cluster), addRole(ctx, cluster))
	}
	options := ekskittest.Options{Clusters: []ekskittest.ExistingCluster{{Name: "prod", NodeSecurityGroupID: "sg-0123456789abcdef0"}}}
	want := ekskittest.Run(t, options, byName(clusterref.NameArgs{Name: "prod"}, export)).Exports["cluster"].(object)
	delete(want, "podIdentityAgent")
	assert.Equal(t, want, ekskittest.Run(t, options, named).Exports["cluster"])

	options.Clusters[0].NoOIDCProvider = true
	_, err := ekskittest.Try(options, named)
	assert.ErrorContains(t, err, "OIDCProviderARN is missing, and IAM has no OIDC provider")
}

func TestThePodNetworkAndTheLengthOfSessionsReachOtherStacks(t *testing.T) {
	pods := components.PodNetwork{SubnetSet: "pods", SecurityGroups: true}
	platform := ekskittest.Run(t, ekskittest.Options{Clusters: []ekskittest.ExistingCluster{{Name: "prod"}}},
		byName(clusterref.NameArgs{Name: "prod", PodNetwork: pods, Roles: components.RoleOptions{MaxSessionDuration: 12 * time.Hour}}, export))
	app := ekskittest.Run(t, beside(platform.Exports), fromStack(clusterref.StackArgs{}, func(ctx *pulumi.Context, cluster *clusterref.Cluster) error {
		assert.Equal(t, pods, cluster.ClusterInfo().PodNetwork)
		return addRole(ctx, cluster)
	}))
	assert.EqualValues(t, 43200, app.Get(t, "Role", "web-role").Input("maxSessionDuration"))
}

func TestGivenFactsOutlastADeniedLookUp(t *testing.T) {
	denied := ekskittest.Options{Invoke: func(call ekskittest.Invoke) (object, error) {
		if strings.HasPrefix(call.Token, "aws:eks/") {
			return nil, errors.New("AccessDeniedException")
		}
		return nil, nil
	}}
	_, err := ekskittest.Try(denied, madeHere(asItIs))
	assert.ErrorContains(t, err, "eks:DescribeCluster")

	giveAll := func(args *clusterref.OutputsArgs, plane *plainCluster) {
		args.ARN, args.Endpoint, args.CertificateAuthority, args.Version = plane.ARN, plane.Endpoint, pulumi.String("Y2E="), pulumi.String("1.35")
		args.VpcID, args.NodeSecurityGroupID = pulumi.String("vpc-0123456789abcdef0"), pulumi.String("sg-0123456789abcdef0")
	}
	_, err = ekskittest.Try(ekskittest.Options{}, madeHere(func(args *clusterref.OutputsArgs, plane *plainCluster) {
		giveAll(args, plane)
		args.ARN = pulumi.String("arn:aws:eks:us-east-1:123456789012:cluster/plain")
	}))
	assert.ErrorContains(t, err, "but the AWS provider is in account")

	stack := ekskittest.Run(t, denied, madeHere(giveAll))
	require.Len(t, stack.Warnings, 1)
	assert.Contains(t, stack.Warnings[0], "went unchecked")
	assert.Len(t, stack.OfType("ServiceAccount"), 1)
}

func TestOutputsThatMisdescribeTheClusterReachNoObject(t *testing.T) {
	type args = clusterref.OutputsArgs
	for want, edit := range map[string]func(*args){
		"Name is missing":                    func(a *args) { a.Name = nil },
		"After[1] is missing":                func(a *args) { a.After = append(a.After, nil) },
		"take both from one cluster":         func(a *args) { a.ARN = pulumi.String("arn:aws:eks:eu-west-1:123456789012:cluster/other") },
		"CreateOidcProvider":                 func(a *args) { a.OIDCProviderARN = pulumi.String("").ToStringOutput() },
		`IPFamily is "ipv6" but the cluster`: func(a *args) { a.IPFamily = components.IPv6 },
		"Compute.AutoMode is true but":       func(a *args) { a.Compute.AutoMode = true },
		"Name and Endpoint from one cluster": func(a *args) { a.Endpoint = pulumi.String("https://other.example.com") },
	} {
		stack, err := ekskittest.Try(ekskittest.Options{}, madeHere(func(a *args, _ *plainCluster) { edit(a) }))
		assert.ErrorContains(t, err, want)
		assert.Empty(t, stack.OfType("ServiceAccount"), want)
	}
}
