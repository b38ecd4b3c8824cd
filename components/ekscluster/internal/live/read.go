package live

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/vpc"
)

// Reader asks AWS through the provider that Option chooses.
type Reader struct {
	*check.Faults
	Option pulumi.InvokeOption
}

// Find returns the cluster that the owner made, whatever its name, or else the one of that name, or nil.
func (r Reader) Find(name, owner string) (*Cluster, error) {
	found, err := r.describe(name)
	if err != nil && !isAbsent(err) {
		return nil, r.unreadable(err)
	}
	if owner == "" || found != nil && found.Owner == owner {
		return found, nil
	}
	all, err := eks.GetClusters(r.Context(), r.Option)
	if err != nil {
		return nil, r.unreadable(err)
	}
	// Other people's clusters may be closed to the caller, so failures mean nothing here.
	clusters, _ := describeAll(all.Names, r.describe)
	if i := slices.IndexFunc(clusters, func(c Cluster) bool { return c.Owner == owner }); i >= 0 {
		return &clusters[i], nil
	}
	return found, nil
}

// Lasting lists a stack's lasting clusters, as far as they can be read. The engine protects the others.
func (r Reader) Lasting(stack string) []Cluster {
	all, err := eks.GetClusters(r.Context(), r.Option)
	if err != nil {
		return nil
	}
	clusters, _ := describeAll(all.Names, r.describe)
	return slices.DeleteFunc(clusters, func(c Cluster) bool { return c.LastsIn != stack || c.Status == "DELETING" })
}

// Read adds to the state what [Refusals] needs to know for this change, and asks for nothing else.
func (r Reader) Read(w Wanted, s *State) (err error) {
	c := s.Cluster
	switch {
	case c == nil && w.Adopted:
		if all, err := eks.GetClusters(r.Context(), r.Option); err == nil {
			s.Others = all.Names
		}
		return nil
	case c == nil || Replaces(w, *s):
		return nil
	case w.Adopted && c.Owner == "":
		return errors.Join(r.readRetention(w, c), r.readAddons(w, c), r.readGroups(w, c))
	}
	c.Subnets = map[string]Subnet{}
	for _, id := range w.lacks(c) {
		subnet, err := output.LookUp[vpc.Subnet](r.Context(), "aws:ec2/getSubnet:getSubnet", map[string]any{"id": id}, r.Option)
		if err == nil && subnet.VpcID != "" {
			c.Subnets[id] = Subnet{subnet.VpcID, subnet.Zone}
		}
	}
	return r.readGroups(w, c)
}

func (r Reader) readGroups(w Wanted, c *Cluster) (err error) {
	takesOver := slices.ContainsFunc(w.Groups, func(g WantedGroup) bool { return g.Adopted || g.RoleARN != "" })
	if takesOver || w.upgrades(c) || w.firstAutoMode(c) || w.firstProfile(c) {
		c.Groups, err = r.Groups(c.Name, "")
	}
	return err
}

func (r Reader) describe(name string) (*Cluster, error) {
	found, err := eks.LookupCluster(r.Context(), &eks.LookupClusterArgs{Name: name}, r.Option)
	// While the provider's configuration is unknown, look-ups return empty values.
	if err != nil || found.Arn == "" {
		return nil, err
	}
	vpc, network, auto := found.VpcConfig, first(found.KubernetesNetworkConfigs), first(found.ComputeConfigs)
	role, _ := check.ParseARN(found.RoleArn)
	stack, component, _ := strings.Cut(found.Tags[LastingTag], " ")
	endpoint := "public-and-private"
	if !vpc.EndpointPublicAccess {
		endpoint = privateOnly
	} else if !vpc.EndpointPrivateAccess && slices.Contains(vpc.PublicAccessCidrs, "0.0.0.0/0") {
		// Only an open one: EksCluster refuses a restricted endpoint that is also the nodes' only one.
		endpoint = "public"
	}
	return &Cluster{
		ARN: found.Arn, Status: found.Status, RoleARN: found.RoleArn, AuthenticationMode: first(found.AccessConfigs).AuthenticationMode,
		LastsIn: stack, Component: component,
		PolicyChosen: found.Tags[NetworkPolicyTag] != "", GivenRole: found.Tags[GivenRoleTag] != "",
		Settings: Settings{
			Name: found.Name, Version: found.Version, Support: first(found.UpgradePolicies).SupportType, LogTypes: found.EnabledClusterLogTypes,
			Owner: found.Tags[OwnerTag], Adopted: found.Tags[AdoptedTag] != "", Fargate: found.Tags[FargateTag] != "",
			Encrypted: found.Tags[EncryptedTag] != "", OwnKey: found.Tags[OwnKeyTag] != "",
			VpcID: vpc.VpcId, SubnetIDs: vpc.SubnetIds, SecurityGroupIDs: vpc.SecurityGroupIds, Endpoint: endpoint, PublicCIDRs: vpc.PublicAccessCidrs,
			IPFamily: network.IpFamily, ServiceCIDR: network.ServiceIpv4Cidr, AutoMode: auto.Enabled, NodePools: auto.NodePools, NodeRoleARN: auto.NodeRoleArn,
			RolePath: strings.TrimPrefix(role.Resource[:strings.LastIndex(role.Resource, "/")+1], "role"),
		},
	}, nil
}

