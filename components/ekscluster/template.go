package ekscluster

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/rename"
)

// LaunchTemplate is a template that you manage, as for capacity reservations or EFA. Nothing checks or hardens what it holds.
type LaunchTemplate struct {
	// ID is the template's, which may name no instance type unless the group is adopted. Another replaces the group. Required.
	ID pulumi.StringInput
	// Version is a number, such as the template's LatestVersion. Another rolls the nodes. Required.
	Version pulumi.IntInput
	// HasImage says that the template names an image, whose user data must then join the cluster. Omitted, EKS supplies both.
	HasImage bool
}

// templateVersion is what a group's nodes are launched from.
type templateVersion struct{ id, version pulumi.StringOutput }

// resolveOwnTemplate refuses the fields that only a template of the library's could carry out.
func (g *nodeGroup) resolveOwnTemplate(f *check.Faults, field string) {
	remedy := "is a setting of the launch template, but LaunchTemplate is your own; set it there"
	if given := g.LaunchTemplate; given != nil {
		g.LaunchTemplate = &LaunchTemplate{f.String(field+".LaunchTemplate.ID", given.ID, check.ID("lt")), given.Version, given.HasImage}
		if version, isLiteral := given.Version.(pulumi.Int); isLiteral && version < 1 {
			f.Add(field+".LaunchTemplate.Version", "is %d; use 1 or more", version)
		}
		f.Present(field+".LaunchTemplate.Version", given.Version, "a pulumi.Int or the template's LatestVersion")
	} else if g.Adopt {
		remedy = "is a setting of the launch template, and an adopted group keeps what it has; remove it, or add a new group and then remove this one"
	} else {
		return
	}
	for _, name := range strings.Fields("Image RootDevice UserData NodeConfig Kubelet DiskGiB Disks Metadata DetailedMonitoring SecurityGroupIDs") {
		if !reflect.ValueOf(g.NodeGroup).FieldByName(name).IsZero() {
			f.Add(field+"."+name, "%s", remedy)
		}
	}
}

// templateStays holds the group and not the guard, since the user's template may be made from the cluster's outputs.
func (b *builder) templateStays(g plannedGroup) pulumi.ResourceOption {
	return output.Hold(func() error {
		u, err := b.readGroup(g)
		if err != nil {
			return err
		}
		return b.refused(live.TemplateRefusals(g.field(), u.wanted, u.running))
	})
}

func (g *nodeGroup) resolveMachine(f *check.Faults, field string) {
	g.DiskGiB = node.DiskGiB(f, field+".DiskGiB", g.DiskGiB)
	g.disks = node.Disks(f, field+".Disks", g.Disks, g.OS, g.RootDevice, g.DiskGiB)
	g.tokens, g.hops = node.Metadata(f, field+".Metadata", g.Metadata)
}

