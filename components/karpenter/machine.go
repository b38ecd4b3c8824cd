package karpenter

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/output"
)

const bottlerocketAlias = "bottlerocket@v1.61.0"

var aliasPattern = regexp.MustCompile(`^(?:(al2023)@v?(\d{8})|(bottlerocket)@v?(\d{1,3}\.\d{1,3}\.\d{1,3}))$`)

// planMachine completes the spec of an EC2NodeClass with the image, the disks and the settings at boot. It returns the disks.
func (c *NodeClass) planMachine(f *check.Faults, change *check.Change, field string, info components.ClusterInfo, spec object) []node.Disk {
	if c.PodSubnetIDs != nil || c.PodSecurityGroupIDs != nil {
		f.Add(field, "has PodSubnetIDs or PodSecurityGroupIDs, which only Auto Mode takes; remove them, and set the cluster's PodNetwork")
	}
	tokens, hops := node.Metadata(f, field+".Metadata", c.Metadata)
	metadata := object{"httpEndpoint": "enabled", "httpTokens": tokens, "httpPutResponseHopLimit": hops, "httpProtocolIPv6": "disabled"}
	if info.IPFamily == components.IPv6 {
		metadata["httpProtocolIPv6"] = "enabled"
	}
	spec["metadataOptions"] = metadata
	if c.DetailedMonitoring {
		spec["detailedMonitoring"] = true
	}

	c.ImageIDs = node.IDs(f, field+".ImageIDs", c.ImageIDs, "ami", 1, maxSelectorTerms)
	c.RootDevice = node.RootDevice(f, field+".RootDevice", c.RootDevice, c.ImageIDs != nil)
	c.OS, c.DiskGiB = c.setImage(f, field, info, spec), node.DiskGiB(f, field+".DiskGiB", c.DiskGiB)
	disks := node.Disks(f, field+".Disks", c.Disks, c.OS, c.RootDevice, c.DiskGiB)
	spec["blockDeviceMappings"] = diskManifests(disks)
	if c.InstanceStore {
		spec["instanceStorePolicy"] = "RAID0"
	}

	if c.UserData != nil {
		c.UserData = f.String(field+".UserData", c.UserData, userData)
		spec["userData"] = c.UserData
	}
	if c.NodeConfig = node.Config(f, field+".NodeConfig", c.NodeConfig, c.OS); c.NodeConfig != nil {
		spec["userData"] = c.archive(f, field)
	}
	node.Evictions(change, field+".Kubelet", c.OS, c.Kubelet)
	if settings := (node.Boot{Kubelet: node.Kubelet(f, field+".Kubelet", c.Kubelet)}).KubeletConfig(); len(settings) > 0 {
		spec["kubelet"] = settings
	}
	return disks
}

// archive holds the NodeConfig and UserData, as Karpenter takes several parts.
func (c NodeClass) archive(f *check.Faults, field string) pulumi.StringOutput {
	texts := pulumi.StringArray{c.NodeConfig, cmp.Or[pulumi.StringInput](c.UserData, pulumi.String(""))}
	return texts.ToStringArrayOutput().ApplyT(func(texts []string) (string, error) {
		archive, err := node.Boot{NodeConfig: texts[0]}.UserData(AL2023, texts[1])
		if err = cmp.Or(err, passedOn(archive)); err != nil {
			return "", f.Errorf(field+".UserData", "%w", err)
		}
		return archive, nil
	}).(pulumi.StringOutput)
}

// newerImage is empty unless the class takes the default image.
func (c plannedClass) newerImage(f *check.Faults, key string, info components.ClusterInfo) []newerDefault {
	terms, _ := c.spec["amiSelectorTerms"].([]object)
	if c.ImageAlias != "" || terms == nil {
		return nil
	}
	current := terms[0]["alias"]
	return []newerDefault{{id: "image:" + key, in: terms[0], key: "alias", former: func() any {
		// The upgrade that leaves the former image behind replaces the nodes anyway.
		if version, _ := output.Peek[string](f.Context().Context(), info.Version); minorOf(version) > lastWithImage[formerImageAlias] {
			return current
		}
		return formerImageAlias
	}}}
}

// setImage returns the operating system that it has chosen.
func (c NodeClass) setImage(f *check.Faults, field string, info components.ClusterInfo, spec object) OS {
	system := check.OneOf(f, field+".OS", c.OS, AL2023, AL2023, Bottlerocket)
	if c.ImageIDs != nil {
		if c.ImageAlias != "" {
			f.Add(field, "has both ImageAlias and ImageIDs; keep one")
		}
		spec["amiFamily"] = string(system)
		return system
	}

	alias := DefaultImageAlias
	if c.ImageAlias != "" {
		alias = check.Value(f, field+".ImageAlias", c.ImageAlias, imageAlias)
		aliased := AL2023
		if strings.HasPrefix(alias, "bottlerocket@") {
			aliased = Bottlerocket
		}
		if c.OS != "" && system != aliased && aliasPattern.MatchString(alias) {
			f.Add(field+".OS", "is %s, but ImageAlias is %q; remove OS", system, alias)
		}
		system = aliased
	} else if system == Bottlerocket {
		f.Add(field+".ImageAlias", "is missing, and only AL2023 has a default; pin a release, as in %q", bottlerocketAlias)
	}
	if info.Provider != nil {
		spec["amiSelectorTerms"] = []object{{"alias": f.String("the cluster's version", info.Version, imageFor(alias, field+".ImageAlias"))}}
	}
	cluster.CheckEndpoints(f, info, "the image alias of "+field, components.EndpointSSM)
	return system
}

func imageAlias(text string) (string, error) {
	normal := strings.ToLower(strings.TrimSpace(text))
	if match := aliasPattern.FindStringSubmatch(normal); match != nil {
		return match[1] + match[3] + "@v" + match[2] + match[4], nil
	}
	const examples = `such as "` + DefaultImageAlias + `" or "` + bottlerocketAlias + `"`
	if strings.HasSuffix(normal, "@latest") {
		return "", fmt.Errorf("is %q, so each new image would replace every node untested; pin a release, %s", text, examples)
	}
	return "", fmt.Errorf("is %q; give a release of AL2023 or Bottlerocket, %s, or use ImageIDs", text, examples)
}

func userData(text string) (string, error) {
	// Karpenter's own part counts towards the limit.
	if strings.TrimSpace(text) == "" || len(text) >= node.UserDataLimit {
		return "", fmt.Errorf("is blank or too long (%d bytes); leave it out, or keep it well under EC2's %d", len(text), node.UserDataLimit)
	}
	return text, nil
}

func diskManifests(disks []node.Disk) (manifests []object) {
	const bottlerocketSystemGiB = 4
	for i, disk := range disks {
		ebs := object{"volumeType": "gp3", "encrypted": true, "deleteOnTermination": true}
		if i == 0 {
			// Karpenter wants a size or a snapshot.
			disk.GiB = cmp.Or(disk.GiB, bottlerocketSystemGiB)
		}
		if disk.GiB > 0 {
			ebs["volumeSize"] = fmt.Sprint(disk.GiB, "Gi")
		}
		for key, value := range (object{"snapshotID": disk.SnapshotID, "kmsKeyID": disk.KMSKeyARN, "iops": disk.IOPS, "throughput": disk.ThroughputMiBps}) {
			if value != nil && value != 0 {
				ebs[key] = value
			}
		}
		manifests = append(manifests, object{"deviceName": disk.Device, "ebs": ebs})
	}
	return manifests
}
