package ekscluster

import (
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
)

const eksService = "eks.amazonaws.com"

func (p *plan) resolveClusterRole(f *check.Faults) {
	p.ClusterRoleARN = f.OptionalString("ClusterRoleARN", p.ClusterRoleARN, check.ARNOf("iam", "role/"))
	needed := []string{"AmazonEKSClusterPolicy"}
	if p.auto != nil {
		needed = append(needed, "AmazonEKSBlockStoragePolicy", "AmazonEKSComputePolicy", "AmazonEKSLoadBalancingPolicy", "AmazonEKSNetworkingPolicy")
	}
	p.clusterPolicies = role.AWSManaged(needed...).Add(f, "ClusterPolicies", p.ClusterPolicies)
	if len(p.ClusterPolicies) > 0 && (p.Adopt || p.ClusterRoleARN != nil) {
		f.Add("ClusterPolicies", "is for a role that the cluster makes, but with Adopt or ClusterRoleARN it makes none; attach the policies yourself, to the output ClusterRoleName")
	}
}

func (p *plan) resolveNodeRoles(f *check.Faults) {
	needed := func() role.Managed {
		return role.AWSManaged("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly")
	}
	p.NodeRoleARN = f.OptionalString("NodeRoleARN", p.NodeRoleARN, check.ARNOf("iam", "role/"))
	before := f.Count()
	p.nodePolicies = needed().Add(f, "NodePolicies", p.NodePolicies)
	sound, makesRole := f.Count() == before, false
	for i := range p.groups {
		g := &p.groups[i]
		field := g.field()
		g.roleField = field + ".RoleARN"
		g.RoleARN = f.OptionalString(g.roleField, g.RoleARN, check.ARNOf("iam", "role/"))
		switch {
		case g.OwnRole && (g.Adopt || g.RoleARN != nil):
			f.Add(field+".OwnRole", "is set, but with Adopt or RoleARN the group has a role already; remove one of them")
		case g.OwnRole && sound:
			g.policies = needed().Add(f, "NodePolicies", p.NodePolicies).Add(f, field+".Policies", g.Policies)
		case !g.OwnRole && len(g.Policies) > 0:
			f.Add(field+".Policies", "needs a role that is made for this group; set OwnRole, which replaces a deployed group, or attach them to the group's output RoleName")
		}
		makesRole = makesRole || g.OwnRole || g.sharesRole() && p.NodeRoleARN == nil
	}
	if len(p.groups) > 0 && len(p.NodePolicies) > 0 && !makesRole {
		f.Add("NodePolicies", "is for the roles that the cluster makes, but every group has an existing one; attach the policies to those yourself")
	}
	if len(p.groups) > 0 && p.NodeRoleARN != nil && !slices.ContainsFunc(p.groups, nodeGroup.sharesRole) {
		f.Add("NodeRoleARN", "would serve no group, since each has Adopt, RoleARN or OwnRole; remove it")
	}
	for i, g := range p.groups {
		if g.sharesRole() && p.NodeRoleARN != nil {
			p.groups[i].RoleARN, p.groups[i].roleField = p.NodeRoleARN, "NodeRoleARN"
		}
	}
}

func (g nodeGroup) sharesRole() bool { return !g.Adopt && !g.OwnRole && g.RoleARN == nil }

func roleName(arn pulumi.StringOutput) pulumi.StringOutput {
	return arn.ApplyT(func(arn string) string { return arn[strings.LastIndex(arn, "/")+1:] }).(pulumi.StringOutput)
}

func existingRole(arn pulumi.StringInput) *role.Role {
	return &role.Role{ARN: arn.ToStringOutput(), Name: roleName(arn.ToStringOutput())}
}

// inAccount stops a resource whose given role is another account's, which cannot be passed to EKS.
func (b *builder) inAccount(field string, roleARN pulumi.StringInput) pulumi.ResourceOption {
	return b.faults.Within(field, roleARN, check.Place{Partition: b.info.Partition, Account: b.info.AccountID})
}

func (b *builder) controlPlaneRole(keyARN pulumi.StringInput) (*role.Role, error) {
	switch {
	case b.Adopt:
		// Another role would replace the cluster.
		return &role.Role{}, nil
	case b.ClusterRoleARN != nil:
		return existingRole(b.ClusterRoleARN), nil
	}
	spec := role.Spec{Trust: pulumi.String(policy.TrustService(eksService)), Managed: b.clusterPolicies, Inline: pulumi.StringMap{}}
	if b.auto != nil {
		b.grantAutoMode(&spec)
	}
	if !b.listsClusterPolicy("AmazonEKSVPCResourceController") {
		b.grantPodENI(&spec)
	}
	if keyARN != nil {
		spec.Inline["secrets-key"] = keyARN.ToStringOutput().ApplyT(func(arn string) string {
			return policy.Allow(policy.Statement{
				Action:   []string{"kms:Decrypt", "kms:DescribeKey", "kms:Encrypt", "kms:ListGrants"},
				Resource: []string{arn},
			})
		}).(pulumi.StringOutput)
	}
	return b.role("-cluster-role", spec)
}

// listsClusterPolicy reports whether ClusterPolicies has one of AWS's policies, by its name or its ARN.
func (p *plan) listsClusterPolicy(name string) bool {
	for _, given := range p.ClusterPolicies {
		if text, _ := output.Literal(given); text == name || strings.HasSuffix(text, ":aws:policy/"+name) {
			return true
		}
	}
	return false
}

func (b *builder) nodeRole(suffix string, policies role.Managed) (*role.Role, error) {
	return b.role(suffix, role.Spec{Trust: b.info.Partition.ApplyT(policy.TrustEC2).(pulumi.StringOutput), Managed: policies})
}

// sharedNodeRole is nil if no group has it.
func (b *builder) sharedNodeRole() (shared *role.Role, err error) {
	if b.NodeRoleARN != nil {
		shared = existingRole(b.NodeRoleARN)
	} else if slices.ContainsFunc(b.groups, nodeGroup.sharesRole) {
		shared, err = b.nodeRole("-node-role", b.nodePolicies)
	}
	if shared != nil {
		b.component.NodeRoleARN, b.component.NodeRoleName = shared.ARN, shared.Name
	}
	return shared, err
}

func (b *builder) groupRole(g nodeGroup, shared *role.Role) (*role.Role, error) {
	switch {
	case g.RoleARN != nil:
		return existingRole(g.RoleARN), nil
	case g.Adopt:
		return existingRole(b.adoptedRole(g)), nil
	case g.OwnRole:
		return b.nodeRole("-nodes-"+g.key+"-role", g.policies)
	}
	return shared, nil
}

func (b *builder) refuseAsPrincipal(nodeRoleARN string) (string, error) {
	for _, p := range b.principals {
		if arn, ok := output.Literal(p.arn); ok && cluster.IdentityOf(arn) == cluster.IdentityOf(nodeRoleARN) {
			return "", b.faults.Errorf("Admins or Access", "lists %s, the nodes' role, whose access entry EKS makes itself; remove it", arn)
		}
	}
	return nodeRoleARN, nil
}
