package node

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/vpc"
)

// Image is an AMI of the user's. What could not be read is empty.
type Image struct {
	ID           string `pulumi:"imageId"`
	Name         string `pulumi:"name"`
	Architecture string `pulumi:"architecture"`
	RootDevice   string `pulumi:"rootDeviceName"`
	Disks        []struct {
		Device string            `pulumi:"deviceName"`
		EBS    map[string]string `pulumi:"ebs"`
	} `pulumi:"blockDeviceMappings"`
}

// Image looks an AMI up. The error is for a warning: running nodes outlive their image, and must not block every other change.
func (s Site) Image(id string) (Image, error) {
	image, err := vpc.Read[Image](s.reader(), "aws:ec2/getAmi:getAmi", map[string]any{"filters": []map[string]any{{"name": "image-id", "values": []string{id}}}, "includeDeprecated": true})
	if image.ID = id; err != nil {
		return image, fmt.Errorf("names %s, which was not found, so new nodes may not start; an image's ID holds in one region only: %w", id, err)
	}
	return image, nil
}

// These match the names that AWS and Canonical give their images.
var (
	readsNoNodeConfig = regexp.MustCompile(`^(amazon-eks-(arm64-|gpu-)?node-1\.|ubuntu-eks)`)
	kubernetesInName  = regexp.MustCompile(`^(?:amazon-eks-node-al2023-.*|bottlerocket-aws-k8s)-(1\.\d\d)-`)
)

// Joins refuses an image whose nodes could not join. Like those below, its error continues the name of a field.
func (i Image) Joins(system components.OS, version string) error {
	switch built := kubernetesInName.FindStringSubmatch(i.Name); {
	case readsNoNodeConfig.MatchString(i.Name):
		return fmt.Errorf("names %s, called %s, which joins by bootstrap.sh and would ignore its user data; build the image on AL2023 or Bottlerocket", i.ID, i.Name)
	case built != nil && version != "" && built[1] > version:
		return fmt.Errorf("names %s, called %s, but the cluster's version is %s, and nodes may not be newer than the control plane; change one of them", i.ID, i.Name, version)
	case strings.HasPrefix(i.Name, "bottlerocket-") && system != components.Bottlerocket, strings.HasPrefix(i.Name, "amazon-eks-node-al2023-") && system != components.AL2023:
		return fmt.Errorf("names %s, called %s, but OS is %s, so it could not read its user data; change one of them", i.ID, i.Name, system)
	}
	return nil
}

// HasRoot refuses an image whose root disk would not be the encrypted one.
func (i Image) HasRoot(device string) error {
	if i.RootDevice != "" && i.RootDevice != device {
		return fmt.Errorf("names %s, whose root device is not %s, so DiskGiB and encryption would go to a spare disk; set RootDevice to %q", i.ID, device, i.RootDevice)
	}
	return nil
}

// FitsDisk refuses an image whose snapshot is larger than the disk that it would be restored to.
func (i Image) FitsDisk(system components.OS, gib int) error {
	device := i.RootDevice
	if system == components.Bottlerocket {
		device = bottlerocketData
	}
	for _, disk := range i.Disks {
		if size, _ := strconv.Atoi(disk.EBS["volume_size"] + disk.EBS["volumeSize"]); disk.Device == device && size > gib {
			return fmt.Errorf("names %s, whose disk has %d GiB, but DiskGiB is %d, so no instance would launch; raise DiskGiB", i.ID, size, gib)
		}
	}
	return nil
}

// firstBottlerocketFor has the minor version of Bottlerocket 1 that added a Kubernetes, from its changelog.
var firstBottlerocketFor = map[string]int{"1.32": 30, "1.33": 39, "1.35": 53, "1.36": 61, "1.37": 66}

// BottlerocketLacks reports whether a release such as "1.61.0" is known to have no image for a Kubernetes, and the first minor version that has.
func BottlerocketLacks(release, kubernetes string) (first int, lacks bool) {
	for added, minor := range firstBottlerocketFor {
		if added <= kubernetes {
			first = max(first, minor)
		}
	}
	var minor int
	_, err := fmt.Sscanf(release, "1.%d.", &minor)
	return first, err == nil && minor < first
}
