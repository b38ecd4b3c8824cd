package conformance

import (
	"errors"
	"strings"
	"testing"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws"
	"github.com/pulumi/pulumi-eks/sdk/v3/go/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/pulumieks"
)

const clusterName = "theirs"

// A source is one of the ways in which a program gets a cluster.
type source struct {
	// name is its constructor's.
	name string
	get  func(*pulumi.Context, site, pulumi.ResourceOption) (components.Cluster, error)
	// nodes is the type of the nodes, if this program makes them.
	nodes string
}

var sources = []source{
	{"ekscluster.New", newEksCluster, "NodeGroup"},
	{"clusterref.FromStack", func(ctx *pulumi.Context, _ site, opt pulumi.ResourceOption) (components.Cluster, error) {
		return clusterref.FromStack(ctx, "source", &clusterref.StackArgs{Stack: platformStack}, opt)
	}, ""},
	{"clusterref.ByName", func(ctx *pulumi.Context, w site, opt pulumi.ResourceOption) (components.Cluster, error) {
		return clusterref.ByName(ctx, "source", &clusterref.NameArgs{Name: clusterName, Roles: w.roles(), PrivateSubnetIDs: w.NetworkInfo().PrivateSubnetIDs}, opt)
	}, ""},
	{"clusterref.FromOutputs", func(ctx *pulumi.Context, w site, opt pulumi.ResourceOption) (components.Cluster, error) {
		return clusterref.FromOutputs(ctx, "source", &clusterref.OutputsArgs{
			Name: pulumi.String(clusterName).ToStringOutput(), Roles: w.roles(), PrivateSubnetIDs: w.NetworkInfo().PrivateSubnetIDs,
		}, opt)
	}, ""},
	{"pulumieks.New", func(ctx *pulumi.Context, w site, opt pulumi.ResourceOption) (components.Cluster, error) {
		nodes := must(eks.NewManagedNodeGroup(ctx, "nodes", &eks.ManagedNodeGroupArgs{Cluster: pulumi.String(clusterName)}))
		return pulumieks.New(ctx, "source", &pulumieks.Args{Cluster: pulumiEKS(ctx, opt), NodeGroups: []pulumi.Resource{nodes}, Roles: w.roles()}, opt)
	}, "ManagedNodeGroup"},
}

func newEksCluster(ctx *pulumi.Context, w site, opt pulumi.ResourceOption) (components.Cluster, error) {
	return ekscluster.New(ctx, "source", &ekscluster.Args{
		Name: clusterName, Network: w, Version: "1.35", Admins: []string{w.arn("iam", "role/deployer")}, Roles: w.roles(),
		NodeGroups: map[string]ekscluster.NodeGroup{"default": {MinSize: 2, MaxSize: 4}},
	}, opt)
}

// A site gives every source the same cluster, so that whatever is built on it can be compared. It is
// never in the default AWS provider's region.
type site struct {
	place
	// plane holds the control plane's outputs as its inputs, to be read by path.
	plane ekskittest.Resource
	// exported is what a platform stack with an EksCluster wrote.
	exported map[string]any
}

func newSite(t *testing.T, region, partition string) site {
	t.Helper()
	w := site{place: place{region, partition}}
	made := ekskittest.Run(t, ekskittest.Options{Region: region}, func(ctx *pulumi.Context) error {
		_, err := ekskittest.NewCluster(ctx, clusterName)
		return err
	})
	w.plane.Inputs = made.Get(t, controlPlaneType, clusterName).Outputs
	w.exported = w.platform(t, func(*pulumi.Context, components.Cluster, pulumi.ResourceOption) ([]components.Exportable, error) {
		return nil, nil
	})
	return w
}

// platform returns the outputs of a stack that exports an EksCluster with some controllers.
func (w site) platform(t *testing.T, install func(*pulumi.Context, components.Cluster, pulumi.ResourceOption) ([]components.Exportable, error)) map[string]any {
	t.Helper()
	return ekskittest.Run(t, w.options(), w.program(sources[0], func(ctx *pulumi.Context, cluster components.Cluster, opt pulumi.ResourceOption) error {
		controllers, err := install(ctx, cluster, opt)
		return errors.Join(err, clusterref.Export(ctx, "cluster", cluster, controllers...))
	})).Exports
}

func (w site) options() ekskittest.Options {
	pluginOutputs := pulumiEKSOutputs(w.oidcProviderARN())
	return ekskittest.Options{
		Region:   "ap-south-1",
		Clusters: []ekskittest.ExistingCluster{{Name: clusterName, Region: w.region}},
		Stacks:   map[string]map[string]any{platformStack: w.exported},
		Outputs: func(r ekskittest.Resource) map[string]any {
			if r.Type == controlPlaneType {
				return w.plane.Inputs
			}
			return pluginOutputs(r)
		},
	}
}

// A use is the part of a program that does not know where its cluster comes from.
type use func(*pulumi.Context, components.Cluster, pulumi.ResourceOption) error

// program puts what a use creates under one parent, by which [built] finds it.
func (w site) program(s source, then use) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		provider := w.provider(ctx)
		cluster, err := s.get(ctx, w, pulumi.Provider(provider))
		if err != nil {
			return err
		}
		var parent pulumi.ResourceState
		if err := ctx.RegisterComponentResource(useType, "use", &parent, pulumi.Providers(provider)); err != nil {
			return err
		}
		return then(ctx, cluster, pulumi.Parent(&parent))
	}
}

func (w site) provider(ctx *pulumi.Context) *aws.Provider {
	return must(aws.NewProvider(ctx, "explicit", &aws.ProviderArgs{Region: pulumi.String(w.region)}))
}

const useType = "test:index:Use"

// built returns what a use created, by URN.
func built(t *testing.T, stack *ekskittest.Stack) map[string]ekskittest.Resource {
	t.Helper()
	resources := map[string]ekskittest.Resource{}
	for _, r := range stack.Resources {
		if strings.Contains(r.URN, "::"+useType+"$") {
			resources[r.URN] = r
		}
	}
	require.NotEmpty(t, resources)
	return resources
}

func (w site) issuer() string {
	return strings.TrimPrefix(w.plane.Text("identities[0].oidcs[0].issuer"), "https://")
}

func (w site) oidcProviderARN() string {
	return w.arn("iam", "oidc-provider/"+w.issuer())
}

func (w site) roles() components.RoleOptions {
	return components.RoleOptions{Path: "/platform/", PermissionsBoundary: pulumi.String(w.arn("iam", "policy/boundary"))}
}

func (w site) NetworkInfo() components.NetworkInfo {
	list := func(entries ...string) pulumi.StringArrayOutput {
		return pulumi.ToStringArray(entries).ToStringArrayOutput()
	}
	return components.NetworkInfo{
		VpcID:            pulumi.String(w.plane.Text("vpcConfig.vpcId")).ToStringOutput(),
		CIDR:             pulumi.String("10.0.0.0/16").ToStringOutput(),
		Zones:            list(w.region+"a", w.region+"b"),
		PrivateSubnetIDs: list("subnet-0a", "subnet-0b"),
		PublicSubnetIDs:  list(),
	}
}