// Groups describes those of a cluster's managed node groups whose names start with prefix.
func (r Reader) Groups(cluster, prefix string) ([]Group, error) {
	all, err := eks.GetNodeGroups(r.Context(), &eks.GetNodeGroupsArgs{ClusterName: cluster}, r.Option)
	if err != nil {
		return nil, r.unreadable(err)
	}
	names := slices.DeleteFunc(slices.Sorted(slices.Values(all.Names)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	groups, err := describeAll(names, func(name string) (*Group, error) { return r.Group(cluster, name) })
	return groups, r.unreadable(err)
}

// Group describes one managed node group. Its error is the provider's.
func (r Reader) Group(cluster, name string) (*Group, error) {
	g, err := eks.LookupNodeGroup(r.Context(), &eks.LookupNodeGroupArgs{ClusterName: cluster, NodeGroupName: name}, r.Option)
	if err != nil {
		return nil, err
	}
	scaling, template := first(g.ScalingConfigs), first(g.LaunchTemplates)
	var taints []string
	for _, t := range g.Taints {
		taints = append(taints, t.Key+"="+t.Value+":"+t.Effect)
	}
	return &Group{
		RoleARN: g.NodeRoleArn, Owner: g.Tags[OwnerTag], Adopted: g.Tags[AdoptedTag] != "", Labels: g.Labels, Tags: g.Tags, Taints: taints,
		Name: name, Status: g.Status, Version: g.Version, ReleaseVersion: g.ReleaseVersion, AMIType: g.AmiType, CapacityType: g.CapacityType,
		TemplateID: template.Id, TemplateName: template.Name, TemplateVersion: template.Version,
		InstanceTypes: g.InstanceTypes, SubnetIDs: g.SubnetIds, MinSize: scaling.MinSize, Size: scaling.DesiredSize, MaxSize: scaling.MaxSize,
	}, nil
}

func (r Reader) readRetention(w Wanted, c *Cluster) error {
	if w.RetentionDays == nil {
		return nil
	}
	group, err := LookUpLogGroup(r.Context(), LogGroupName(c.Name), r.Option)
	if err == nil {
		c.RetentionDays = &group.RetentionInDays
	}
	return r.UnlessAbsent("a log group", err)
}

func (r Reader) readAddons(w Wanted, c *Cluster) (faults error) {
	for _, addon := range w.Addons {
		found, err := eks.LookupAddon(r.Context(), &eks.LookupAddonArgs{ClusterName: c.Name, AddonName: addon.Name}, r.Option)
		if err == nil {
			c.Addons = append(c.Addons, Addon{Name: addon.Name, Version: found.AddonVersion, Configuration: found.ConfigurationValues})
		}
		faults = errors.Join(faults, r.UnlessAbsent("the add-on "+addon.Name, err))
	}
	return faults
}

// UnlessAbsent words the failure of a look-up for an adoption, unless it says that there is no such thing.
func (r Reader) UnlessAbsent(what string, err error) error {
	if err == nil || isAbsent(err) || mentions(err, "not found", "no matching", "empty result") {
		return nil
	}
	return r.Errorf("Adopt", "needs to know whether the cluster has %s, which could not be read; try again, or allow the caller to read it: %w", what, err)
}

func (r Reader) unreadable(err error) error {
	if err == nil {
		return nil
	}
	return r.Errorf("the running cluster", "could not be read, so the change cannot be checked; try again, or allow the caller "+
		"eks:DescribeCluster, eks:ListClusters, eks:DescribeNodegroup and eks:ListNodegroups: %w", err)
}

// isAbsent goes by the provider's wording, since an error reaches the program as text.
func isAbsent(err error) bool {
	return err != nil && mentions(err, "couldn't find resource", "resourcenotfoundexception")
}

func mentions(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(err.Error()), phrase) })
}

// describeAll looks names up side by side, and leaves out those that have gone since they were listed.
func describeAll[T any](names []string, describe func(string) (*T, error)) (described []T, err error) {
	const atOnce = 8
	found, errs, running := make([]*T, len(names)), make([]error, len(names)), make(chan struct{}, atOnce)
	var all sync.WaitGroup
	for i, name := range names {
		running <- struct{}{}
		all.Go(func() {
			found[i], errs[i] = describe(name)
			<-running
		})
	}
	all.Wait()
	for _, one := range found {
		if one != nil {
			described = append(described, *one)
		}
	}
	return described, errors.Join(slices.DeleteFunc(errs, isAbsent)...)
}

// first is the only entry of a list by which the provider gives an optional block.
func first[T any](blocks []T) (block T) {
	if len(blocks) > 0 {
		block = blocks[0]
	}
	return block
}
