package ekskittest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/ekskit/components/internal/naming"
)

// ExistingCluster is a cluster that is there before the program runs.
type ExistingCluster struct {
	// Name is what clusterref.ByName finds it by. Required.
	Name string
	// Region defaults to that of [Options].
	Region string
	// Stack is a stack that exports it as "cluster" with an AlbController, for clusterref.FromStack.
	Stack string
	// Zones are the public zones of an ExternalDns called "dns", which Stack then exports too.
	Zones []string
	// GatewayHosts are the Hosts of a public gateway called "edge", which Stack then exports too.
	GatewayHosts map[string][]string

	// NoOIDCProvider says that IAM has no OIDC provider for it, unless Options.Previous made one.
	NoOIDCProvider bool
	// PodIdentityAgent says that it has the agent. So does an add-on in Options.Previous.
	PodIdentityAgent bool
	// NodeSecurityGroupID is the group of its one node. It defaults to the group that EKS made.
	NodeSecurityGroupID string
	// IPv6 and AutoMode say that it has them. Its Stack exports an Auto Mode cluster without an AlbController.
	IPv6, AutoMode bool
	// AuthenticationMode defaults to "API".
	AuthenticationMode string
}

const agentAddon = "eks-pod-identity-agent"

// existing is an ExistingCluster with what AWS has computed for it.
type existing struct {
	ExistingCluster
	place
	Resource
}

func (m *monitor) clusters() []existing {
	var clusters []existing
	for _, c := range m.options.Clusters {
		p := placeOf(cmp.Or(c.Region, m.options.Region))
		inputs := map[string]any{"name": c.Name, "vpcConfig": map[string]any{"endpointPrivateAccess": true}}
		if c.IPv6 {
			inputs["kubernetesNetworkConfig"] = map[string]any{"ipFamily": "ipv6"}
		}
		_, outputs := p.create(Resource{Type: "aws:eks/cluster:Cluster", Name: c.Name, Inputs: inputs})
		outputs["computeConfig"] = map[string]any{"enabled": c.AutoMode}
		outputs["accessConfig"] = map[string]any{"authenticationMode": cmp.Or(c.AuthenticationMode, "API")}
		outputs["version"], outputs["status"], outputs["certificateAuthorities"] = "1.35", "ACTIVE", []any{outputs["certificateAuthority"]}
		e := existing{c, p, Resource{Inputs: outputs}}
		e.NodeSecurityGroupID = cmp.Or(c.NodeSecurityGroupID, e.Text("vpcConfig.clusterSecurityGroupId"))
		clusters = append(clusters, e)
	}
	return clusters
}

func (e existing) oidcProviderARN() string {
	return e.arn("iam", "oidc-provider/"+strings.TrimPrefix(e.Text("identities[0].oidcs[0].issuer"), "https://"))
}

// exported is what clusterref.Export writes.
func (e existing) exported() map[string]any {
	object := map[string]any{
		"ekskitFormat":           1,
		"name":                   e.Text("name"),
		"arn":                    e.Text("arn"),
		"endpoint":               e.Text("endpoint"),
		"certificateAuthority":   e.Text("certificateAuthority.data"),
		"kubernetesVersion":      e.Text("version"),
		"vpcId":                  e.Text("vpcConfig.vpcId"),
		"nodeSecurityGroupId":    e.NodeSecurityGroupID,
		"oidcProviderArn":        e.oidcProviderARN(),
		"podIdentityAgent":       e.PodIdentityAgent,
		"loadBalancerController": map[string]any{"bindingOnly": false, "ingressClass": "alb"},
	}
	object["authenticationMode"], object["ipFamily"] = e.Text("accessConfig.authenticationMode"), e.Text("kubernetesNetworkConfig.ipFamily")
	if e.AutoMode {
		object["compute"], object["podIdentityAgent"] = map[string]any{"autoMode": true, "noNodeGroups": true}, true
		delete(object, "loadBalancerController")
	}
	var zones []any
	for _, zone := range e.Zones {
		zones = append(zones, map[string]any{"name": zone, "id": zoneID(zone), "private": false})
	}
	sources := []any{"ingress", "service"}
	if len(e.GatewayHosts) > 0 {
		gateway := map[string]any{
			"namespace": "kube-system", "hosts": e.GatewayHosts, "internal": false, "restricted": false, "dualStack": e.IPv6, "loadBalancerHostname": e.balancerName("edge"),
			"controller": map[string]any{"namespace": "kube-system", "serviceAccount": "aws-load-balancer-controller"},
		}
		if len(zones) > 0 {
			gateway["dns"] = "dns"
		}
		object["gateways"], sources = map[string]any{"edge": gateway}, append(sources, "gateway-grpcroute", "gateway-httproute")
	}
	if len(zones) > 0 {
		object["externalDns"] = map[string]any{"dns": map[string]any{
			"zones": zones, "sources": sources, "managesApex": e.partition != "aws-us-gov", "otherAccount": false,
			"ownerId": naming.Unique(e.Text("name")+"-dns", 63, Account, e.region, e.Text("name"), "dns"),
		}}
	}
	return object
}

