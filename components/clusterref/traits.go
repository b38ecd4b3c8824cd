package clusterref

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/output"
)

// These keys are all optional. An object without them is a lasting IPv4 cluster on node groups that reaches the internet.
const (
	authenticationKey = "authenticationMode"
	subnetsKey        = "privateSubnetIds"
	familyKey         = "ipFamily"
	cniRoleKey        = "cniHasRole"
	disposableKey     = "disposable"

	connectivityKey, dualStackKey, isolatedKey, noPublicSubnetsKey, endpointsKey = "connectivity", "dualStack", "isolated", "noPublicSubnets", "endpoints"

	computeKey, autoModeKey, noNodeGroupsKey = "compute", "autoMode", "noNodeGroups"
	fargateKey, namespaceKey, labelsKey      = "fargate", "namespace", "labels"

	podNetworkKey, subnetSetKey, securityGroupsKey = "podNetwork", "subnetSet", "securityGroups"

	mirrorsKey, imagesKey, chartsKey, filesKey = "mirrors", "images", "charts", "files"
)

// sparse is an object that leaves out what is false or empty.
type sparse pulumi.Map

func (s sparse) put(key string, wanted bool, value pulumi.Input) sparse {
	if wanted {
		s[key] = value
	}
	return s
}

func (s sparse) flag(key string, value bool) sparse {
	return s.put(key, value, pulumi.Bool(true))
}

func (s sparse) text(key, value string) sparse {
	return s.put(key, value != "", pulumi.String(value))
}

func (s sparse) object(key string, inner sparse) sparse {
	return s.put(key, len(inner) > 0, pulumi.Map(inner))
}

func describeTraits(object pulumi.Map, info components.ClusterInfo) {
	var endpoints pulumi.StringArray
	for _, endpoint := range info.Connectivity.Endpoints {
		endpoints = append(endpoints, pulumi.String(endpoint))
	}
	var selectors pulumi.Array
	for _, s := range info.Compute.Fargate {
		selectors = append(selectors, pulumi.Map(sparse{}.text(namespaceKey, s.Namespace).put(labelsKey, len(s.Labels) > 0, pulumi.ToStringMap(s.Labels))))
	}
	sparse(object).
		put(authenticationKey, !check.IsUnset(info.AuthenticationMode), info.AuthenticationMode).
		put(subnetsKey, !check.IsUnset(info.PrivateSubnetIDs), info.PrivateSubnetIDs).
		text(familyKey, string(info.IPFamily)).
		flag(cniRoleKey, info.CNIHasRole).
		flag(disposableKey, info.Disposable).
		object(connectivityKey, sparse{}.
			flag(dualStackKey, info.Connectivity.DualStack).
			flag(isolatedKey, info.Connectivity.Isolated).
			flag(noPublicSubnetsKey, info.Connectivity.NoPublicSubnets).
			put(endpointsKey, len(endpoints) > 0, endpoints)).
		object(podNetworkKey, sparse{}.
			text(subnetSetKey, info.PodNetwork.SubnetSet).
			flag(securityGroupsKey, info.PodNetwork.SecurityGroups)).
		object(computeKey, sparse{}.
			flag(autoModeKey, info.Compute.AutoMode).
			flag(noNodeGroupsKey, info.Compute.NoNodeGroups).
			put(fargateKey, len(selectors) > 0, selectors)).
		object(mirrorsKey, sparse{}.
			put(imagesKey, info.Mirrors.Images != nil, info.Mirrors.Images).
			text(chartsKey, info.Mirrors.Charts).
			text(filesKey, info.Mirrors.Files))
}

// optional reads keys that may be missing, as their zero values.
type optional struct {
	cluster.Exported
}

func anyText(text string) (string, error) {
	return text, nil
}

func (o optional) flag(key string) bool {
	return o.Has(key) && o.Bool(key)
}

func (o optional) text(key string) string {
	if !o.Has(key) {
		return ""
	}
	return o.Text(key, anyText)
}

func (o optional) object(key string) optional {
	if !o.Has(key) {
		return optional{}
	}
	return optional{o.Object(key)}
}

func (o optional) list(key string) (cluster.Exported, []string) {
	if !o.Has(key) {
		return cluster.Exported{}, nil
	}
	return o.List(key)
}

func readTraits(ctx *pulumi.Context, f *check.Faults, exported cluster.Exported, info *components.ClusterInfo) {
	const origin = "the other stack's "
	object := optional{exported}
	if object.Has(authenticationKey) {
		info.AuthenticationMode = output.Tied(ctx, object.Input(authenticationKey, anyText))
	}
	if subnets, entries := object.list(subnetsKey); len(entries) > 0 {
		var ids pulumi.StringArray
		for _, entry := range entries {
			ids = append(ids, output.Tied(ctx, subnets.Input(entry, check.ID("subnet"))))
		}
		info.PrivateSubnetIDs = ids.ToStringArrayOutput()
	}
	info.IPFamily = check.OneOf(f, origin+familyKey, components.IPFamily(object.text(familyKey)), components.IPv4, components.IPv4, components.IPv6)
	info.CNIHasRole, info.Disposable = object.flag(cniRoleKey), object.flag(disposableKey)
	info.Connectivity = readConnectivity(object.object(connectivityKey))
	info.Compute = readCompute(object.object(computeKey))
	pods := object.object(podNetworkKey)
	info.PodNetwork = components.PodNetwork{SubnetSet: pods.text(subnetSetKey), SecurityGroups: pods.flag(securityGroupsKey)}

	mirrors := object.object(mirrorsKey)
	info.Mirrors = components.Mirrors{Charts: mirrors.text(chartsKey), Files: mirrors.text(filesKey)}
	if mirrors.Has(imagesKey) {
		info.Mirrors.Images = mirrors.Input(imagesKey, anyText)
	}
	info.Mirrors = check.Mirrors(f, origin+"Mirrors", info.Mirrors)
}

func readConnectivity(o optional) components.Connectivity {
	c := components.Connectivity{DualStack: o.flag(dualStackKey), Isolated: o.flag(isolatedKey), NoPublicSubnets: o.flag(noPublicSubnetsKey)}
	endpoints, entries := o.list(endpointsKey)
	for _, entry := range entries {
		c.Endpoints = append(c.Endpoints, components.Endpoint(endpoints.Text(entry, check.NotBlank)))
	}
	return c
}

func readCompute(o optional) components.Compute {
	c := components.Compute{AutoMode: o.flag(autoModeKey), NoNodeGroups: o.flag(noNodeGroupsKey)}
	selectors, entries := o.list(fargateKey)
	for _, entry := range entries {
		exported := optional{selectors.Object(entry)}
		selector := components.FargateSelector{Namespace: exported.Text(namespaceKey, check.NotBlank)}
		if labels := exported.object(labelsKey); len(labels.Keys()) > 0 {
			selector.Labels = map[string]string{}
			for _, key := range labels.Keys() {
				selector.Labels[key] = labels.text(key)
			}
		}
		c.Fargate = append(c.Fargate, selector)
	}
	return c
}
