// Package ekscluster makes an EKS cluster that is ready for workloads: control plane, access entries,
// core add-ons, compute (managed node groups, Auto Mode or Fargate), OIDC provider and a Kubernetes provider,
// in the order that works.
package ekscluster

import (
	"cmp"
	"slices"
	"sync"

	awseks "github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/role"
)

const token = "ekskit:index:EksCluster"

// EksCluster is a cluster with its nodes. It is a [components.Cluster].
type EksCluster struct {
	pulumi.ResourceState

	// Name is the cluster's name in AWS.
	Name pulumi.StringOutput
	// Kubeconfig signs in through `aws eks get-token` and holds no credentials.
	Kubeconfig pulumi.StringOutput
	// Options puts a Kubernetes object of your own in this cluster, after the nodes and CoreDNS.
	Options pulumi.ResourceOption
	// Provider is the Kubernetes provider that Options sets, for a call that takes a provider.
	Provider pulumi.ProviderResource
	// ClusterRoleARN and ClusterRoleName identify the control plane's role.
	ClusterRoleARN, ClusterRoleName pulumi.StringOutput
	// SecurityGroupID is the group that EKS makes, which the control plane and the nodes share.
	SecurityGroupID pulumi.StringOutput
	// OIDCProviderARN is the provider in IAM that service accounts' roles trust.
	OIDCProviderARN pulumi.StringOutput
	// KeyARN is the key of Secrets. It is empty without Encryption.
	KeyARN pulumi.StringOutput
	// LogGroupName and LogGroupARN identify where the control plane logs. Both are empty if Logs are disabled.
	LogGroupName, LogGroupARN pulumi.StringOutput
	// NodeGroups has the keys of the argument, or "default".
	NodeGroups map[string]NodeGroupOutputs
	// NodeRoleARN and NodeRoleName identify the role that node groups share. Both are empty if no group has it.
	NodeRoleARN, NodeRoleName pulumi.StringOutput
	// FargateRoleARNs has each Fargate profile's execution role, by the profile's key.
	FargateRoleARNs map[string]pulumi.StringOutput
	// AutoModeNodeRoleARN and AutoModeNodeRoleName identify the role of Auto Mode's nodes. A NodeClass
	// of your own takes the name as its spec.role. Both are empty without AutoMode.
	AutoModeNodeRoleARN, AutoModeNodeRoleName pulumi.StringOutput

	info components.ClusterInfo
	urn  pulumi.URNOutput
}

// NodeGroupOutputs identifies a node group and its parts. A replacement of the group changes them.
type NodeGroupOutputs struct {
	// Name and ARN are the group's in EKS. Its nodes have the name as their label eks.amazonaws.com/nodegroup.
	Name, ARN pulumi.StringOutput
	// RoleARN and RoleName identify the nodes' role.
	RoleARN, RoleName pulumi.StringOutput
	// LaunchTemplateID is empty for an adopted group that has no template.
	LaunchTemplateID pulumi.StringOutput
	// AutoScalingGroupName is that of the group that EKS makes, for alarms, schedules and tags.
	AutoScalingGroupName pulumi.StringOutput
}

// URN resolves once the update has been found safe for the running cluster, so a refused one registers no child.
func (c *EksCluster) URN() pulumi.URNOutput {
	return cmp.Or(c.urn, c.ResourceState.URN())
}

// ClusterInfo describes the cluster to other components.
func (c *EksCluster) ClusterInfo() components.ClusterInfo {
	return c.info
}

// builder registers the children of an EksCluster.
type builder struct {
	plan
	ctx       *pulumi.Context
	name      string
	faults    *check.Faults
	component *EksCluster
	// unguarded is the component with a URN that does not wait for the guard.
	unguarded *pulumi.ResourceState
	reader    live.Reader
	site      node.Site

	// info is filled in step by step. Its outputs wait for no check, unlike those of cluster.
	info    components.ClusterInfo
	cluster *awseks.Cluster
	// agent is the Pod Identity agent, if there is one.
	agent []pulumi.Resource
	// policySwitch is what turns on NetworkPolicies in Auto Mode, if anything does.
	policySwitch []pulumi.Resource
	oidc         pulumi.Resource
	// owner and stack are the values of the cluster's [live.OwnerTag] and [live.LastingTag].
	owner, stack pulumi.StringOutput
	// firstName is the component's name in AWS, which a rename leaves as it is. The guard may wait for it.
	firstName pulumi.StringOutput
	// nameIsFree fails if another component had the cluster's given Name in the last update.
	nameIsFree func() error
	// change waits for the guard, and fails if the update is refused.
	change func() (change, error)
	// goOn is closed if the guard needs the program to go on.
	goOn chan struct{}
	// required checks what has been registered so far, and rolls what holds nothing back.
	required eks.Check
	rolls    []eks.Check
	// ignoredSizes maps an autoscaled group's resource name to a func() []string, which lists the sizes that are not sent.
	ignoredSizes sync.Map
}