func (m *monitor) stackOutputs(name string) (map[string]any, error) {
	if outputs, given := m.options.Stacks[name]; given {
		return outputs, nil
	}
	for _, e := range m.clusters() {
		if e.Stack == name {
			return map[string]any{"cluster": e.exported()}, nil
		}
	}
	return nil, fmt.Errorf("unknown stack %q; give it in Options.Stacks or Options.Clusters", name)
}

// lookUp answers the functions that find what exists already, and returns nil for the others.
func (m *monitor) lookUp(invoke Invoke) (map[string]any, error) {
	args, here := Resource{Inputs: invoke.Args}, m.place(invoke.Provider)
	clusters := slices.DeleteFunc(m.clusters(), func(e existing) bool { return e.place != here })
	find := func(path, value string) (existing, bool) {
		i := slices.IndexFunc(clusters, func(e existing) bool { return e.Text(path) == value })
		if i < 0 {
			return existing{}, false
		}
		return clusters[i], true
	}
	switch invoke.Token {
	case "aws:eks/getClusters:getClusters":
		names := []any{}
		for _, e := range clusters {
			names = append(names, e.Text("name"))
		}
		for _, r := range m.previous {
			if isCluster(r, here, r.Text("name")) {
				names = append(names, r.Text("name"))
			}
		}
		return map[string]any{"names": names}, nil
	case "aws:eks/getCluster:getCluster":
		if e, found := find("name", args.Text("name")); found {
			return described(e.Inputs), nil
		}
		if r, found := m.ownCluster(here, args.Text("name")); found {
			return described(r.Outputs), nil
		}
		return nil, fmt.Errorf("reading EKS Cluster (%s): couldn't find resource", args.Text("name"))
	case "aws:ec2/getVpc:getVpc", "aws:ec2/getSubnet:getSubnet":
		if id := args.Text("id"); id != "" {
			return m.lookUpNetwork(invoke.Token, id, here), nil
		}
	case "aws:cloudwatch/getLogGroup:getLogGroup":
		for _, r := range m.previous {
			if r.Type == "aws:cloudwatch/logGroup:LogGroup" && r.Text("name") == args.Text("name") {
				return r.Outputs, nil
			}
		}
		return nil, fmt.Errorf("reading CloudWatch Logs Log Group (%s): empty result", args.Text("name"))
	case "aws:eks/getAddon:getAddon":
		e, _ := find("name", args.Text("clusterName"))
		return m.addon(e, args)
	case "aws:iam/getOpenIdConnectProvider:getOpenIdConnectProvider":
		if github := here.arn("iam", "oidc-provider/token.actions.githubusercontent.com"); args.Text("arn") == github {
			return map[string]any{"arn": github, "clientIdLists": []any{"sts." + here.dnsSuffix}}, nil
		}
		return m.oidcProvider(args.Text("arn"), args.Text("url"))
	case "aws:ec2/getInstances:getInstances", "aws:ec2/getSecurityGroups:getSecurityGroups":
		filters := filtersOf(args)
		if e, found := find("vpcConfig.vpcId", filters["vpc-id"]); found {
			return map[string]any{"ids": e.ids(invoke.Token, filters)}, nil
		}
	}
	return nil, nil
}

