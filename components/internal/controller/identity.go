package controller

import (
	"cmp"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
)

const (
	// accountSuffix keeps the role's account apart from the one that the chart makes without a role.
	// Under one name, Pulumi and Helm would both own it during the `up` that adds the role.
	accountSuffix = "-aws"
	// podIdentitySuffix gives each mechanism a service account of its own. EKS prefers an association
	// to the IRSA annotation, and Pulumi deletes it only at the end of the update. Under one name, pods that are restarted
	// on the way back to IRSA would be wired to an association that is about to go.
	podIdentitySuffix = "-pod-identity"
)

// HasRole reports whether the pods get a role.
func (s *Spec) HasRole() bool {
	return s.own != nil || s.given != nil
}

// roleArguments lists those of the arguments that are set and describe a role of the controller's own.
func (a Args) roleArguments() (fields []string) {
	for field, set := range map[string]bool{
		"Policies": len(a.Policies) > 0, "ManagedPolicies": len(a.ManagedPolicies) > 0, "InlinePolicies": len(a.InlinePolicies) > 0,
		"Identity": a.Identity != nil, "Mechanism": a.Mechanism != "", "ServiceAccount": a.ServiceAccount != "",
		"Role": a.Role.PermissionsBoundary != nil || a.Role.Path != "" || a.Role.MaxSessionDuration != 0, "Tags": len(a.Tags) > 0,
	} {
		if set {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

func (s *Spec) resolveIdentity(args Args) {
	f, field := s.faults, "Identity"
	hasRights := args.Identity != nil || len(args.Policies)+len(args.ManagedPolicies)+len(args.InlinePolicies) > 0
	if s.NoRole != "" && (!hasRights || s.Wiring == Wiring{}) {
		for _, field := range args.roleArguments() {
			f.Add(field, "is set, but the chart gets no role; %s, or remove %s", s.NoRole, field)
		}
		return
	}
	s.Mechanism, s.Tags = check.Value(f, "Mechanism", args.Mechanism, check.Mechanism), f.Tags("Tags", args.Tags)
	if args.Identity == nil {
		field = "the service account"
		s.resolveOwnRole(field)
	} else {
		s.resolveGiven(args)
	}
	s.reserveWiring()
	if s.own == nil && (s.given == nil || s.given.OwnsServiceAccount) {
		return
	}
	if owner, taken := ledger.Of(f, s.Info).Claim(ledger.ServiceAccount{Namespace: s.Namespace, Name: s.ServiceAccount}); taken {
		f.Add(field, "is %s/%s, which %q already creates; pass its creator as Identity, or use another namespace or account", s.Namespace, s.ServiceAccount, owner)
	}
}

func (s *Spec) resolveOwnRole(field string) {
	f := s.faults
	if s.ServiceAccount != "" {
		s.ServiceAccount = check.Value(f, "ServiceAccount", s.ServiceAccount, check.ObjectName)
	} else if s.ServiceAccount = cmp.Or(s.DefaultAccount, s.Release.Name+accountSuffix); s.Mechanism == components.PodIdentity {
		s.ServiceAccount += podIdentitySuffix
	}
	cluster.CheckCredentials(f, "Mechanism", s.Info, s.Mechanism, s.Namespace, s.PodLabels)
	cluster.CheckAssociation(f, field, s.Info, s.Mechanism, ledger.ServiceAccount{Namespace: s.Namespace, Name: s.ServiceAccount})
	spec := role.Resolve(f, s.Info, role.Rights{Policies: s.Policies, ManagedPolicies: s.ManagedPolicies, InlinePolicies: s.InlinePolicies, AWSManaged: s.AWSManaged})
	spec.Options, spec.Tags = role.CheckOptions(f, "Role", s.Role, s.Info.Roles), s.Tags
	s.own = &role.AccountPlan{Mechanism: s.Mechanism, Role: spec, Accounts: []role.Account{{Cluster: s.Info, Namespace: s.Namespace, Name: s.ServiceAccount}}}
}

func (s *Spec) resolveGiven(args Args) {
	f := s.faults
	if args.Namespace != "" {
		f.Add("Namespace", "is %q, but Identity already decides the namespace; remove Namespace", args.Namespace)
	}
	for _, field := range args.roleArguments() {
		switch {
		case field == "ServiceAccount":
			f.Add(field, "is %q, but Identity already decides the account; remove ServiceAccount", args.ServiceAccount)
		case field == "Role":
			f.Add(field, "is set, but Identity brings its own role; set it there")
		case field != "Identity" && field != "Mechanism" && (field != "Tags" || !s.TagsGoElsewhere):
			f.Add(field, "go on the role, but Identity brings its own; set them there")
		}
	}
	const what = "the result of irsarole.New or podidentity.New, or omit it"
	if !f.Present("Identity", args.Identity, what) {
		return
	}
	given := args.Identity.IdentityInfo()
	if check.IsNil(given.Cluster) || check.IsUnset(given.RoleARN) || check.IsUnset(given.RoleName) || given.Namespace == "" || given.ServiceAccount == "" {
		f.Add("Identity", "lacks its cluster, role or service account; pass %s", what)
		return
	}
	f.Usable("Identity", given, what)
	if s.Info.Provider != nil && !cluster.Same(s.Info, given.Cluster.ClusterInfo()) {
		f.Add("Identity", "belongs to another cluster than Cluster; make it with the same Cluster value")
	}
	if policy.HasWildcard(given.Namespace + given.ServiceAccount) {
		f.Add("Identity", "is %s/%s, a pattern; a controller runs as one account, so name it exactly", given.Namespace, given.ServiceAccount)
	}
	theirs := cmp.Or(given.Mechanism, components.IRSA)
	if _, err := check.Mechanism(args.Mechanism); err == nil && args.Mechanism != "" && s.Mechanism != theirs {
		f.Add("Mechanism", "is %q, but Identity uses %s; remove Mechanism", args.Mechanism, theirs)
	}
	s.given, s.Namespace, s.ServiceAccount, s.Mechanism = &given, given.Namespace, given.ServiceAccount, theirs
	// Its constructor has checked the rest, but did not know the pods' labels.
	if theirs == components.PodIdentity && cluster.OnFargate(s.Info, s.Namespace, s.PodLabels) {
		cluster.CheckCredentials(f, "Identity", s.Info, theirs, s.Namespace, s.PodLabels)
	}
}

// createIdentity registers the role unless one is given, and puts the policy on it.
func (s *Spec) createIdentity() (identity components.IdentityInfo, accountParent pulumi.ComponentResource, err error) {
	ctx, name, accountParent := s.faults.Context(), s.faults.Name(), s.component
	switch {
	case s.given != nil:
		identity = *s.given
	case s.own != nil:
		// Others trust the role by its ARN, so it must outlast a change of mechanism.
		former := role.PodIdentityToken
		if s.Mechanism == components.PodIdentity {
			former = role.IRSAToken
		}
		accountParent = &struct{ pulumi.ResourceState }{}
		bound, err := s.own.Create(s.faults, accountParent, pulumi.Parent(s.component), pulumi.Aliases([]pulumi.Alias{{Type: pulumi.String(former)}}))
		if identity = bound.Identity; err != nil {
			return identity, nil, err
		}
	default:
		none := pulumi.String("").ToStringOutput()
		return components.IdentityInfo{RoleARN: none, RoleName: none}, nil, nil
	}
	identity.Ready = slices.Clone(identity.Ready)
	if s.Policy != nil {
		// Controllers can share a role, so the policy's name holds the controller's.
		inline, err := role.PutInline(ctx, name+"-policy", s.Info, identity.RoleName, cmp.Or(s.PolicyName, s.Release.Name)+"-"+naming.Label(name, 63), s.Policy, s.component)
		if identity.Ready = append(identity.Ready, inline); err != nil {
			return identity, nil, err
		}
	}
	return identity, accountParent, nil
}

// createAccount registers the service account, unless the identity has it. With RolesOnly the chart makes it.
func (s *Spec) createAccount(identity components.IdentityInfo, parent pulumi.Resource, namespace []pulumi.Resource) ([]pulumi.Resource, error) {
	if !s.HasRole() || identity.OwnsServiceAccount || s.RolesOnly {
		return nil, nil
	}
	register := kube.ServiceAccount
	if s.Adopt {
		register = sharedAccount
	}
	account, err := register(s.faults.Context(), s.faults.Name()+"-account", s.Namespace, s.ServiceAccount, role.Annotations(s.Mechanism, identity.RoleARN),
		pulumi.Parent(parent), s.reserved, s.onceCompared(), cluster.Options(s.Info, slices.Concat(identity.Ready, namespace)))
	return []pulumi.Resource{account}, err
}
