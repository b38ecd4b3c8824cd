package live

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Refusal is a reason not to go ahead. Problem continues the field's name, and ends with the remedy.
type Refusal struct {
	Field, Problem string
	// Warning lets the update go ahead all the same.
	Warning bool
}

// decision gathers the refusals of one update.
type decision struct {
	adopted  bool
	refusals []Refusal
}

// rules judge an update that keeps a running cluster. A new refusal is one more of these.
var rules = []func(*decision, Wanted, *Cluster){oneMinorUp, nodesAreLevel, autoModeStays, groupsStay, keyStays, rolesStay, sameSubnets, sameNodeRole, endpointStaysClosed}

// Refusals lists all that speaks against an update.
func Refusals(w Wanted, s State) []Refusal {
	if Replaces(w, s) {
		return logsStay(w, s.LogGroup)
	}
	d := replacementCauses(w, s)
	if s.KeyARN != "" && s.KeyARN != w.KeyARN {
		d.refuse("Encryption", "names another key than %s, but EKS cannot change a cluster's key; undo the change, or make a new cluster", s.KeyARN)
	}
	if s.Cluster != nil {
		policyIsChosen(d, w, s.Cluster)
	}
	// The remedies of a refused adoption come first, and the rules would only repeat or contradict them.
	adoption := adoptionRefusals(w, s)
	if s.Cluster != nil && !slices.ContainsFunc(adoption, func(r Refusal) bool { return !r.Warning }) {
		for _, rule := range rules {
			rule(d, w, s.Cluster)
		}
	}
	return slices.Concat(d.refusals, adoption, groupAdoptions(w, s.Cluster), logsStay(w, s.LogGroup))
}

// Replaces reports whether the update needs a new cluster, and may make one.
func Replaces(w Wanted, s State) bool {
	return w.AllowReplacement && len(replacementCauses(w, s).refusals) > 0
}

func (d *decision) refuse(field, format string, args ...any) {
	d.refusals = append(d.refusals, Refusal{Field: field, Problem: fmt.Sprintf(format, args...)})
}

func (d *decision) replacement(field, format string, args ...any) {
	if d.adopted {
		d.refuse(field, format+", and an adopted cluster is never replaced; state what it has", args...)
		return
	}
	d.refuse(field, format+", so the cluster would be replaced and everything in it lost; "+
		"under the same name the old cluster goes first. Undo the change, or set AllowReplacement for one update", args...)
}

// replacementCauses has a refusal for each argument that only a new cluster can satisfy.
func replacementCauses(w Wanted, s State) *decision {
	d, c := &decision{adopted: w.Adopted}, s.Cluster
	if s.Region != "" && w.Region != "" && s.Region != w.Region {
		d.replacement("the AWS provider", "is for the region %s but the stack was deployed in %s", w.Region, s.Region)
	}
	if c == nil {
		return d
	}
	if c.Name != w.Name {
		d.replacement("Name", "would be %q but the cluster is called %q", w.Name, c.Name)
	}
	if c.IPFamily != "" && c.IPFamily != w.IPFamily {
		d.replacement("IPFamily", "is %s but the cluster has %s", w.IPFamily, c.IPFamily)
	} else if c.ServiceCIDR != "" && w.ServiceCIDR != "" && c.ServiceCIDR != w.ServiceCIDR {
		d.replacement("ServiceCIDR", "is %s but the cluster has %s", w.ServiceCIDR, c.ServiceCIDR)
	}
	given := w.RoleARN != "" || c.GivenRole && !w.Adopted
	if given && w.RoleARN != c.RoleARN {
		d.replacement("ClusterRoleARN", "would not be %s, which the cluster has", c.RoleARN)
	}
	// A transform may have given the role its path, so the argument must have changed too.
	if !w.Adopted && !given && c.RolePath != w.RolePath && (w.AllowReplacement || s.RolePath != w.RolePath) {
		d.replacement("Roles.Path", "is %q but the cluster's role has the path %q", w.RolePath, c.RolePath)
	}
	if c.Adopted && !w.Adopted {
		d.replacement("Adopt", "is missing but the cluster was adopted, and would get another role")
	}
	if c.Encrypted && !w.Encrypted {
		d.replacement("Encryption", "is missing but the cluster has a key")
	}
	return d
}

