package components

import (
	"regexp"
	"slices"
	"strings"
)

// Compute is what runs a cluster's pods. Its values are plain, so that a component can adapt or refuse
// at once. The zero value is a cluster with node groups and nothing else.
type Compute struct {
	// AutoMode says that EKS starts nodes itself, and runs their networking, load balancing and block storage.
	AutoMode bool
	// Fargate are the selectors of all the cluster's Fargate profiles.
	Fargate []FargateSelector
	// NoNodeGroups says that the cluster has no nodes but those of Auto Mode and Fargate.
	NoNodeGroups bool
}

// FargateOnly reports whether a pod that Fargate does not select has nowhere to run.
func (c Compute) FargateOnly() bool {
	return c.NoNodeGroups && !c.AutoMode
}

// OnFargate reports whether a pod with these labels runs on Fargate, as it does whenever a selector matches it.
func (c Compute) OnFargate(namespace string, labels map[string]string) bool {
	return slices.ContainsFunc(c.Fargate, func(s FargateSelector) bool { return s.selects(namespace, labels) })
}

// FargateSelector chooses pods for Fargate. In the namespace and in the labels' keys and values,
// "*" stands for any text and "?" for one character.
type FargateSelector struct {
	// Namespace is the pods' namespace. Required.
	Namespace string
	// Labels, up to five, must all be on a pod. Omitted, every pod of the namespace is chosen.
	Labels map[string]string
}

func (s FargateSelector) selects(namespace string, labels map[string]string) bool {
	for wantedKey, wantedValue := range s.Labels {
		found := false
		for key, value := range labels {
			found = found || matches(wantedKey, key) && matches(wantedValue, value)
		}
		if !found {
			return false
		}
	}
	return matches(s.Namespace, namespace)
}

var wildcards = strings.NewReplacer(`\*`, `.*`, `\?`, `.`)

func matches(pattern, text string) bool {
	matched, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", text)
	return matched
}

// DevicePlugin says who runs the program that offers a node's NVIDIA GPUs to pods. Without one, a pod that asks for
// nvidia.com/gpu stays pending. AL2023 has only the driver; Bottlerocket and Auto Mode have the plugin too.
type DevicePlugin string

const (
	// NVIDIAPlugin runs NVIDIA's plugin, with its default settings, on the GPU nodes whose image lacks it.
	NVIDIAPlugin DevicePlugin = "NVIDIA"
	// OwnPlugin leaves that to you, as for time slicing, NVIDIA's GPU operator or its DRA driver.
	OwnPlugin DevicePlugin = "Own"
)
