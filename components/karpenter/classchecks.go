package karpenter

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"gopkg.in/yaml.v3"

	"example.com/ekskit/components/internal/node"
)

// checkedImages refuses an image whose root disk would not be the encrypted one. One that cannot be read is left to Karpenter.
func (c plannedClass) checkedImages(site node.Site) pulumi.Output {
	return byID(site.Faults.Strings(c.field+".ImageIDs", c.ImageIDs.ToStringArrayOutput(), func(id string) (string, error) {
		image, err := site.Image(id)
		if err != nil {
			site.Faults.Warn(site.Parent, "%s.ImageIDs %v", c.field, err)
		}
		return id, image.HasRoot(c.RootDevice)
	}))
}

func (c plannedClass) images(site node.Site) (images []node.Image) {
	for _, id := range node.Peek[[]string](site, c.ImageIDs) {
		image, _ := site.Image(id) // checkedImages warns.
		images = append(images, image)
	}
	return images
}

// architectures are those of ImageIDs, if all are known.
func (c plannedClass) architectures(site node.Site) (names []string) {
	for _, image := range c.images(site) {
		if image.Architecture == "" {
			return nil
		}
		names = append(names, cmp.Or(architectureOf(image.Architecture), image.Architecture))
	}
	return set(names)
}

// checkSite finds the faults that Outputs and look-ups show.
func (c plannedClass) checkSite(site node.Site) error {
	own, fits := node.Peek[string](site, c.UserData), merges
	if c.NodeConfig != nil {
		// The text then goes into an archive of ours.
		fits = node.Heeded
	}
	err := errors.Join(site.WayOut(c.field+".SubnetIDs", c.SubnetIDs), site.Restores(c.field+".Disks", c.disks), c.checkPodZones(site),
		site.Problem(c.field+".UserData", fits(c.OS, own)), site.Problem(c.field+".NodeConfig", node.Heeded(c.OS, node.Peek[string](site, c.NodeConfig))))
	for _, image := range c.images(site) {
		version := node.Peek[string](site, site.Cluster.Version)
		err = errors.Join(err, site.Problem(c.field+".ImageIDs", cmp.Or(image.Joins(c.OS, version), image.FitsDisk(c.OS, c.DiskGiB))))
	}
	return err
}

// checkPodZones refuses a zone whose nodes would have no addresses for their pods.
func (c plannedClass) checkPodZones(site node.Site) error {
	if c.PodSubnetIDs == nil {
		return nil
	}
	served := site.Zones(c.PodSubnetIDs)
	if lacking := slices.DeleteFunc(slices.Clone(site.Zones(c.SubnetIDs)), func(zone string) bool { return slices.Contains(served, zone) }); len(served) > 0 && len(lacking) > 0 {
		return site.Faults.Errorf(c.field+".PodSubnetIDs", "has no subnet in %q, where nodes may start; add one, or keep SubnetIDs to %q", lacking, served)
	}
	return nil
}

var encodedPart = regexp.MustCompile(`(?im)^Content-Transfer-Encoding:\s*base64`)

// passedOn refuses an archive that Karpenter would garble: it keeps no header of a part but its type.
func passedOn(archive string) error {
	if encodedPart.MatchString(archive) {
		return errors.New("has a part in base64, or characters outside ASCII that need it, and Karpenter would pass that on undecoded; write it in plain ASCII")
	}
	return nil
}

// merges refuses what a node group does, and what Karpenter would mistake: it passes on as a NodeConfig whatever is a YAML mapping.
func merges(system OS, text string) error {
	if _, err := (node.Boot{}).UserData(system, text); err != nil {
		return err
	}
	var mapping map[string]any
	switch start := strings.TrimSpace(text); {
	case system == Bottlerocket:
	case strings.HasPrefix(start, "#cloud-config"), strings.HasPrefix(start, "#!") && yaml.Unmarshal([]byte(text), &mapping) == nil && len(mapping) > 0:
		return errors.New("can be read as YAML, so Karpenter would take it for a NodeConfig, and it would not run; put it in a MIME archive")
	case !strings.HasPrefix(text, start) && (strings.HasPrefix(start, "#!") || strings.HasPrefix(start, "MIME-Version:") || strings.HasPrefix(start, "Content-Type:")):
		return errors.New("starts with a blank or a line break, which Karpenter passes on, so it would not run; remove that")
	}
	return cmp.Or(passedOn(text), node.Heeded(system, text))
}
