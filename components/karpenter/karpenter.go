// Package karpenter installs Karpenter, which launches instances for pending pods and removes them
// again, with its role, its nodes' role, its interruption queue, and typed node pools and node classes.
// [NewPools] makes the same pools and classes for EKS Auto Mode.
package karpenter

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
)

const token = "ekskit:index:Karpenter"

// Karpenter is a controller that this program installs or, with [Args.RolesOnly], prepares. It is a [components.Handover].
type Karpenter struct {
	pulumi.ResourceState

	// RoleARN and RoleName identify the controller's role.
	RoleARN, RoleName pulumi.StringOutput
	// NodeRoleARN and NodeRoleName identify the role of the nodes whose class names no other.
	NodeRoleARN, NodeRoleName pulumi.StringOutput
	// InstanceProfile names that role's profile, for spec.instanceProfile in an EC2NodeClass of your own.
	InstanceProfile pulumi.StringOutput
	// QueueName and QueueARN identify the interruption queue.
	QueueName, QueueARN pulumi.StringOutput
	// NodeClasses has an entry for each class of [Args.NodeClasses], or for the default one.
	NodeClasses map[string]NodeClassOutputs
	// Ready lists the pools, the controller and all that they need.
	Ready []pulumi.Resource
	// Options is for a Kubernetes object that needs Karpenter's CRDs or nodes. It carries the cluster's
	// provider and the dependency on Ready, so the object is created after them and deleted before.
	Options pulumi.ResourceOption

	name      string
	host      *host
	rolesOnly bool
	running   []pulumi.Resource
	handover  components.HandoverInfo
	targetID  pulumi.StringOutput
}

// HandoverInfo describes the chart to whoever installs it. It is the zero value without [Args.RolesOnly].
func (k *Karpenter) HandoverInfo() components.HandoverInfo {
	return k.handover
}

// New creates the nodes' role and its access entry, the interruption queue, the controller's role, the
// CRDs, the controller, the node classes and the pools. A destroy runs the other way, so the
// controller terminates its instances before it goes.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*Karpenter, error) {
	f := check.New(ctx, "karpenter", name)
	s := check.OrZero(args).resolve(f)
	k := &Karpenter{name: name, host: s.host, rolesOnly: s.RolesOnly}
	s.host.own = k
	if err := s.Register(token, k, opts); err != nil {
		return nil, err
	}
	if minorOf(s.Release.Source.Version) > newestKnown && s.givenPolicy == nil {
		f.Warn(k, "Version is %s, and the policy is that of 1.%d; give that release's own as ControllerPolicy, or add to Policies what its upgrade guide asks for", s.Release.Source.Version, newestKnown)
	}

	nodes, err := s.host.createRole(ctx, name+"-node", plannedRole{spec: s.host.nodeRole}, k)
	if err != nil {
		return nil, err
	}
	events, err := s.createInterruptions(f, k)
	if err != nil {
		return nil, err
	}
	k.NodeRoleARN, k.NodeRoleName, k.InstanceProfile = nodes.RoleARN, nodes.RoleName, nodes.InstanceProfile
	k.QueueName, k.QueueARN, k.targetID = events.name, events.arn, events.targetID
	roles, err := s.pools.createRoles(f, k)
	if err != nil {
		return nil, err
	}
	s.Needs = slices.Concat(nodes.ready, events.ready)
	s.Policy = s.policy(f, append(pulumi.StringArray{nodes.RoleARN}, roles...), k.QueueARN)
	s.Set("settings.interruptionQueue", k.QueueName)
	r, err := s.Create(func(running []pulumi.Resource) ([]pulumi.Resource, error) {
		k.running = running
		return s.pools.create(f, running, k)
	})
	if err != nil {
		return nil, err
	}
	k.RoleARN, k.RoleName, k.Ready, k.Options, k.handover = r.RoleARN, r.RoleName, r.Ready, r.Options, r.Handover
	k.NodeClasses = s.pools.outputs()
	if _, err := k.allow(f, nil, s.pools.diskKeys(), k); err != nil {
		return nil, err
	}
	return k, ctx.RegisterResourceOutputs(k, pulumi.Map{"roleArn": k.RoleARN, "nodeRoleArn": k.NodeRoleARN})
}
