package ekscluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
)

// The CNI's switches that the cluster acts on.
const (
	podENI         = "env.ENABLE_POD_ENI"
	agentLogs      = "nodeAgent.enableCloudWatchLogs"
	prefixSwitch   = "env." + prefixVariable
	customNetworks = "env.AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"
	configLabel    = "env.ENI_CONFIG_LABEL_DEF"
	podGroupMode   = "env.POD_SECURITY_GROUP_ENFORCING_MODE"
	earlyDemux     = "env.DISABLE_TCP_EARLY_DEMUX"
)

const zoneLabel = "topology.kubernetes.io/zone"

// takes says what a variable takes, and whether a text is that.
type takes struct {
	what    string
	accepts func(string) bool
}

func oneOf(values ...string) takes {
	return takes{fmt.Sprintf("one of %q", values), func(text string) bool { return slices.Contains(values, text) }}
}

func between(least, most int) takes {
	return takes{fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) bool {
		number, err := strconv.Atoi(text)
		return err == nil && least <= number && number <= most
	}}
}

// cniVariables are those of the CNI 1.23. It reads a bad value as the default, or does not start.
func cniVariables(family components.IPFamily) map[string]takes {
	variables, leastMTU := map[string]takes{}, 576
	if family == components.IPv6 {
		leastMTU = 1280
	}
	add := func(names string, t takes) {
		for name := range strings.FieldsSeq(names) {
			variables[name] = t
		}
	}
	add(`ANNOTATE_POD_IP AWS_MANAGE_ENIS_NON_SCHEDULABLE AWS_VPC_CNI_NODE_PORT_SUPPORT AWS_VPC_K8S_CNI_CONFIGURE_RPFILTER
		AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG AWS_VPC_K8S_CNI_EXTERNALSNAT DISABLE_INTROSPECTION DISABLE_LEAKED_ENI_CLEANUP DISABLE_METRICS
		DISABLE_NETWORK_RESOURCE_PROVISIONING DISABLE_POD_V6 DISABLE_TCP_EARLY_DEMUX ENABLE_BANDWIDTH_PLUGIN ENABLE_IMDS_ONLY_MODE ENABLE_IPv4
		ENABLE_IPv6 ENABLE_MULTI_NIC ENABLE_NFTABLES ENABLE_POD_ENI ENABLE_PREFIX_DELEGATION ENABLE_SUBNET_DISCOVERY ENABLE_V4_EGRESS ENABLE_V6_EGRESS`,
		takes{`"true" or "false"`, func(text string) bool { _, err := strconv.ParseBool(text); return err == nil }})
	add("IP_COOLDOWN_PERIOD MINIMUM_IP_TARGET WARM_ENI_TARGET WARM_IP_TARGET WARM_PREFIX_TARGET",
		takes{"a whole number, 0 or more", func(text string) bool { _, err := strconv.ParseUint(text, 10, 31); return err == nil }})
	add("MAX_ENI", takes{"a whole number", func(text string) bool { _, err := strconv.Atoi(text); return err == nil }})
	add("AWS_VPC_ENI_MTU POD_MTU", between(leastMTU, 9001))
	add("NETWORK_POLICY_ENFORCING_MODE POD_SECURITY_GROUP_ENFORCING_MODE", oneOf("standard", "strict"))
	add("AWS_VPC_K8S_CNI_RANDOMIZESNAT", oneOf("hashrandom", "none", "prng"))
	add("AWS_VPC_K8S_CNI_VETHPREFIX", takes{`up to four characters other than "eth", "lo" and "vlan"`, func(text string) bool {
		return len(text) <= 4 && !slices.Contains([]string{"eth", "lo", "vlan"}, text)
	}})
	add("AWS_VPC_K8S_PLUGIN_LOG_FILE", takes{`a file, or "stderr"`, func(text string) bool { return text != "stdout" }})
	add("AWS_EXTERNAL_SERVICE_CIDRS AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS", takes{"address ranges with commas between them", func(text string) bool {
		return !slices.ContainsFunc(strings.Split(text, ","), func(entry string) bool {
			_, _, err := net.ParseCIDR(strings.TrimSpace(entry))
			return err != nil
		})
	}})
	add("ADDITIONAL_ENI_TAGS", takes{"a JSON object of texts", func(text string) bool { return json.Unmarshal([]byte(text), &map[string]string{}) == nil }})
	add(`AWS_EC2_ENDPOINT AWS_VPC_K8S_CNI_LOGLEVEL AWS_VPC_K8S_CNI_LOG_FILE AWS_VPC_K8S_PLUGIN_LOG_LEVEL CLUSTER_ENDPOINT CLUSTER_NAME
		ENI_CONFIG_ANNOTATION_DEF ENI_CONFIG_LABEL_DEF HOST_CNI_BIN_PATH HOST_CNI_CONFDIR_PATH INTROSPECTION_BIND_ADDRESS`,
		takes{"a text", func(string) bool { return true }})
	return variables
}

// cniHas reports whether a switch is on as a plain value, which can decide what is created.
func (p *plan) cniHas(path string) bool {
	return (&settings{values: p.VpcCNI.Configuration}).on(path)
}

func (b *builder) checkCNI(s *settings) {
	variables := cniVariables(b.IPFamily)
	names := slices.Sorted(maps.Keys(variables))
	for _, key := range s.keys("") {
		s.refuse(slices.Contains(names, key), key, `is a variable, which the add-on does not take here; move it into "env"`)
	}
	for _, env := range []string{"env.", "init.env."} {
		for _, name := range s.keys(env) {
			meant, slip := node.Meant(name, names)
			s.refuse(slip, env+name, "is not a variable of the CNI; write %s", meant)
			if t, known := variables[name]; known {
				value := s.at(env + name)
				text, isText := scalarText(value)
				s.refuse(value.IsValid() && (!isText || text != "" && !t.accepts(text)), env+name, "is %q; give %s, as a text", text, t.what)
			}
		}
	}
	s.unsure = false
	b.checkCNICompanions(s)
	b.checkCustomNetworks(s)
	s.err = errors.Join(s.err, b.checkPodZones())
}

