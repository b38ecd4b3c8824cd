package externaldns

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
)

// StackPart makes the instance a [components.Exportable]. Only clusterref.Export calls it.
func (d *ExternalDns) StackPart() components.StackPart {
	return components.StackPart{Key: cluster.ExternalDNSKey, Instance: d.info.Name, Fields: cluster.DescribeDNS(d.info), Cluster: d.info.Cluster, Ready: d.info.Ready}
}

// StackArgs chooses an instance that another stack has exported. A nil *StackArgs omits every field.
type StackArgs struct {
	// Name is the name that the instance was first given in [New], before any rename. Omitted, there must be only one.
	Name string
	// ZoneProvider is an AWS provider for the account of the zones, if the instance has [OtherAccount].
	// Omitted, an HttpsIngress in such zones must be given its certificate.
	ZoneProvider pulumi.ProviderResource
}

// FromStack returns an instance that was exported with cluster, the result of clusterref.FromStack.
// Pulumi keeps no order between stacks: destroy this stack before the one that runs the instance.
func FromStack(eksCluster components.Cluster, args *StackArgs) (components.DNS, error) {
	f := check.New(nil, "externaldns", "FromStack")
	given := check.OrZero(args)
	f.OptionalProvider("ZoneProvider", given.ZoneProvider)
	object, ok := cluster.ExportedOf(f, eksCluster)
	if ok && !object.Has(cluster.ExternalDNSKey) {
		object.Fault("lacks the key %q; pass the ExternalDns to clusterref.Export and run `pulumi up` there", cluster.ExternalDNSKey)
	}
	if err := f.Err(); err != nil {
		return nil, err
	}

	name := object.Object(cluster.ExternalDNSKey).Choose(given.Name, "instance")
	if err := f.Err(); err != nil {
		return nil, err
	}

	info := cluster.ReadDNS(f, object, name, eksCluster, given.ZoneProvider)
	if err := f.Err(); err != nil {
		return nil, err
	}
	return info, nil
}