func (b *builder) launchTemplate(name string, g nodeGroup) (*templateVersion, error) {
	number := func(version pulumi.IntInput) pulumi.StringOutput {
		return version.ToIntOutput().ApplyT(strconv.Itoa).(pulumi.StringOutput)
	}
	if own := g.LaunchTemplate; own != nil {
		return &templateVersion{own.ID.ToStringOutput(), number(own.Version)}, nil
	} else if g.Adopt {
		return nil, nil
	}
	userData, err := b.userData(name, g)
	if err != nil {
		return nil, err
	}
	args := pulumi.Map{
		"namePrefix": pulumi.String(naming.Prefix(name)),
		"metadataOptions": pulumi.Map{
			"httpEndpoint":            pulumi.String("enabled"),
			"httpTokens":              pulumi.String(g.tokens),
			"httpPutResponseHopLimit": pulumi.Int(g.hops),
		},
		"imageId":             b.customImage(g),
		"userData":            userData,
		"blockDeviceMappings": b.blockDevices(g),
		"tagSpecifications":   b.launchTags(name, g),
	}
	if len(g.tags) > 0 {
		args["tags"] = g.tags
	}
	if g.DetailedMonitoring {
		args["monitoring"] = pulumi.Map{"enabled": pulumi.Bool(true)}
	}
	if g.SecurityGroupIDs != nil {
		// EKS adds the cluster's group only to templates that name none. Webhooks and joining depend on it.
		args["vpcSecurityGroupIds"] = pulumi.All(b.nodeSecurityGroupID(), g.SecurityGroupIDs).ApplyT(func(values []any) []string {
			return distinct(append([]string{values[0].(string)}, values[1].([]string)...))
		}).(pulumi.StringArrayOutput)
	}
	opts := []pulumi.ResourceOption{b.parent(), naming.KeepPrefix()}
	for _, disk := range g.disks {
		opts = append(opts, b.faults.Within(fmt.Sprintf("%s.Disks[%q].KMSKeyARN", g.field(), disk.Device), disk.KMSKeyARN, check.Place{Partition: b.info.Partition, Region: b.info.Region}))
	}
	var template struct {
		pulumi.CustomResourceState
		LatestVersion pulumi.IntOutput `pulumi:"latestVersion"`
	}
	if err := output.RegisterAWS(b.ctx, "aws:ec2/launchTemplate:LaunchTemplate", name, args, &template, opts...); err != nil {
		return nil, err
	}
	return &templateVersion{template.ID().ToStringOutput(), number(template.LatestVersion)}, nil
}

// launchTags are needed since a node group's own tags do not reach its instances.
func (b *builder) launchTags(name string, g nodeGroup) (specifications pulumi.Array) {
	tags := pulumi.StringMap{"Name": rename.Text(b.faults, b.unguarded, strings.TrimPrefix(name, b.name))}
	maps.Copy(tags, g.tags)
	maps.Copy(tags, pulumi.ToStringMap(node.PodNetworkTags(b.info.PodNetwork)))
	kinds := []string{"instance", "volume"}
	// For every group, this would roll those that are deployed.
	if len(g.Tags) > 0 {
		kinds = append(kinds, "network-interface")
	}
	for _, kind := range kinds {
		specifications = append(specifications, pulumi.Map{"resourceType": pulumi.String(kind), "tags": tags})
	}
	return specifications
}

// blockDevices states every number for a group with Disks. For one that is left out, the provider
// keeps that of whichever disk had this place in the list.
func (b *builder) blockDevices(g nodeGroup) (devices pulumi.Array) {
	stated := func(number int) pulumi.IntPtrInput {
		if number == 0 {
			return nil
		}
		return pulumi.Int(number)
	}
	for _, disk := range g.disks {
		if len(g.Disks) > 0 {
			disk.IOPS, disk.ThroughputMiBps = cmp.Or(disk.IOPS, node.BaseIOPS), cmp.Or(disk.ThroughputMiBps, node.BaseThroughput)
		}
		volume := pulumi.Map{
			"volumeType": pulumi.String("gp3"), "volumeSize": stated(disk.GiB), "iops": stated(disk.IOPS), "throughput": stated(disk.ThroughputMiBps),
			"encrypted": pulumi.String("true"), "deleteOnTermination": pulumi.String("true"),
		}
		if disk.SnapshotID != nil {
			volume["snapshotId"] = disk.SnapshotID.ToStringOutput()
		}
		if disk.SnapshotID != nil && disk.GiB == 0 {
			volume["volumeSize"] = disk.SnapshotID.ToStringOutput().ApplyT(func(id string) *int {
				// Restores reports a look-up that fails.
				if gib, _ := b.site.SnapshotGiB(id); gib > 0 {
					return &gib
				}
				return nil
			}).(pulumi.IntPtrOutput)
		}
		if disk.KMSKeyARN != nil {
			volume["kmsKeyId"] = disk.KMSKeyARN.ToStringOutput()
		}
		devices = append(devices, pulumi.Map{"deviceName": pulumi.String(disk.Device), "ebs": volume})
	}
	return devices
}