func (b *builder) checkCNICompanions(s *settings) {
	const egress, bandwidth, mode = "env.ENABLE_V6_EGRESS", "env.ENABLE_BANDWIDTH_PLUGIN", "env.NETWORK_POLICY_ENFORCING_MODE"
	ipv6 := b.IPFamily == components.IPv6
	for _, path := range []string{podENI, agentLogs} {
		s.refuse(s.on(path) && !b.cniHas(path), path, "is an Output, but decides which rights a role gets; give it as a plain value")
	}
	s.refuse(s.on(earlyDemux) && !s.on("init."+earlyDemux), earlyDemux, `is read only by the init container; move it into "init": {"env": {…}}`)
	s.refuse(s.on(egress) && !s.on("init."+egress), egress, `needs the same in "init": {"env": {…}}; add it there`)
	s.refuse(s.on(egress) && !b.network.Connectivity.DualStack, egress, "needs nodes with IPv6 addresses; set IPv6 in the network's arguments, or remove it")
	for _, family := range []struct {
		path   string
		wanted bool
	}{{"env.ENABLE_IPv4", !ipv6}, {"env.ENABLE_IPv6", ipv6}} {
		s.refuse(family.wanted && s.off(family.path) || !family.wanted && s.on(family.path), family.path, "contradicts IPFamily, which is %s; remove it", b.IPFamily)
	}
	s.refuse(ipv6 && s.off(prefixSwitch), prefixSwitch, "is off, and the CNI of an IPv6 cluster does not start without it; remove it")
	isZero := func(name string) bool { return cmp.Or(s.text("env."+name), "0") == "0" }
	s.refuse((ipv6 || s.on(prefixSwitch)) && s.text("env.WARM_PREFIX_TARGET") == "0" && isZero("WARM_IP_TARGET") && isZero("MINIMUM_IP_TARGET"),
		"env.WARM_PREFIX_TARGET", "is 0, with which the CNI does not start; raise it, or set WARM_IP_TARGET or MINIMUM_IP_TARGET")

	s.refuse(s.on(bandwidth) && s.on(networkPolicyKey), bandwidth, "breaks the enforcing of NetworkPolicies; remove it, or set PodNetwork.NoNetworkPolicy")
	s.refuse(s.off("nodeAgent.enabled") && s.on(networkPolicyKey), "nodeAgent.enabled", "is off, so no NetworkPolicy would be enforced; remove it, or set PodNetwork.NoNetworkPolicy")
	s.refuse(s.text(mode) == "strict" && !s.on(networkPolicyKey), mode, `is "strict", but NetworkPolicies are not enforced; remove it, or set PodNetwork.NetworkPolicy`)
	proxy := &settings{values: b.KubeProxy.Configuration, faults: b.faults}
	s.refuse(s.on(podENI) && proxy.text("mode") == "ipvs" && s.text(podGroupMode) != "standard",
		podENI, `does not work with KubeProxy's mode "ipvs" as it is; set POD_SECURITY_GROUP_ENFORCING_MODE to "standard"`)
}

// checkCustomNetworks wants an ENIConfig for each node. Only the add-on can make those before the groups, which are not ready without.
func (b *builder) checkCustomNetworks(s *settings) {
	s.refuse(s.on("eniConfig.create") && !s.on(customNetworks), "eniConfig", `makes ENIConfigs that nothing reads; set AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG in "env", or remove it`)
	if !s.on(customNetworks) {
		return
	}
	s.refuse(b.IPFamily == components.IPv6, customNetworks, "is on, and the CNI of an IPv6 cluster does not start with it; remove it")
	made := s.on("eniConfig.create") && len(s.keys("eniConfig.subnets")) > 0
	if s.unsure || b.IPFamily == components.IPv6 {
		return
	}
	s.refuse(!made && len(b.groups) > 0, customNetworks, `is on, but no ENIConfig would exist before the nodes, so they would never be ready; `+
		`set PodNetwork.SubnetSet instead, or have "eniConfig" make them`)
	for _, g := range b.groups {
		b.checkENIConfigs(s, g)
	}
}

// checkENIConfigs is asked for the add-on and for the group, since either may be what changes.
func (b *builder) checkENIConfigs(s *settings, g nodeGroup) {
	configs, label := s.keys("eniConfig.subnets"), cmp.Or(s.text(configLabel), "k8s.amazonaws.com/eniConfig")
	if made := s.on(customNetworks) && s.on("eniConfig.create") && len(configs) > 0; !made || s.unsure {
		return
	}
	needed := []string{cmp.Or(g.Labels["vpc.amazonaws.com/externalEniConfig"], g.Labels[label], "default")}
	switch {
	case label == zoneLabel:
		needed = b.site.Zones(g.SubnetIDs)
	case node.Under(label, "kubernetes.io", "k8s.aws", "eks.amazonaws.com"), g.UserData != nil && g.Labels[label] == "":
		// Something else labels the nodes.
		return
	}
	needed = slices.DeleteFunc(slices.Clone(needed), func(name string) bool { return slices.Contains(configs, name) })
	s.refuse(len(needed) > 0, "eniConfig.subnets", "lacks %q, which the nodes of %s would look for by their label %s; add that, or for one entry a zone set ENI_CONFIG_LABEL_DEF to %q",
		needed, check.Key("NodeGroups", g.key), label, zoneLabel)
}
