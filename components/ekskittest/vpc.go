package ekskittest

import (
	"maps"
	"slices"
)

// lookUpNetwork finds any VPC and subnet: the program's own as it made them, and any other fit for a cluster.
func (m *monitor) lookUpNetwork(token, id string, here place) map[string]any {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, resources := range []map[string]Resource{m.byURN, m.previous} {
		for _, r := range resources {
			if r.ID == id {
				return r.Outputs
			}
		}
	}
	if token == "aws:ec2/getVpc:getVpc" {
		return map[string]any{
			"id": id, "cidrBlock": "10.0.0.0/16", "ipv6CidrBlock": vpcIPv6, "enableDnsHostnames": true, "enableDnsSupport": true,
			"mainRouteTableId": "rtb-" + digest(id)[:17],
		}
	}
	// Nothing tells which VPC it is in.
	return map[string]any{
		"id": id, "availabilityZone": here.region + string(m.zoneOf(id)), "ipv6CidrBlock": "2001:db8:1:a00::/64", "assignIpv6AddressOnCreation": true,
		"tags": map[string]any{"kubernetes.io/role/elb": "1", "kubernetes.io/role/internal-elb": "1"},
	}
}

// zoneOf gives each subnet a zone of its own while the letters last: the one that its ID ends in, or else the first free one.
func (m *monitor) zoneOf(id string) rune {
	if m.zones[id] == 0 {
		taken := slices.Collect(maps.Values(m.zones))
		m.zones[id] = 'a'
		for _, letter := range id[len(id)-1:] + "abcdefghijklmnopqrstuvwxyz" {
			if letter >= 'a' && !slices.Contains(taken, letter) {
				m.zones[id] = letter
				break
			}
		}
	}
	return m.zones[id]
}
