package karpenter

import (
	"maps"
	"path"
	"slices"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/policies"
)

// NodeClassOutputs is what a class's nodes act as, be that its own role or the shared one.
type NodeClassOutputs struct {
	// RoleARN and RoleName identify the role.
	RoleARN, RoleName pulumi.StringOutput
	// InstanceProfile names its profile. It is empty on Auto Mode, where EKS makes that.
	InstanceProfile pulumi.StringOutput
}

// plannedRole is a role for nodes after checks: an existing one, or else one to make.
type plannedRole struct {
	existing       pulumi.StringInput
	hasAccessEntry bool
	spec           role.Spec
}

// nodeRole is what lets an instance join the cluster.
type nodeRole struct {
	NodeClassOutputs
	ready []pulumi.Resource
}

// sharedPolicies makes the list anew each time, since adding to one changes it.
func (h *host) sharedPolicies(f *check.Faults) role.Managed {
	worker := "AmazonEKSWorkerNodePolicy"
	if h.dialect == autoMode {
		worker = "AmazonEKSWorkerNodeMinimalPolicy"
	}
	return role.AWSManaged(worker, "AmazonEC2ContainerRegistryPullOnly").Add(f, "NodePolicies", h.nodePolicies)
}

func (args Args) resolveNodeRole(f *check.Faults, h *host) role.Spec {
	iamRole := role.Spec{
		Partition: h.info.Partition,
		Managed:   h.sharedPolicies(f),
		Options:   role.CheckOptions(f, "NodeRole", args.NodeRole, h.info.Roles),
		Tags:      h.tags,
	}
	if !h.info.CNIHasRole {
		// Without these rights no node becomes ready.
		iamRole.Inline = pulumi.StringMap{"vpc-cni": policy.Bind(f, "", h.info, policies.VPCCNI(policies.VPCCNIArgs{IPv6: h.info.IPFamily == components.IPv6}))}
	}
	return iamRole
}

// admittedRole is claimed by the class that makes an existing role's access entry. It is the ARN, or the Output of it.
type admittedRole struct{ arn any }

// keepsItsRole ends the refusal of any change that would take a role's access away from the nodes that still run on it.
const keepsItsRole = "its running nodes would lose their access to the cluster; put it back, or add another class, move the pools to that, and remove this one once its nodes have gone"

// planRole returns nil for a class that takes the shared role.
func (c NodeClass) planRole(f *check.Faults, field string, h *host, deployed *check.Deployed) *plannedRole {
	existing, own := f.OptionalString(field+".RoleARN", c.RoleARN, check.ARNOf("iam", "role/")), c.OwnRole
	if len(c.Policies) > 0 && !own {
		f.Add(field+".Policies", "is for a role of the class's own; set OwnRole, or give the policies to the role that it has")
	}
	if c.HasAccessEntry && existing == nil {
		f.Add(field+".HasAccessEntry", "is about RoleARN, which is missing; give that, or remove it")
	}
	switch {
	case existing == nil && !own:
		deployed.Omit(field, "had %s in the last update, but now takes the shared one, so "+keepsItsRole)
		return nil
	case existing == nil:
		deployed.State(field, "a role of its own")
		spec := h.nodeRole
		// The faults of NodePolicies are reported once, for the shared role.
		spec.Managed = h.sharedPolicies(check.New(f.Context(), "karpenter", f.Name())).Add(f, field+".Policies", c.Policies)
		return &plannedRole{spec: spec}
	case own:
		f.Add(field+".RoleARN", "is set beside OwnRole; keep one")
	case !c.HasAccessEntry:
		arn := admittedRole{c.RoleARN}
		if text, literal := output.Literal(existing); literal {
			arn.arn = text
		}
		if owner, taken := ledger.Of(f, h.info).As(field).Claim(arn); taken {
			f.Add(field+".RoleARN", "is that of %s too, which makes its access entry; set HasAccessEntry here", owner)
		}
	}
	deployed.State(field, "an existing role")
	return &plannedRole{existing: existing, hasAccessEntry: c.HasAccessEntry}
}

// createRoles registers the roles that classes have in place of the shared one, and returns their ARNs.
func (p poolPlan) createRoles(f *check.Faults, parent pulumi.Resource) (arns pulumi.StringArray, err error) {
	name := f.Name()
	if p.host == nil {
		return nil, nil
	}
	if k := p.host.own; k != nil {
		// Under Karpenter, so that they stay when their class moves between Args and NewPools.
		name, parent = k.name, k
	}
	for _, key := range slices.Sorted(maps.Keys(p.classes)) {
		class, prefix := p.classes[key], name+"-class-"+key
		if class.plannedRole == nil {
			continue
		}
		// Another role must not reach the running nodes before the class has refused it.
		if class.role, err = p.host.createRole(f.Context(), prefix, *class.plannedRole, parent, output.OnlyIfNew("role", "principalArn")); err != nil {
			return nil, err
		}
		if class.unchanged, err = class.sameRole(f, prefix, parent); err != nil {
			return nil, err
		}
		p.classes[key], arns = class, append(arns, class.role.RoleARN)
	}
	return arns, nil
}

