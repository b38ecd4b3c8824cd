package filesystem

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/storage"
)

// Args describes a file system. Cluster and Zones are required.
type Args struct {
	// Cluster has the pods that mount it. Required.
	Cluster components.Cluster
	// Zones each get a mount target. They must be those of the subnets, so pass the network's list. Required.
	Zones []string
	// SubnetIDs hold the mount targets: each is made in the first subnet of its zone, and stays there. Omitted, they are
	// the cluster's private subnets.
	SubnetIDs pulumi.StringArrayInput
	// ClientSecurityGroups may mount all of it, as clients outside the cluster do, or Fargate pods with groups of their own.
	// Other pods mount through their node, whatever their group. Keep the keys stable. Omitted, only the nodes' group may.
	ClientSecurityGroups map[string]pulumi.StringInput
	// AllowPlaintext admits clients without TLS, such as Kubernetes's own nfs volumes. Omitted, they are denied; the driver uses TLS.
	AllowPlaintext bool

	// KMSKey is the ARN of the key that encrypts it, and cannot change. Omitted, it is AWS's key for EFS.
	KMSKey pulumi.StringInput
	// NoBackups turns AWS Backup's daily backups off. Omitted, they are on.
	NoBackups bool
	// Disposable lets the file system be deleted or replaced, with every file. To remove it, deploy this first.
	// Omitted, Pulumi refuses, unless the cluster is disposable.
	Disposable bool

	// Throughput is how its speed is set and billed. Omitted, it is Elastic.
	Throughput Throughput
	// ProvisionedMiBps is the speed under [Provisioned], which requires it. Omit it otherwise.
	ProvisionedMiBps int
	// InfrequentAccessDays moves a file to cheaper, slower storage once it has gone unread for 1, 7, 14, 30, 60, 90, 180, 270
	// or 365 days. Omitted, no file moves.
	InfrequentAccessDays int `ekskit:"zero"`

	// StorageClass names the class. Omitted, it is "efs".
	StorageClass string
	// Owner is whom all access to the class's new volumes counts as. Omitted, the driver gives each volume IDs of its own.
	Owner *Owner
	// RetainVolumes keeps a volume's access point when its claim is deleted, and DeleteVolumes deletes it. Its files stay either way.
	// With neither, a deployed class stays as it is, and a new one keeps them unless the file system is disposable.
	RetainVolumes, DeleteVolumes bool
	// HasDriver says that the EFS driver is there although ekskit did not install it. Omitted, addon.NewEFSCSI must
	// come first, in this stack or the one that exports the cluster.
	HasDriver bool
	// SkipStorageClass leaves classes and volumes to you, and needs no driver, as on Fargate. Omitted, a class is made.
	SkipStorageClass bool

	// Tags go on the file system and its security group. Omitted, they have none of yours.
	Tags pulumi.StringMap
}

// Throughput is one of EFS's throughput modes.
type Throughput string

const (
	// Elastic follows the load, and is billed for the data that is read and written.
	Elastic Throughput = "elastic"
	// Bursting grows with the amount that is stored, so a small file system is slow once its credits are spent.
	Bursting Throughput = "bursting"
	// Provisioned is a fixed speed, billed whether it is used or not.
	Provisioned Throughput = "provisioned"
)

// Owner is a POSIX user and group.
type Owner struct {
	// UID and GID are their numbers. Omitted, each is 0, which is root.
	UID, GID int `ekskit:"zero"`
}

var infrequentAccessDays = []int{1, 7, 14, 30, 60, 90, 180, 270, 365}

// plan is Args after defaults and checks.
type plan struct {
	Args
	cluster components.ClusterInfo
	// class is nil with SkipStorageClass.
	class *storage.Class
}