// keyStays holds on a disposable cluster too: one whose key has been deleted never recovers.
func keyStays(d *decision, w Wanted, c *Cluster) {
	if c.OwnKey && w.Encrypted && !w.OwnKey {
		d.refuse("Encryption.KeyARN", "is set, so the key that was made for the cluster would be deleted, even if it is that one; remove KeyARN. "+
			"To manage the key yourself, take it out of the state with `pulumi state delete`, and remove the cluster's tag %s", OwnKeyTag)
	}
}

// rolesStay refuses a role's own ARN as an existing one, which would take it out of the program while it is in use.
func rolesStay(d *decision, w Wanted, c *Cluster) {
	const deleted = "is %s, which was made for the cluster and would be deleted; remove it. If the stack's state has no such role, " +
		"or no longer after `pulumi state delete`, give %s the tag %s=true"
	if w.owns(c) && !w.Adopted && !c.GivenRole && w.RoleARN != "" && w.RoleARN == c.RoleARN {
		d.refuse("ClusterRoleARN", deleted, c.RoleARN, "the cluster", GivenRoleTag)
	}
	for _, wanted := range w.Groups {
		i := slices.IndexFunc(c.Groups, func(g Group) bool { return g.RoleARN == wanted.RoleARN && g.Tags[GivenRoleTag] == "" && w.made(c, g) })
		if i >= 0 && wanted.RoleARN != "" && !wanted.Adopted {
			d.refuse(wanted.RoleField, deleted, wanted.RoleARN, "the node group "+c.Groups[i].Name, GivenRoleTag)
		}
	}
}

func sameNodeRole(d *decision, w Wanted, c *Cluster) {
	if c.NodeRoleARN != "" && w.NodeRoleARN != "" && c.NodeRoleARN != w.NodeRoleARN && !w.AllowReplacement {
		d.replacement("AutoMode.NodeRoleARN", "would not be %s, which the cluster's nodes use", c.NodeRoleARN)
	}
}

// endpointStaysClosed does not quote the ranges, which may have been secret.
func endpointStaysClosed(d *decision, w Wanted, c *Cluster) {
	if w.OpenByOmission && w.owns(c) && (c.Endpoint == privateOnly || len(c.PublicCIDRs) > 0 && !slices.Contains(c.PublicCIDRs, "0.0.0.0/0")) {
		d.refuse("PublicAccessCIDRs", "is omitted, which would open the cluster's restricted endpoint to everyone; "+
			`put back its ranges or its Endpoint, or give "0.0.0.0/0" if that is meant`)
	}
}

// minorOf returns 35 for "1.35", and 0 for anything that is not a version.
func minorOf(version string) int {
	minor, _ := strconv.Atoi(strings.TrimPrefix(version, "1."))
	return minor
}

// Behind reports whether a version is known to be older than another.
func Behind(version, other string) bool {
	return minorOf(version) != 0 && minorOf(version) < minorOf(other)
}

func (w Wanted) owns(c *Cluster) bool { return c.Owner != "" && c.Owner == w.Owner }

func (w Wanted) upgrades(c *Cluster) bool { return Behind(c.Version, w.Version) }

// oneMinorUp refuses the versions that EKS would refuse once `up` is under way.
func oneMinorUp(d *decision, w Wanted, c *Cluster) {
	if Behind(w.Version, c.Version) {
		d.refuse("Version", "is %q but the cluster runs %s, and an update cannot downgrade it; set Version to %[2]q. "+
			"If the cluster was upgraded outside this stack, then run `pulumi up --refresh`. EKS itself can roll back one minor version within 7 days of an upgrade: "+
			"take the node groups back first, run `aws eks update-cluster-version --name %[3]s --kubernetes-version 1.%[4]d`, and then `pulumi up --refresh` with that Version",
			w.Version, c.Version, c.Name, minorOf(c.Version)-1)
	}
	var steps []string
	for minor := minorOf(c.Version) + 1; w.upgrades(c) && minor <= minorOf(w.Version); minor++ {
		steps = append(steps, fmt.Sprintf(`"1.%d"`, minor))
	}
	if len(steps) > 1 {
		d.refuse("Version", "is %q but the cluster runs %s, and EKS upgrades one minor version at a time; run `pulumi up` with %s",
			w.Version, c.Version, strings.Join(steps, ", then with "))
	}
}