// New creates the cluster.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*EksCluster, error) {
	f, none := check.New(ctx, "ekscluster", name), pulumi.String("").ToStringOutput()
	c := &EksCluster{
		KeyARN: none, LogGroupName: none, LogGroupARN: none, NodeRoleARN: none, NodeRoleName: none, AutoModeNodeRoleARN: none, AutoModeNodeRoleName: none,
		NodeGroups: map[string]NodeGroupOutputs{}, FargateRoleARNs: map[string]pulumi.StringOutput{},
	}
	b := &builder{plan: check.OrZero(args).resolve(f), ctx: ctx, name: name, faults: f, component: c, unguarded: &c.ResourceState}
	if err := f.Err(); err != nil {
		return nil, err
	}
	if err := ctx.RegisterComponentResource(token, name, c, append(slices.Clone(opts), b.sizeTransform())...); err != nil {
		return nil, err
	}
	b.describe()
	b.declareSite()
	for _, step := range []func() error{
		b.joinStack, b.controlPlane, b.oidcProvider, b.accessEntries, b.ingressRules, b.podIdentityAgent, b.runPods, b.provider,
		b.devicePlugin, b.autoModeNetworkPolicy, b.declareAddons, b.keep,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	c.Name, c.Kubeconfig, c.Provider, c.Options = c.info.Name, c.info.Kubeconfig, c.info.Provider, cluster.Options(c.info, nil)
	works := eks.AllChecks(append(b.rolls, b.required)...)
	if err := b.awaitGuard(); err != nil {
		return nil, err
	}
	return c, ctx.RegisterResourceOutputs(b.unguarded, pulumi.Map{"name": works.Before(c.Name), "endpoint": c.info.Endpoint})
}

// describe starts info with what is known before any child. It asks the provider, and does not read the cluster's ARN,
// so that a first preview shows policies and flags.
func (b *builder) describe() {
	ctx, asked := b.ctx, pulumi.Parent(b.unguarded)
	caller := output.ProviderFacts(ctx, "aws:index/getCallerIdentity:getCallerIdentity", asked)
	region := output.ProviderFacts(ctx, "aws:index/getRegion:getRegion", asked).MapIndex(pulumi.String("name"))
	partition := output.UnknownIfEmpty(ctx, output.ProviderFacts(ctx, "aws:index/getPartition:getPartition", asked).MapIndex(pulumi.String("partition")))
	b.reader, b.info = live.Reader{Faults: b.faults, Option: asked}, components.ClusterInfo{
		Region:    output.UnknownIfEmpty(ctx, region),
		Partition: b.faults.String("the AWS provider", partition, check.Partition).ToStringOutput().ApplyT(b.warnAboutPartition).(pulumi.StringOutput),
		AccountID: output.UnknownIfEmpty(ctx, caller.MapIndex(pulumi.String("accountId"))),
		VpcID:     b.network.VpcID, PrivateSubnetIDs: b.network.PrivateSubnetIDs, Connectivity: b.network.Connectivity, IPFamily: b.IPFamily,
		Compute: b.compute, CNIHasRole: b.hasNodeAddons(), Disposable: b.Disposable, Mirrors: b.Mirrors, Roles: b.Roles, Ledger: ledger.New(),
	}
	b.firstName = rename.FirstName(b.faults, b.unguarded)
	b.warnAboutSignIn(caller.MapIndex(pulumi.String("arn")))
	b.warnAboutClosedEndpoint()
}

// provider completes the component's description with the Kubernetes provider.
func (b *builder) provider() (err error) {
	b.require(b.awaitAccess(b.info.Ready))
	info := b.info
	info.Name, info.Version, info.NodeSecurityGroupID = b.cluster.Name, b.cluster.Version, b.nodeSecurityGroupID()
	// Left to find out for itself that a new cluster needs a new provider, the engine closes the old one
	// before it has deleted the old cluster's objects, and the replacement fails.
	goesWithCluster := pulumi.DeletedWith(b.cluster)
	b.component.info, err = b.assemble(info, goesWithCluster, b.required.Holds())
	return err
}

func (b *builder) parent() pulumi.ResourceOrInvokeOption {
	return pulumi.Parent(b.component)
}

func (b *builder) warn(format string, args ...any) {
	b.faults.Warn(b.unguarded, format, args...)
}

func peek[T any](ctx *pulumi.Context, input pulumi.Input) (value T, known bool) {
	return output.Peek[T](ctx.Context(), input)
}

func (b *builder) role(suffix string, spec role.Spec) (*role.Role, error) {
	spec.Partition, spec.Account, spec.Options, spec.Tags = b.info.Partition, b.info.AccountID, b.Roles, b.Tags
	return role.New(b.ctx, b.name+suffix, spec, b.component)
}

// tags is nil when there are none: an empty map would show as a change after a refresh.
func (b *builder) tags() pulumi.StringMapInput {
	if len(b.Tags) == 0 {
		return nil
	}
	return b.Tags
}

// nodeSecurityGroupID is the group that EKS makes for the cluster and puts on every managed node.
func (b *builder) nodeSecurityGroupID() pulumi.StringOutput {
	return b.cluster.VpcConfig.ClusterSecurityGroupId().Elem()
}