func (args Args) resolve(f *check.Faults) plan {
	p := plan{Args: args, cluster: cluster.Of(f, "Cluster", args.Cluster)}
	p.cluster.Disposable = p.cluster.Disposable || args.Disposable
	p.resolveAccess(f)
	p.KMSKey = f.OptionalString("KMSKey", args.KMSKey, check.ARNOf("kms", "key/"))
	p.Throughput = check.OneOf(f, "Throughput", args.Throughput, Elastic, Elastic, Bursting, Provisioned)
	switch {
	case p.Throughput == Provisioned && args.ProvisionedMiBps < 1:
		f.Add("ProvisionedMiBps", "is %d, but Throughput is Provisioned; give 1 or more", args.ProvisionedMiBps)
	case p.Throughput != Provisioned && args.ProvisionedMiBps != 0:
		f.Add("ProvisionedMiBps", "is %d, but Throughput is %q; set that to filesystem.Provisioned, or remove this", args.ProvisionedMiBps, p.Throughput)
	}
	if days := args.InfrequentAccessDays; days != 0 && !slices.Contains(infrequentAccessDays, days) {
		f.Add("InfrequentAccessDays", "is %d; use one of %v", days, infrequentAccessDays)
	}
	p.Tags = f.Tags("Tags", args.Tags)
	p.resolveClass(f)
	return p
}

func (p *plan) resolveAccess(f *check.Faults) {
	if len(p.Zones) == 0 {
		f.Add("Zones", `is empty; list the zones of the cluster's subnets, such as "eu-west-1a" and "eu-west-1b"`)
	}
	var zones []string
	for i, given := range p.Zones {
		zones = append(zones, check.Value(f, check.Index("Zones", i), given, zoneName))
	}
	p.Zones = slices.Compact(slices.Sorted(slices.Values(zones)))

	p.SubnetIDs = f.Strings("SubnetIDs", p.SubnetIDs, check.ID("subnet"))
	if p.SubnetIDs == nil && p.cluster.Provider != nil && check.IsUnset(p.cluster.PrivateSubnetIDs) {
		f.Add("SubnetIDs", "%s", noSubnets)
	}
	p.ClientSecurityGroups = maps.Clone(p.ClientSecurityGroups)
	for _, key := range check.Keys(f, "ClientSecurityGroups", p.ClientSecurityGroups) {
		p.ClientSecurityGroups[key] = f.String(check.Key("ClientSecurityGroups", key), p.ClientSecurityGroups[key], check.ID("sg"))
	}
}

var zonePattern = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+[a-z]$`)

func zoneName(text string) (string, error) {
	zone := strings.ToLower(strings.TrimSpace(text))
	if !zonePattern.MatchString(zone) {
		return "", fmt.Errorf(`is %q; give an availability zone's name, such as "eu-west-1a"`, text)
	}
	return zone, nil
}

func (p *plan) resolveClass(f *check.Faults) {
	if p.SkipStorageClass {
		if p.StorageClass != "" || p.Owner != nil || p.RetainVolumes || p.DeleteVolumes {
			f.Add("SkipStorageClass", "is set, so there is no class for StorageClass, Owner, DeleteVolumes or RetainVolumes to describe; remove it or them")
		}
		return
	}
	p.class = storage.EFSClass(f, p.StorageClass, storage.ReclaimOf(f, p.cluster, p.RetainVolumes, p.DeleteVolumes))
	if p.Owner != nil {
		set := func(field, parameter string, id int) {
			if id < 0 || int64(id) > math.MaxUint32 {
				f.Add(field, "is %d; use 0 to %d", id, int64(math.MaxUint32))
			}
			p.class.Parameters[parameter] = pulumi.String(strconv.Itoa(id))
		}
		set("Owner.UID", "uid", p.Owner.UID)
		set("Owner.GID", "gid", p.Owner.GID)
	}
	book := ledger.Of(f, p.cluster)
	_, asAddon := book.Owner(storage.EFSDriver)
	_, asChart := book.Owner(ledger.Chart(storage.EFSDriver))
	if !asAddon && !asChart && !p.HasDriver && p.cluster.Provider != nil {
		f.Add("Cluster", "has no EFS driver, so every claim would stay Pending; call addon.NewEFSCSI above this, or set HasDriver if it was installed otherwise")
	}
	p.class.Claim(f, p.cluster)
}