// sameRole holds back a class that was deployed with another role than it has now. The note comes after the role, so a
// first try that has failed can be corrected.
func (c plannedClass) sameRole(f *check.Faults, name string, parent pulumi.Resource) (pulumi.ResourceOption, error) {
	now := c.plannedRole.existing
	if now == nil {
		now = pulumi.String("its own")
	}
	first, err := output.First(f.Context(), name+"-first-role", now, pulumi.Parent(parent), pulumi.Protect(false), pulumi.DependsOn(c.role.ready))
	return output.Hold(func() error {
		roles, known := output.Peek[[]string](f.Context().Context(), pulumi.StringArray{first, now})
		if known && roles[0] != roles[1] {
			return f.Errorf(c.field, "is deployed with another role (%s), so "+keepsItsRole, roles[0])
		}
		return nil
	}), err
}

func (h *host) createRole(ctx *pulumi.Context, name string, planned plannedRole, parent pulumi.Resource, opts ...pulumi.ResourceOption) (made nodeRole, err error) {
	placed := pulumi.Composite(append(slices.Clip(opts), pulumi.Parent(parent))...)
	if planned.existing != nil {
		made = roleOf(planned.existing.ToStringOutput())
	} else {
		planned.spec.Trust = h.info.Partition.ApplyT(policy.TrustEC2).(pulumi.StringOutput)
		own, err := role.New(ctx, name+"-role", planned.spec, parent)
		if err != nil {
			return made, err
		}
		made = roleOf(own.ARN)
		made.RoleName, made.ready = own.Name, slices.Clone(own.Ready)
	}
	entryType := "EC2"
	if h.dialect != autoMode {
		// Karpenter could make the profile, but only with the right to edit IAM and a route to it.
		profile, err := iam.NewInstanceProfile(ctx, name, made.RoleName, "", h.tags, placed)
		if err != nil {
			return made, err
		}
		entryType, made.InstanceProfile, made.ready = "EC2_LINUX", profile.Name, append(made.ready, profile)
	}
	if planned.hasAccessEntry {
		return made, nil
	}
	// Other classes and node groups may have come to run on an existing role.
	placed = pulumi.Composite(placed, output.Retain(planned.existing != nil))
	entry, err := eks.NewAccessEntry(ctx, name+"-access", &eks.AccessEntryArgs{
		ClusterName: h.clusterName, PrincipalArn: made.RoleARN, Type: pulumi.String(entryType), Tags: h.awsTags(),
	}, placed)
	if made.ready = append(made.ready, entry); err != nil || h.dialect != autoMode {
		return made, err
	}
	association, err := eks.NewAccessPolicyAssociation(ctx, name+"-access-policy", &eks.AccessPolicyAssociationArgs{
		ClusterName: entry.ClusterName, PrincipalArn: entry.PrincipalArn,
		PolicyArn:   pulumi.Sprintf("arn:%s:eks::aws:cluster-access-policy/AmazonEKSAutoNodePolicy", h.info.Partition),
		AccessScope: eks.AccessPolicyAssociationAccessScopeArgs{Type: pulumi.String("cluster")},
	}, placed)
	made.ready = append(made.ready, association)
	return made, err
}

func roleOf(arn pulumi.StringOutput) nodeRole {
	return nodeRole{NodeClassOutputs: NodeClassOutputs{
		RoleARN: arn, RoleName: arn.ApplyT(path.Base).(pulumi.StringOutput), InstanceProfile: pulumi.String("").ToStringOutput(),
	}}
}

// setRole gives the class the shared role, unless it has another, and writes that into its spec.
func (c *plannedClass) setRole(site node.Site, h *host) {
	switch k := h.own; {
	case c.plannedRole != nil:
	case k != nil:
		c.role.NodeClassOutputs = NodeClassOutputs{k.NodeRoleARN, k.NodeRoleName, k.InstanceProfile}
	default:
		c.role = roleOf(site.AutoModeRole(c.field))
	}
	if h.dialect == autoMode {
		c.spec["role"] = c.role.RoleName
	} else {
		c.spec["instanceProfile"] = c.role.InstanceProfile
	}
}

// outputs is for a plan that has been created.
func (p poolPlan) outputs() map[string]NodeClassOutputs {
	outputs := map[string]NodeClassOutputs{}
	for key := range p.classes {
		outputs[key] = p.host.classes[key].role.NodeClassOutputs
	}
	return outputs
}
