package ekscluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
)

// customAMI is stated, though EKS would infer it, so that adding or removing Image replaces the group: EKS cannot update one so.
const customAMI = "CUSTOM"

func amiType(h node.Type, system OS) string {
	switch {
	case system == Bottlerocket && h.Accelerator == "NVIDIA":
		return "BOTTLEROCKET_" + h.Architecture + "_NVIDIA"
	case system == Bottlerocket:
		return "BOTTLEROCKET_" + h.Architecture
	case h.Accelerator != "":
		return "AL2023_" + h.Architecture + "_" + h.Accelerator
	}
	return "AL2023_" + h.Architecture + "_STANDARD"
}

// ownImage says that EKS neither supplies the image nor chooses its Kubernetes.
func (g nodeGroup) ownImage() bool {
	return g.Image != nil || g.LaunchTemplate != nil && g.LaunchTemplate.HasImage
}

func (g *nodeGroup) resolveImage(f *check.Faults, field string) {
	version := g.version
	g.OS = check.OneOf(f, field+".OS", g.OS, AL2023, AL2023, Bottlerocket)
	given := g.InstanceTypes
	if len(given) == 0 && !g.Adopt {
		given = []string{"m6i.large"}
	}
	if len(given) > 20 {
		f.Add(field+".InstanceTypes", "has %d entries; EKS allows 20", len(given))
	}
	var types []string
	for i, text := range given {
		entry := check.Index(field+".InstanceTypes", i)
		switch instanceType, h := node.InstanceType(f, entry, text); {
		case h.Architecture == "":
		case len(types) > 0 && g.ownImage() && h.Architecture != g.architecture:
			f.Add(entry, "is %s, an %s type, but %s is %s, and an Image has one architecture; put them in separate groups", instanceType, h.Architecture, types[0], g.architecture)
		case len(types) > 0 && !g.ownImage() && !g.Adopt && amiType(h, g.OS) != g.amiType:
			f.Add(entry, "is %s, which needs the image %s, but %s needs %s; put them in separate groups", instanceType, amiType(h, g.OS), types[0], g.amiType)
		case !slices.Contains(types, instanceType):
			types, g.amiType, g.architecture = append(types, instanceType), amiType(h, g.OS), h.Architecture
			g.nvidia = g.nvidia || h.Accelerator == "NVIDIA"
		}
	}
	g.InstanceTypes = types

	g.RootDevice = node.RootDevice(f, field+".RootDevice", g.RootDevice, g.Image != nil)

	// Bottlerocket numbers its releases by itself, so only AL2023's tell their Kubernetes version.
	g.ReleaseVersion = strings.TrimSpace(g.ReleaseVersion)
	if g.Image = f.OptionalString(field+".Image", g.Image, check.ID("ami")); g.ownImage() {
		if g.amiType = customAMI; g.ReleaseVersion != "" {
			f.Add(field+".ReleaseVersion", "pins one of EKS's images, but Image is set; keep one of the two")
		}
	} else if g.OS == AL2023 && g.ReleaseVersion != "" && !strings.HasPrefix(g.ReleaseVersion, version+".") {
		f.Add(field+".ReleaseVersion", "is %q but Version is %q; pin an image of that version, or leave it out", g.ReleaseVersion, version)
	} else if g.ReleaseVersion != "" && !releasePattern.MatchString(g.ReleaseVersion) {
		g.change.Add(field+".ReleaseVersion", `is %q; give a whole release, such as "1.35.0-20260120", or for Bottlerocket "1.61.0-8ef015e0"`, g.ReleaseVersion)
	} else if first, lacks := node.BottlerocketLacks(g.ReleaseVersion, version); lacks && g.OS == Bottlerocket {
		g.change.Add(field+".ReleaseVersion", "is %q, but no Bottlerocket before 1.%d has an image for Kubernetes %s; raise it", g.ReleaseVersion, first, version)
	}
}

var releasePattern = regexp.MustCompile(`^\d+\.\d+\.\d+-[0-9a-f]{8}$`)

// customImage spares the user the twenty minutes that EKS waits for nodes that cannot start. It is nil without an Image.
func (b *builder) customImage(g nodeGroup) pulumi.StringPtrInput {
	if g.Image == nil {
		return nil
	}
	field := check.Key("NodeGroups", g.key) + ".Image"
	return g.Image.ToStringOutput().ApplyT(func(id string) (string, error) {
		image, err := b.site.Image(id)
		if err != nil {
			b.warn("%s %v", field, err)
		}
		if image.Architecture != "" && (image.Architecture == "arm64") != (g.architecture == node.ARM) {
			return "", b.faults.Errorf(field, "is %s, which is for %s, and cannot run on %s; change one of them", id, image.Architecture, g.InstanceTypes[0])
		}
		return id, b.site.Problem(field, cmp.Or(image.Joins(g.OS, b.Version), image.HasRoot(g.RootDevice)))
	}).(pulumi.StringOutput)
}
