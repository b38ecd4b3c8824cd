package clusterref

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/foreign"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
)

// OutputsArgs describes a cluster by Outputs, which a first preview need not know. Only Name is required.
type OutputsArgs struct {
	// Name is the cluster's name in the AWS provider's account and region. Required.
	Name pulumi.StringInput
	// After has what pods and the sign-in need, such as node groups and access entries. Kubernetes objects are created after
	// them and deleted before them. Omitted, objects wait only for the Outputs given here.
	After []pulumi.Resource

	// ARN, Endpoint, CertificateAuthority, in base64, Version and VpcID are the cluster's. Give Version if this program upgrades
	// the cluster, so that a preview shows what follows from that. Omitted, each is looked up once the cluster exists.
	ARN, Endpoint, CertificateAuthority, Version, VpcID pulumi.StringInput
	// OIDCProviderARN is IAM's provider for the cluster's issuer. Give it if this program creates it. Omitted, it is looked up,
	// and a cluster without one is refused.
	OIDCProviderARN pulumi.StringInput
	// NodeSecurityGroupID is the group that the nodes use. Omitted, it is found from the running nodes.
	NodeSecurityGroupID pulumi.StringInput
	// PrivateSubnetIDs are where new nodes and mount targets go. Omitted, a component that needs subnets asks for them itself.
	PrivateSubnetIDs pulumi.StringArrayInput

	// IPFamily repeats the cluster's, which components need before it resolves. One that differs is refused. Omitted, it is IPv4.
	IPFamily components.IPFamily
	// Compute repeats the cluster's Auto Mode, which is checked likewise, and its Fargate selectors.
	// Omitted, the cluster is taken to have only node groups.
	Compute components.Compute
	// Connectivity, PodNetwork, Mirrors, Disposable, Kubeconfig and Roles are as in [NameArgs], also when omitted.
	Connectivity components.Connectivity
	PodNetwork   components.PodNetwork
	Mirrors      components.Mirrors
	Disposable   bool
	Kubeconfig   components.KubeconfigOptions
	Roles        components.RoleOptions
}

// FromOutputs takes a cluster of pulumi-eks, of plain resources or of any other code that gives its name as an Output, and
// creates nothing but a Kubernetes provider. It does not wait: what is wrong with the cluster stops whatever uses it.
func FromOutputs(ctx *pulumi.Context, name string, args *OutputsArgs, opts ...pulumi.ResourceOption) (*Cluster, error) {
	f := check.New(ctx, "clusterref", name)
	given, stated := check.OrZero(args).resolve(f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	c := &Cluster{}
	if err := ctx.RegisterComponentResource(token, name, c, opts...); err != nil {
		return nil, err
	}
	l := newLateLookup(f, c, given)
	cluster.WarnAboutSignIn(ctx, f, c, stated.Kubeconfig, l.caller())

	info := stated.Into(components.ClusterInfo{
		Name:                 l.clusterName,
		ARN:                  l.orRead(given.ARN, func(d description) string { return d.ARN }),
		Endpoint:             l.ifAsStated(stated, l.orRead(given.Endpoint, func(d description) string { return d.Endpoint })),
		CertificateAuthority: l.orRead(given.CertificateAuthority, func(d description) string { return first(d.Authorities).Data }),
		Version:              l.orRead(given.Version, func(d description) string { return d.Version }),
		VpcID:                l.orRead(given.VpcID, func(d description) string { return d.VPC.ID }),
		NodeSecurityGroupID:  l.orFind(given.NodeSecurityGroupID, (*lookup).soleNodeSecurityGroup),
		OIDCProviderARN:      l.orFind(given.OIDCProviderARN, l.existingOIDCProvider),
		AuthenticationMode:   l.authenticationMode(),
		Ready:                given.After,
		Ledger:               ledger.Shared(f, c),
	})
	if given.PrivateSubnetIDs != nil {
		info.PrivateSubnetIDs = given.PrivateSubnetIDs.ToStringArrayOutput()
	}
	if err := c.complete(ctx, name, f, info, stated.Kubeconfig, cluster.AgentUnknown); err != nil {
		return nil, err
	}
	return c, nil
}

func (args OutputsArgs) resolve(f *check.Faults) (OutputsArgs, foreign.Stated) {
	args.Name = f.String("Name", args.Name, func(text string) (string, error) {
		if text = strings.TrimSpace(text); !namePattern.MatchString(text) {
			return "", fmt.Errorf("is %q; give the cluster's name in AWS, and its ARN as ARN", text)
		}
		return text, nil
	})
	args.After = slices.Clone(args.After)
	for i, resource := range args.After {
		if check.IsNil(resource) || check.IsUnset(resource.URN()) {
			f.Add(check.Index("After", i), "is missing; pass a registered resource, such as a node group")
		}
	}
	args.ARN = f.OptionalString("ARN", args.ARN, clusterARN)
	args.Endpoint = f.OptionalString("Endpoint", args.Endpoint, endpoint)
	args.CertificateAuthority = f.OptionalString("CertificateAuthority", args.CertificateAuthority, check.NotBlank)
	args.Version = f.OptionalString("Version", args.Version, check.NotBlank)
	args.VpcID = f.OptionalString("VpcID", args.VpcID, check.ID("vpc"))
	args.OIDCProviderARN = f.OptionalString("OIDCProviderARN", args.OIDCProviderARN, func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			return "", errors.New("is empty, so no pod could assume a role; create an OIDC provider, as pulumi-eks does with CreateOidcProvider")
		}
		return check.ARNOf("iam", "oidc-provider/")(text)
	})
	args.NodeSecurityGroupID = f.OptionalString("NodeSecurityGroupID", args.NodeSecurityGroupID, check.ID("sg"))
	args.PrivateSubnetIDs = f.Strings("PrivateSubnetIDs", args.PrivateSubnetIDs, check.ID("subnet"))
	return args, foreign.Stated{
		IPFamily: args.IPFamily, Compute: args.Compute, Connectivity: args.Connectivity, PodNetwork: args.PodNetwork,
		Mirrors: args.Mirrors, Disposable: args.Disposable, Kubeconfig: args.Kubeconfig, Roles: args.Roles,
	}.Resolve(f)
}

// ifAsStated stops the Kubernetes provider, and so every object, if the arguments misdescribe the cluster.
func (l *lateLookup) ifAsStated(stated foreign.Stated, endpoint pulumi.StringOutput) pulumi.StringOutput {
	return output.Tied(l.ctx, endpoint).ApplyT(func(endpoint string) (string, error) {
		found, err := l.described()
		switch d := found.cluster; {
		case err != nil && !found.unread:
			return "", err
		case err != nil:
			// A fact that was left to the look-up fails by itself.
			l.faults.Warn(l.parent, "the cluster could not be read, so the arguments went unchecked: %v", err)
		case d.Endpoint == "":
		case !strings.EqualFold(d.Endpoint, endpoint):
			return "", l.faults.Errorf("Endpoint", "is %q, but the cluster %q has %s; take Name and Endpoint from one cluster, and pass its AWS provider with pulumi.Provider", endpoint, d.Name, d.Endpoint)
		default:
			auto := first(d.AutoMode).Enabled
			if auto != stated.Compute.AutoMode && l.mayChange() {
				l.faults.Warn(l.parent, "Compute.AutoMode is %t but the cluster's is %t; unless this update changes the cluster's, `up` will refuse it", !auto, auto)
				auto = !auto
			}
			return endpoint, stated.Match(l.faults, first(d.Networks).Family, auto)
		}
		return endpoint, nil
	}).(pulumi.StringOutput)
}
