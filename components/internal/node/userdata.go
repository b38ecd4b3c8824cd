// Package node holds what all kinds of compute share: the checks of nodes, the hardware of instance types, and user data.
package node

import (
	"fmt"
	"net/netip"

	"example.com/ekskit/components"
)

// UserDataLimit is EC2's, in bytes before base64.
const UserDataLimit = 16384

// Boot is what the library has to tell a node. The zero value is nothing.
type Boot struct {
	// Join is for a custom image, to which EKS adds no settings of its own.
	Join *Join
	components.Kubelet
	// NodeConfig is the user's, for AL2023. It wins over Kubelet, and their other text wins over it.
	NodeConfig string
}

// UserData returns what the system reads, with the user's own text, or "" if there is nothing to say.
// An error continues the name of that text's field.
func (n Boot) UserData(system components.OS, own string) (string, error) {
	if system == components.Bottlerocket {
		return n.bottlerocket(own)
	}
	return n.al2023(own)
}

// Join is how a node finds its cluster and registers there.
type Join struct {
	Cluster, Endpoint, CertificateAuthority, ServiceCIDR string

	Labels map[string]string
	Taints []components.Taint
}

// dnsAddress is the tenth of the Service range, which EKS gives to CoreDNS.
func (j Join) dnsAddress() (string, error) {
	services, err := netip.ParsePrefix(j.ServiceCIDR)
	if err != nil {
		return "", fmt.Errorf("needs the cluster's Service range, but EKS reported %q; run `pulumi refresh`", j.ServiceCIDR)
	}
	address := services.Masked().Addr()
	for range 10 {
		address = address.Next()
	}
	return address.String(), nil
}

// KubeletConfig returns the kubelet's settings under Kubernetes's names for them.
func (n Boot) KubeletConfig() map[string]any {
	return n.kubelet("maxPods", "kubeReserved", "systemReserved", "evictionHard")
}

// kubelet returns the node's settings under one system's names for them.
func (n Boot) kubelet(maxPods, kubeReserved, systemReserved, evictionHard string) map[string]any {
	settings := map[string]any{}
	if n.MaxPods != 0 {
		settings[maxPods] = n.MaxPods
	}
	for name, entries := range map[string]map[string]string{kubeReserved: n.KubeReserved, systemReserved: n.SystemReserved, evictionHard: n.EvictionHard} {
		if len(entries) > 0 {
			settings[name] = table(entries)
		}
	}
	return settings
}

func table[V any](entries map[string]V) map[string]any {
	converted := map[string]any{}
	for key, value := range entries {
		converted[key] = value
	}
	return converted
}

func withinLimit(data string) (string, error) {
	if len(data) > UserDataLimit {
		return "", fmt.Errorf("comes to %d bytes with the node's other settings, and EC2 takes %d; shorten it, or have it download the rest", len(data), UserDataLimit)
	}
	return data, nil
}
