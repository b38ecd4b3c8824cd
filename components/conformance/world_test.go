package conformance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws"
	awseks "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi-eks/sdk/v3/go/eks"
	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/argocd"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/gateway"
	"example.com/ekskit/components/irsarole"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/team"
)

const (
	platformStack    = "acme/platform/prod"
	controlPlaneType = "aws:eks/cluster:Cluster"
	iamARN           = "arn:aws:iam::" + ekskittest.Account + ":"
)

func options() ekskittest.Options {
	return ekskittest.Options{
		Clusters: []ekskittest.ExistingCluster{
			{Name: "shared", Stack: platformStack, Zones: []string{"example.com"}, GatewayHosts: gatewayHosts},
			{Name: "bare", NoOIDCProvider: true},
		},
		Outputs: pulumiEKSOutputs(iamARN + "oidc-provider/oidc.eks.eu-west-1.amazonaws.com/id/ABC"),
		Invoke:  describeNetwork,
	}
}

// pulumiEKSOutputs stands for pulumi-eks's plugin.
func pulumiEKSOutputs(oidcProviderARN string) func(ekskittest.Resource) map[string]any {
	return func(r ekskittest.Resource) map[string]any {
		if r.Type != "eks:index:Cluster" {
			return nil
		}
		return map[string]any{
			"eksCluster":          resource.ResourceReference{URN: "urn:pulumi:stack::project::" + controlPlaneType + "::theirs", ID: resource.NewProperty("theirs")},
			"oidcProviderArn":     oidcProviderARN,
			"nodeSecurityGroupId": "sg-0123456789abcdef0",
			"core":                map[string]any{"privateSubnetIds": []any{"subnet-0a", "subnet-0b"}},
		}
	}
}

// describeNetwork puts each subnet in the zone that its ID ends in.
func describeNetwork(invoke ekskittest.Invoke) (map[string]any, error) {
	id, _ := invoke.Args["id"].(string)
	switch {
	case invoke.Token == "aws:ec2/getVpc:getVpc":
		return map[string]any{"id": id, "cidrBlock": "10.8.0.0/16", "enableDnsHostnames": true, "enableDnsSupport": true}, nil
	case invoke.Token == "aws:ec2/getSubnet:getSubnet" && id != "":
		return map[string]any{"id": id, "vpcId": "vpc-0123456789abcdef0", "availabilityZone": "eu-west-1" + id[len(id)-1:]}, nil
	}
	return nil, nil
}

// place is where the cluster is. The zero value is eu-west-1.
type place struct{ region, partition string }

func (p place) arn(service, resource string) string {
	region := cmp.Or(p.region, "eu-west-1")
	if service == "iam" {
		region = ""
	}
	return fmt.Sprintf("arn:%s:%s:%s:%s:%s", cmp.Or(p.partition, "aws"), service, region, ekskittest.Account, resource)
}

func (p place) zone(letter string) string { return cmp.Or(p.region, "eu-west-1") + letter }

// world gives a specimen what its arguments refer to. It makes that for a specimen that runs alone,
// and in a [program] takes it from the other calls.
type world struct {
	place
	ctx  *pulumi.Context
	main components.Cluster
	// opts go to every constructor.
	opts []pulumi.ResourceOption

	// The rest is set only in a program. name is the call's own, and result returns another's.
	name   string
	result func(name string) any
	// handedOver names the calls that are made with RolesOnly.
	handedOver []string
}

func resultOf[T any](w *world, name string) T { return w.result(name).(T) }

func (w *world) alone() bool { return w.result == nil }

// unique keeps two specimens of one program from claiming one name.
func (w *world) unique(name string) string { return cmp.Or(w.name, name) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) cluster() components.Cluster {
	if w.main == nil {
		w.main = must(ekskittest.NewCluster(w.ctx, "main"))
	}
	return w.main
}

func (w *world) mirroredAutoMode() components.Cluster {
	return ekskittest.Vary(w.cluster(), func(info *components.ClusterInfo) {
		info.Compute.AutoMode, info.Connectivity.DualStack = true, true
		info.Mirrors = components.Mirrors{Images: pulumi.String("registry.example.com"), Charts: "https://mirror.example.com/charts"}
	})
}

func (w *world) otherCluster() components.Cluster {
	return must(ekskittest.NewCluster(w.ctx, "other"))
}

func (w *world) sharedCluster() *clusterref.Cluster {
	return must(clusterref.FromStack(w.ctx, "platform", &clusterref.StackArgs{Stack: platformStack}))
}

// network registers nothing, which keeps the tests quick.
func (w *world) network() *ownNetwork {
	return &ownNetwork{components.NetworkInfo{
		VpcID:            pulumi.String("vpc-0123456789abcdef0").ToStringOutput(),
		CIDR:             pulumi.String("10.0.0.0/16").ToStringOutput(),
		Zones:            texts("eu-west-1a", "eu-west-1b").ToStringArrayOutput(),
		PrivateSubnetIDs: texts("subnet-0a", "subnet-0b").ToStringArrayOutput(),
		PublicSubnetIDs:  texts("subnet-1a", "subnet-1b").ToStringArrayOutput(),
	}}
}

func (w *world) networkOfCluster() components.Network {
	network := w.network()
	network.Info.VpcID = w.cluster().ClusterInfo().VpcID
	return network
}

func (w *world) identity(namespace string) components.Identity {
	return must(irsarole.New(w.ctx, "identity", &irsarole.Args{Cluster: w.cluster(), Namespace: namespace, ServiceAccount: "given"}))
}