// nodesAreLevel counts every managed group, whoever made it, as EKS does.
func nodesAreLevel(d *decision, w Wanted, c *Cluster) {
	var behind []string
	for _, pinned := range w.Groups {
		if w.upgrades(c) && pinned.Pinned && Behind(pinned.Version, c.Version) {
			d.refuse("Version", "is %q, but %s.Version keeps that group on %s, and EKS upgrades a cluster only when its groups have its version; "+
				"first run `pulumi up` with both at %q", w.Version, pinned.Field, pinned.Version, c.Version)
			return
		}
	}
	for _, group := range c.Groups {
		if w.upgrades(c) && Behind(group.Version, c.Version) {
			behind = append(behind, group.Name+" on "+group.Version)
		}
	}
	if len(behind) > 0 {
		d.refuse("Version", "is %q, which would leave nodes too far behind: the cluster runs %s and has the node group %s. "+
			"First run `pulumi up --refresh` with %[2]q, and for a group that is not in NodeGroups "+
			"`aws eks update-nodegroup-version --cluster-name %[4]s --nodegroup-name NAME`", w.Version, c.Version, strings.Join(behind, " and "), c.Name)
	}
}

func autoModeStays(d *decision, w Wanted, c *Cluster) {
	if c.AutoMode && !w.AutoMode {
		d.refuse("AutoMode", "is missing but the cluster has it, and the AWS provider cannot turn it off; put it back, or first turn it off with "+
			"`aws eks update-cluster-config`. If it was turned on outside this stack, set AutoMode with the NodeRoleARN %q", c.NodeRoleARN)
	}
}

func (w Wanted) firstAutoMode(c *Cluster) bool { return !w.NodeGroups && w.AutoMode && !c.AutoMode }

// firstProfile spares a cluster without an owner, which has no groups of this stack's.
func (w Wanted) firstProfile(c *Cluster) bool {
	return !w.NodeGroups && !w.AutoMode && w.Fargate && !c.Fargate && c.Owner != ""
}

// groupsStay keeps another kind of compute from deleting the group that an omitted NodeGroups gave.
func groupsStay(d *decision, w Wanted, c *Cluster) {
	const remedy = `; keep them for this update (the one that an empty NodeGroups gave is {"default": {}}), and remove them in a later one`
	var names []string
	for _, group := range c.Groups {
		names = append(names, group.Name)
	}
	if names != nil && w.firstAutoMode(c) {
		d.refuse("AutoMode", "is new and NodeGroups is empty, so the node groups %q would lose DNS and networking before their pods have moved"+remedy, names)
	} else if names != nil && w.firstProfile(c) {
		d.refuse("FargateProfiles", "is new and NodeGroups is empty, which now means no nodes, so pods in the node groups %q would stop unless a profile selects them"+remedy, names)
	}
}

// lacks lists the subnets that the stack's control plane took from the network, and that the network may no longer have.
func (w Wanted) lacks(c *Cluster) []string {
	if w.SubnetIDs != nil || w.Adopted || !w.owns(c) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.SubnetIDs), func(id string) bool { return slices.Contains(w.PrivateSubnetIDs, id) })
}

// sameSubnets refuses an edit that the provider previews well, and by which `up` would delete a subnet in use.
// A new subnet makes all the IDs unknown at preview, but not the zones, nor a VPC that stays.
func sameSubnets(d *decision, w Wanted, c *Cluster) {
	const lost = "no longer has %s, where the control plane was created, and EKS cannot move it to other zones; " +
		"put that back (zones can be added), or name subnets in the same zones with ControlPlaneSubnetIDs"
	for _, id := range w.lacks(c) {
		switch subnet, found := c.Subnets[id]; {
		case found && subnet.VpcID != w.VpcID:
			d.refuse("Network", "would be another VPC than %s, which the cluster cannot leave; undo the change, or make a new cluster in a new network", subnet.VpcID)
		case found && len(w.Zones) > 0 && !slices.Contains(w.Zones, subnet.Zone):
			d.refuse("Network", lost, "the zone "+subnet.Zone)
		case w.PrivateSubnetIDs != nil:
			d.refuse("Network", lost, id)
		default:
			continue
		}
		return
	}
}
