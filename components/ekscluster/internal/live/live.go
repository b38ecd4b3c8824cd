// Package live compares what a program wants of a cluster with the one that runs. A [Reader] makes the look-ups,
// and [Refusals] decides from plain values.
package live

// The tags by which a cluster tells what the provider's look-ups do not.
const (
	// OwnerTag lets a stack find its cluster after Name has changed. Its value is the ID of the stack's record.
	OwnerTag     = "ekskit:owner"
	EncryptedTag = "ekskit:encrypted"
	FargateTag   = "ekskit:fargate"
	// AdoptedTag marks a cluster whose role and create-only settings are not the library's. On a node group
	// it has the owner's ID, a space and the group's key.
	AdoptedTag = "ekskit:adopted"
	// GivenRoleTag marks a cluster or a node group that was created with a role of the user's.
	GivenRoleTag = "ekskit:given-role"
	// OwnKeyTag marks a cluster whose key the library made.
	OwnKeyTag = "ekskit:own-key"
	// LastingTag has the stack's ID, a space and the component's name, unless the cluster is disposable.
	LastingTag = "ekskit:lasting"
)

// Unknown stands for an ID that a preview does not know. Its resource is yet to be created, so it is none in use.
const Unknown = "(unknown)"

// Settings are what both a program and a running cluster have.
type Settings struct {
	Name, Owner, Version, VpcID, IPFamily, ServiceCIDR, Endpoint, Support, RolePath string
	Adopted, Encrypted, OwnKey, Fargate, AutoMode                                   bool
	// NodeRoleARN is Auto Mode's. A program's is empty until the cluster's own role has been registered.
	NodeRoleARN string
	// SubnetIDs are the control plane's. A program's are nil if it leaves them to the network.
	SubnetIDs, PublicCIDRs, SecurityGroupIDs, LogTypes, NodePools []string
	// RetentionDays is nil without a log group to manage, and 0 for logs that never expire.
	RetentionDays *int
	Addons        []Addon
}

// Addon is a managed add-on. Field is the argument that tunes it, and Required is false if it is not to be installed.
type Addon struct {
	Name, Field, Version, Configuration string
	Required, TakeOver                  bool
}

// Wanted is what the program says. Region is empty, and the network's lists are nil, if a preview does not know them.
type Wanted struct {
	Settings
	Region, KeyARN string
	// RoleARN is empty unless the program gives the control plane's role.
	RoleARN string
	Groups  []WantedGroup
	// Components are the component's name and its first one, with which the names of its templates start.
	Components                   []string
	AllowReplacement, NodeGroups bool
	PrivateSubnetIDs, Zones      []string
	// Logs is nil without a log group to manage.
	Logs *WantedLogs
	// OpenByOmission says that the public endpoint would admit everyone, although the program does not say so.
	OpenByOmission bool
	// PolicyByDefault says that NetworkPolicies would be enforced without the program having said so.
	PolicyByDefault bool
}

// State is what is deployed.
type State struct {
	// Region, RolePath and KeyARN are the arguments as the stack has recorded them.
	Region, RolePath, KeyARN string
	// Cluster is nil if there is none. Others then names the region's clusters, for an adoption.
	Cluster *Cluster
	Others  []string
	// LogGroup is the one that the wanted cluster would write to, if that exists.
	LogGroup *LogGroup
}

// Cluster is a running cluster. Its retention, add-ons, groups and subnets are read only if a rule needs them.
type Cluster struct {
	Settings
	ARN, Status, RoleARN, AuthenticationMode string
	// LastsIn and Component are the two parts of LastingTag.
	LastsIn, Component      string
	Groups                  []Group
	Subnets                 map[string]Subnet
	PolicyChosen, GivenRole bool
}

// Subnet is where a subnet of the control plane lies.
type Subnet struct{ VpcID, Zone string }

// Group is a managed node group.
type Group struct {
	// A program's Name, unless it is Adopted, and its TemplateName are only prefixes.
	Name, Status, Version, ReleaseVersion, AMIType, CapacityType, RoleARN string
	TemplateID, TemplateName, TemplateVersion                             string
	// Owner is set on a group that was made with a template of the user's.
	Owner                    string
	Adopted                  bool
	InstanceTypes, SubnetIDs []string
	MinSize, Size, MaxSize   int
	Labels, Tags             map[string]string
	// Taints are written key=value:EFFECT.
	Taints []string
}

// WantedGroup is an entry of NodeGroups. Its RoleARN and SubnetIDs are empty unless the program gives them.
type WantedGroup struct {
	Group
	// Key is as a tag can hold it, and RoleField is the argument that gave RoleARN.
	Field, Key, RoleField        string
	Pinned, Parked, Bottlerocket bool
}