func (w *world) team() components.Team {
	if !w.alone() {
		return resultOf[components.Team](w, "team")
	}
	return must(team.New(w.ctx, "shop", &team.Args{Cluster: w.cluster(), NoQuota: true}))
}

func (w *world) controller(rolesOnly bool) components.Controller {
	if !w.alone() {
		return resultOf[components.Controller](w, "albcontroller")
	}
	return must(albcontroller.New(w.ctx, "alb", &albcontroller.Args{Cluster: w.cluster(), RolesOnly: rolesOnly}))
}

func (w *world) dns(rolesOnly bool) components.DNS {
	if !w.alone() {
		return resultOf[components.DNS](w, "externaldns")
	}
	return must(externaldns.New(w.ctx, "dns", &externaldns.Args{Cluster: w.cluster(), RolesOnly: rolesOnly, Zones: []externaldns.Zone{{Name: "example.com"}}}))
}

// runningController runs whoever installs it.
func (w *world) runningController() components.Controller {
	if w.alone() {
		return w.controller(false)
	}
	return resultOf[*argocd.ArgoCd](w, "argocd").Controller
}

func (w *world) runningDNS() components.DNS {
	if w.alone() {
		return w.dns(false)
	}
	return resultOf[*argocd.ArgoCd](w, "argocd").DNS
}

func (w *world) gatewayArgs() gateway.Args {
	args := gateway.Args{Scheme: gateway.Internal, Hosts: gatewayHosts}
	if w.alone() {
		args.Controller = must(albcontroller.New(w.ctx, "alb", &albcontroller.Args{Cluster: w.cluster(), GatewayAPI: &albcontroller.GatewayAPI{}}))
	} else {
		args.Controller = w.controller(false)
	}
	args.DNS = w.dns(false)
	return args
}

func (w *world) gateway() components.Gateway {
	if !w.alone() {
		return resultOf[components.Gateway](w, "gateway")
	}
	return must(gateway.New(w.ctx, "edge", new(w.gatewayArgs())))
}

func (w *world) handovers() (all []components.Handover) {
	if w.alone() {
		return append(all, must(addon.NewMetricsServer(w.ctx, "metrics", &addon.MetricsServerArgs{Cluster: w.cluster(), RolesOnly: true})))
	}
	for _, name := range w.handedOver {
		all = append(all, resultOf[components.Handover](w, name))
	}
	return all
}

func (w *world) karpenter() *karpenter.Karpenter {
	if !w.alone() {
		return resultOf[*karpenter.Karpenter](w, "karpenter")
	}
	return must(karpenter.New(w.ctx, "karpenter", &karpenter.Args{Cluster: w.cluster(), RolesOnly: true}))
}

// installer is what installs a Karpenter that is made with RolesOnly.
func (w *world) installer() []pulumi.Resource {
	switch {
	case w.alone():
		return []pulumi.Resource{w.service()}
	case slices.Contains(w.handedOver, "karpenter"):
		return resultOf[*argocd.ArgoCd](w, "argocd").Ready
	}
	return nil
}

func (w *world) provider() pulumi.ProviderResource {
	return must(aws.NewProvider(w.ctx, "elsewhere", &aws.ProviderArgs{Region: pulumi.String("eu-west-1")}))
}

func (w *world) service() *corev1.Service {
	var metadata metav1.ObjectMetaPtrInput
	// The mocks do not make up a name, which a second preview would then lack.
	if !w.alone() {
		metadata = metav1.ObjectMetaArgs{Name: pulumi.String(w.name), Namespace: pulumi.String("default")}
	}
	return must(corev1.NewService(w.ctx, w.unique("web"), &corev1.ServiceArgs{
		Metadata: metadata,
		Spec:     corev1.ServiceSpecArgs{Selector: pulumi.StringMap{"app": pulumi.String("web")}, Ports: corev1.ServicePortArray{corev1.ServicePortArgs{Port: pulumi.Int(80)}}},
	}, pulumi.Provider(w.cluster().ClusterInfo().Provider)))
}

// pulumiEKS registers the control plane too, as pulumi-eks's plugin would.
func pulumiEKS(ctx *pulumi.Context, opts ...pulumi.ResourceOption) *eks.Cluster {
	plane := must(awseks.NewCluster(ctx, "theirs", &awseks.ClusterArgs{
		Name: pulumi.String("theirs"), Version: pulumi.String("1.35"), RoleArn: pulumi.String("role"), VpcConfig: awseks.ClusterVpcConfigArgs{SubnetIds: texts()},
	}, opts...))
	return must(eks.NewCluster(ctx, "theirs", nil, pulumi.DependsOn([]pulumi.Resource{plane})))
}

func texts(entries ...string) pulumi.StringArray { return pulumi.ToStringArray(entries) }

// The contracts, as a user's own types implement them.
type (
	ownNetwork    struct{ Info components.NetworkInfo }
	ownCluster    struct{ Info components.ClusterInfo }
	ownIdentity   struct{ Info components.IdentityInfo }
	ownHandover   struct{ Info components.HandoverInfo }
	ownController struct{ Info components.ControllerInfo }
	ownDNS        struct{ Info components.DNSInfo }
)

func (o *ownNetwork) NetworkInfo() components.NetworkInfo          { return o.Info }
func (o *ownCluster) ClusterInfo() components.ClusterInfo          { return o.Info }
func (o *ownIdentity) IdentityInfo() components.IdentityInfo       { return o.Info }
func (o *ownHandover) HandoverInfo() components.HandoverInfo       { return o.Info }
func (o *ownController) ControllerInfo() components.ControllerInfo { return o.Info }
func (o *ownDNS) DNSInfo() components.DNSInfo                      { return o.Info }
