package node

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/vpc"
)

// Metadata fills in and checks the options of the metadata service, as EC2 spells them. One hop keeps pods away from the node's role.
func Metadata(f *check.Faults, field string, given components.Metadata) (tokens string, hops int) {
	if given.HopLimit < 0 || given.HopLimit > 64 {
		f.Add(field+".HopLimit", "is %d; use 1 to 64, of which 2 reaches pods", given.HopLimit)
	}
	if tokens = "required"; given.AllowV1 {
		tokens = "optional"
	}
	return tokens, cmp.Or(given.HopLimit, 1)
}

// Config checks the user's optional NodeConfig, and returns it as nodeadm reads it.
func Config(f *check.Faults, field string, given pulumi.StringInput, system components.OS) pulumi.StringInput {
	if given != nil && system == components.Bottlerocket {
		f.Add(field, "is for AL2023, but OS is Bottlerocket; put its settings in UserData, as TOML")
		return nil
	}
	return f.OptionalString(field, given, func(text string) (string, error) {
		if !utf8.ValidString(text) {
			return "", errors.New("is not UTF-8; save it so")
		}
		if text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"); checkNodeConfig(text) != nil {
			return "", errors.New("is not a NodeConfig of " + nodeConfigVersion + " in valid YAML; give its apiVersion and kind, and indent with spaces. A script goes in UserData")
		}
		return text, nil
	})
}

// Disk is one of a node's volumes. Without GiB it has the size of its snapshot, or of the image's.
type Disk struct {
	Device string
	components.Disk
}

// bottlerocketData holds images and pods. Bottlerocket's first disk has only the system, at the image's own size.
const bottlerocketData = "/dev/xvdb"

var dataDevice = regexp.MustCompile(`^/dev/(?:sd|xvd)([b-z])$`)

// Disks lists all of a node's volumes: those of its image, as given tunes them, and then the others.
func Disks(f *check.Faults, field string, given map[string]components.Disk, system components.OS, root string, gib int) []Disk {
	disks := []Disk{{Device: root}}
	if system == components.Bottlerocket {
		disks = append(disks, Disk{Device: bottlerocketData})
	}
	disks[len(disks)-1].GiB = gib
	for _, device := range slices.Sorted(maps.Keys(given)) {
		entry, disk := check.Key(field, device), Disk{device, given[device]}
		disk.SnapshotID = f.OptionalString(entry+".SnapshotID", disk.SnapshotID, check.ID("snap"))
		disk.KMSKeyARN = f.OptionalString(entry+".KMSKeyARN", disk.KMSKeyARN, check.ARNOf("kms", "key/"))
		if i := slices.IndexFunc(disks, func(d Disk) bool { return d.Device == device }); i >= 0 {
			if disk.GiB != 0 {
				f.Add(entry+".GiB", "is %d, but the image has this disk; remove it, and size the disk of images and pods with DiskGiB", disk.GiB)
			}
			if disk.SnapshotID != nil && device == root {
				f.Add(entry+".SnapshotID", "is for the root disk, which comes from the image; use another device, or build an image")
			}
			disk.GiB = disks[i].GiB
			disks[i] = disk
		} else {
			checkDataDisk(f, entry, disk, disks)
			disks = append(disks, disk)
		}
		checkSpeed(f, entry, disk.Disk)
	}
	return disks
}

func checkDataDisk(f *check.Faults, field string, disk Disk, others []Disk) {
	// EC2 takes /dev/sdb and /dev/xvdb for one device.
	twin := slices.IndexFunc(others, func(d Disk) bool {
		return dataDevice.ReplaceAllString(d.Device, "$1") == dataDevice.ReplaceAllString(disk.Device, "$1")
	})
	switch {
	case !dataDevice.MatchString(disk.Device):
		f.Add(field, `is no device for a data disk; use one from "/dev/xvdb" to "/dev/xvdz", or %q for the root disk`, others[0].Device)
	case twin >= 0:
		f.Add(field, "is the same device as %s; use that name, or another letter", others[twin].Device)
	case disk.GiB < 0 || disk.GiB > 16384 || disk.GiB == 0 && disk.SnapshotID == nil:
		f.Add(field+".GiB", "is %d; use 1 to 16384, or leave it out and give a SnapshotID", disk.GiB)
	}
}

// BaseIOPS and BaseThroughput are what a gp3 volume has unless more is paid for.
const (
	BaseIOPS       = 3000
	BaseThroughput = 125
)

func checkSpeed(f *check.Faults, field string, disk components.Disk) {
	iops, mostIOPS := cmp.Or(disk.IOPS, BaseIOPS), 80000
	if disk.GiB > 0 {
		mostIOPS = min(mostIOPS, max(BaseIOPS, 500*disk.GiB))
	}
	if iops < BaseIOPS || iops > mostIOPS {
		f.Add(field+".IOPS", "is %d; use %d to %d, since gp3 gives up to 500 for each GiB", disk.IOPS, BaseIOPS, mostIOPS)
	} else if throughput, most := cmp.Or(disk.ThroughputMiBps, BaseThroughput), min(1000, iops/4); throughput < BaseThroughput || throughput > most {
		f.Add(field+".ThroughputMiBps", "is %d; use %d to %d, since gp3 gives up to a quarter of IOPS", disk.ThroughputMiBps, BaseThroughput, most)
	}
}

// SnapshotGiB is 0 if the size is not known. Its error is the provider's.
func (s Site) SnapshotGiB(id string) (int, error) {
	snapshot, err := vpc.Read[struct {
		GiB int `pulumi:"volumeSize"`
	}](s.reader(), "aws:ebs/getSnapshot:getSnapshot", map[string]any{"snapshotIds": []string{id}})
	return snapshot.GiB, err
}

// Restores refuses a snapshot that is missing or larger than its disk, with which no instance would launch.
func (s Site) Restores(field string, disks []Disk) (faults error) {
	for _, disk := range disks {
		id := Peek[string](s, disk.SnapshotID)
		if id == "" {
			continue
		}
		gib, err := s.SnapshotGiB(id)
		switch entry := check.Key(field, disk.Device) + ".SnapshotID"; {
		case vpc.Missing(err) || err != nil && strings.Contains(err.Error(), "returned no results"):
			faults = errors.Join(faults, s.Faults.Errorf(entry, "is %s, which was not found; check the ID and the region, and that it is shared with this account", id))
		case disk.GiB > 0 && gib > disk.GiB:
			faults = errors.Join(faults, s.Faults.Errorf(entry, "is %s, which has %d GiB, but the disk has %d, so no instance would launch; make the disk larger", id, gib, disk.GiB))
		default:
			s.reader().Skip("the disks' snapshots", "ec2:DescribeSnapshots", err)
		}
	}
	return faults
}