// ownCluster finds a cluster that the program itself has created, in this run or the previous one.
func (m *monitor) ownCluster(here place, name string) (Resource, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, resources := range []map[string]Resource{m.byURN, m.previous} {
		for _, r := range resources {
			if isCluster(r, here, name) {
				return r, true
			}
		}
	}
	return Resource{}, false
}

func isCluster(r Resource, here place, name string) bool {
	return r.Type == "aws:eks/cluster:Cluster" && r.Outputs["arn"] == here.arn("eks", "cluster/"+name)
}

// described is a cluster as a look-up gives it, with a private endpoint unless it says otherwise.
func described(cluster map[string]any) map[string]any {
	vpc := map[string]any{"endpointPrivateAccess": true}
	given, _ := cluster["vpcConfig"].(map[string]any)
	maps.Copy(vpc, given)
	cluster = maps.Clone(cluster)
	cluster["vpcConfig"] = vpc
	if authority := cluster["certificateAuthority"]; authority != nil {
		cluster["certificateAuthorities"] = []any{authority}
	}
	for _, block := range []string{"accessConfig", "computeConfig", "kubernetesNetworkConfig"} {
		if cluster[block] != nil {
			cluster[block+"s"] = []any{cluster[block]}
		}
	}
	return cluster
}

func (m *monitor) addon(e existing, args Resource) (map[string]any, error) {
	found := e.PodIdentityAgent && args.Text("addonName") == agentAddon
	for _, r := range m.previous {
		found = found || r.Type == "aws:eks/addon:Addon" && r.Text("clusterName") == args.Text("clusterName") && r.Text("addonName") == args.Text("addonName")
	}
	if !found {
		return nil, fmt.Errorf("reading EKS Add-On (%s:%s): couldn't find resource", args.Text("clusterName"), args.Text("addonName"))
	}
	return args.Inputs, nil
}

func (m *monitor) oidcProvider(arn, url string) (map[string]any, error) {
	wanted := func(candidate string) bool {
		return candidate == arn || url != "" && strings.HasSuffix(candidate, ":oidc-provider/"+strings.TrimPrefix(url, "https://"))
	}
	for _, r := range m.previous {
		if r.Type == "aws:iam/openIdConnectProvider:OpenIdConnectProvider" && r.ID != "" && wanted(r.ID) {
			return r.Outputs, nil
		}
	}
	for _, e := range m.clusters() {
		if !e.NoOIDCProvider && wanted(e.oidcProviderARN()) {
			return map[string]any{"arn": e.oidcProviderARN(), "clientIdLists": []any{"sts.amazonaws.com"}}, nil
		}
	}
	if url != "" {
		return nil, fmt.Errorf("finding IAM OIDC Provider by url (%s): not found", url)
	}
	return nil, errors.New("reading IAM OIDC Provider: operation error IAM: GetOpenIDConnectProvider, NoSuchEntity")
}

// filtersOf returns the first value of each EC2 filter.
func filtersOf(args Resource) map[string]string {
	filters := map[string]string{}
	entries, _ := args.Inputs["filters"].([]any)
	for i := range entries {
		filters[args.Text(fmt.Sprintf("filters[%d].name", i))] = args.Text(fmt.Sprintf("filters[%d].values[0]", i))
	}
	return filters
}

// ids lists the cluster's node, or the groups that have its tag.
func (e existing) ids(token string, filters map[string]string) []string {
	group := filters["instance.group-id"]
	switch {
	case filters["tag-key"] != "kubernetes.io/cluster/"+e.Text("name"), group != "" && group != e.NodeSecurityGroupID:
		return []string{}
	case token == "aws:ec2/getInstances:getInstances":
		return []string{"i-" + digest(e.Text("arn"))[:17]}
	}
	return slices.Compact([]string{e.Text("vpcConfig.clusterSecurityGroupId"), e.NodeSecurityGroupID})
}
