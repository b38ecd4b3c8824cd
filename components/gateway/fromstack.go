package gateway

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
)

// A gateway's keys in the exported object. Stacks store them, so they must never change.
const (
	gatewaysKey = "gateways"

	namespaceKey, hostsKey, hostnameKey      = "namespace", "hosts", "loadBalancerHostname"
	internalKey, restrictedKey, dualStackKey = "internal", "restricted", "dualStack"
	// controllerKey has the controller's namespaceKey and accountKey.
	controllerKey, accountKey = "controller", "serviceAccount"
	// These are left out where the gateway has none. dnsKey is the name of the instance.
	externalKey, issuedKey, dnsKey, weightKey = "externalHosts", "issuedFor", "dns", "dnsWeight"
)

// StackPart makes the gateway a [components.Exportable]. Only clusterref.Export calls it.
func (g *Gateway) StackPart() components.StackPart {
	info := g.info
	if info.Controller == nil {
		return components.StackPart{}
	}
	controller := info.Controller.ControllerInfo()
	fields := pulumi.Map{
		namespaceKey: pulumi.String(info.Namespace), hostsKey: pulumi.ToStringArrayMap(info.Hosts), hostnameKey: info.LoadBalancerHostname,
		internalKey: pulumi.Bool(info.Internal), restrictedKey: pulumi.Bool(info.Restricted), dualStackKey: pulumi.Bool(info.DualStack),
		controllerKey: pulumi.ToStringMap(map[string]string{namespaceKey: controller.Namespace, accountKey: controller.ServiceAccount}),
	}
	for key, names := range map[string][]string{externalKey: info.ExternalHosts, issuedKey: info.IssuedFor} {
		if len(names) > 0 {
			fields[key] = pulumi.ToStringArray(names)
		}
	}
	if info.DNS != nil {
		fields[dnsKey] = pulumi.String(info.DNS.DNSInfo().Name)
	}
	if info.DNSWeight != nil {
		fields[weightKey] = pulumi.Int(*info.DNSWeight)
	}
	return components.StackPart{Key: gatewaysKey, Instance: info.Name, Fields: fields, Cluster: controller.Cluster, Ready: info.Ready}
}

// StackArgs chooses a gateway that another stack has exported. A nil *StackArgs omits every field.
type StackArgs struct {
	// Name is [Gateway.Name]: the name that the gateway was first given in [New], as a DNS label. Omitted, there must be only one.
	Name string
	// ZoneProvider is an AWS provider for the account of the zones, if its ExternalDns has OtherAccount. Omitted,
	// records in such zones are not confirmed.
	ZoneProvider pulumi.ProviderResource
}

// FromStack returns a gateway that was exported, together with its ExternalDns, with cluster, the result of clusterref.FromStack.
// Destroy this stack before the one that has the gateway, whose guard refuses while routes are attached.
func FromStack(eksCluster components.Cluster, args *StackArgs) (components.Gateway, error) {
	f := check.New(nil, "gateway", "FromStack")
	given := check.OrZero(args)
	f.OptionalProvider("ZoneProvider", given.ZoneProvider)
	object, ok := cluster.ExportedOf(f, eksCluster)
	if ok && !object.Has(gatewaysKey) {
		object.Fault("lacks the key %q; pass the Gateway to clusterref.Export and run `pulumi up` there", gatewaysKey)
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	gateways := object.Object(gatewaysKey)
	name := gateways.Choose(given.Name, "gateway")
	if err := f.Err(); err != nil {
		return nil, err
	}

	fields := gateways.Object(name)
	info := read(fields, eksCluster)
	info.Name = name
	if fields.Has(dnsKey) {
		instance := fields.Text(dnsKey, check.NotBlank)
		if !object.Has(cluster.ExternalDNSKey) || !object.Object(cluster.ExternalDNSKey).Has(instance) {
			object.Fault("lacks the gateway's ExternalDns %q; pass that to clusterref.Export too, and run `pulumi up` there", instance)
		} else {
			info.DNS = cluster.ReadDNS(f, object, instance, eksCluster, given.ZoneProvider)
		}
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	return info, nil
}

func read(fields cluster.Exported, eksCluster components.Cluster) components.GatewayInfo {
	hostsAt := func(object cluster.Exported, key string) (names []string) {
		if object.Has(key) {
			list, entries := object.List(key)
			for _, entry := range entries {
				names = append(names, list.Text(entry, check.Host))
			}
		}
		return names
	}
	controller := fields.Object(controllerKey)
	info := components.GatewayInfo{
		Controller: components.ControllerInfo{
			Cluster: eksCluster, Options: pulumi.Provider(eksCluster.ClusterInfo().Provider),
			Namespace: controller.Text(namespaceKey, check.DNSLabel), ServiceAccount: controller.Text(accountKey, check.ObjectName),
		},
		Namespace: fields.Text(namespaceKey, check.DNSLabel), Hosts: map[string][]string{},
		ExternalHosts: hostsAt(fields, externalKey), IssuedFor: hostsAt(fields, issuedKey),
		Internal: fields.Bool(internalKey), Restricted: fields.Bool(restrictedKey), DualStack: fields.Bool(dualStackKey),
		LoadBalancerHostname: fields.Input(hostnameKey, func(text string) (string, error) { return text, nil }).ToStringOutput(),
	}
	granted := fields.Object(hostsKey)
	for _, namespace := range granted.Keys() {
		info.Hosts[namespace] = hostsAt(granted, namespace)
	}
	if fields.Has(weightKey) {
		number, _ := fields.Number(weightKey)
		weight := int(number)
		info.DNSWeight = &weight
	}
	return info
}
