package clusterref

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/role"
)

// NameArgs names a cluster that eksctl, Terraform or anything else has made.
type NameArgs struct {
	// Name is the cluster's name in the AWS provider's account and region. Give its ARN instead,
	// and a provider that is elsewhere is refused. Required.
	Name string
	// CreateOIDCProvider creates the cluster's IAM OIDC provider if it has none. Every IRSA role needs it,
	// so a destroy leaves it unless Disposable is set. Omitted, a cluster without one is refused.
	CreateOIDCProvider bool
	// Tags go on an OIDC provider that this stack creates. Omitted, it has none of yours.
	Tags pulumi.StringMap
	// NodeSecurityGroupID is the group that the nodes use. Omitted, it is found from the running nodes.
	NodeSecurityGroupID pulumi.StringInput
	// HasPodIdentityAgent says that the agent is there although it is not an EKS add-on. Omitted, the add-on is looked for.
	HasPodIdentityAgent bool
	// PrivateSubnetIDs are where new nodes go. Omitted, a component that starts nodes asks for subnets itself.
	PrivateSubnetIDs pulumi.StringArrayInput
	// Compute states what AWS's provider cannot look up: the Fargate profiles' selectors, and that there are no
	// node groups. Auto Mode is looked up. Omitted, the cluster is taken to have nodes and no Fargate profile.
	Compute components.Compute
	// Connectivity states what the cluster's VPC can reach. Omitted, it is taken to reach the internet.
	Connectivity components.Connectivity
	// PodNetwork states how the VPC CNI connects pods. Omitted, they are taken to use their nodes' subnets and groups.
	PodNetwork components.PodNetwork
	// Mirrors is the default for every component installed on this cluster. Omitted, they use the public sources.
	Mirrors components.Mirrors
	// Disposable says that the cluster is meant to go, so that nothing on it is protected from deletion or left behind by a
	// destroy. The cluster itself stays its maker's. Omitted, the cluster lasts.
	Disposable bool

	// Kubeconfig chooses the identity that signs in to Kubernetes. Omitted, it is whoever runs the command.
	Kubeconfig components.KubeconfigOptions
	// Roles is the default for every role that components make for this cluster. Omitted, no boundary or path is set.
	Roles components.RoleOptions
}

// ByName looks a cluster up in AWS, and creates a Kubernetes provider for it. It waits for the
// answers, so a cluster that is missing or lacks its OIDC provider is its error, in a preview too.
func ByName(ctx *pulumi.Context, name string, args *NameArgs, opts ...pulumi.ResourceOption) (*Cluster, error) {
	f := check.New(ctx, "clusterref", name)
	l := &lookup{NameArgs: check.OrZero(args).resolve(f), faults: f, name: name}
	if err := f.Err(); err != nil {
		return nil, err
	}
	c := &Cluster{}
	if err := ctx.RegisterComponentResource(token, name, c, opts...); err != nil {
		return nil, err
	}
	l.reader = reader{ctx, c}

	provider, err := l.find()
	if err != nil {
		return nil, err
	}
	oidcProviderARN, err := l.oidcProvider()
	if err != nil {
		return nil, err
	}
	cluster.WarnAboutSignIn(ctx, f, c, l.Kubeconfig, l.fact(provider.callerARN))

	info := components.ClusterInfo{
		Name:                 l.fact(l.cluster.Name),
		ARN:                  l.fact(l.cluster.ARN),
		Endpoint:             l.fact(l.cluster.Endpoint),
		CertificateAuthority: l.fact(first(l.cluster.Authorities).Data),
		Version:              l.fact(l.cluster.Version),
		VpcID:                l.fact(l.cluster.VPC.ID),
		NodeSecurityGroupID:  l.nodeSecurityGroupID(),
		OIDCProviderARN:      oidcProviderARN,
		AuthenticationMode:   output.Tied(ctx, pulumi.String(first(l.cluster.Access).Mode)),
		IPFamily:             components.IPFamily(first(l.cluster.Networks).Family),
		Connectivity:         l.Connectivity,
		PodNetwork:           l.PodNetwork,
		Compute:              l.Compute,
		Disposable:           l.Disposable,
		Mirrors:              l.Mirrors,
		Roles:                l.Roles,
	}
	if l.cluster.ARN != "" {
		info.Ledger = ledger.Shared(f, l.cluster.ARN)
	}
	info.Compute.AutoMode = l.Compute.AutoMode || first(l.cluster.AutoMode).Enabled
	if l.PrivateSubnetIDs != nil {
		info.PrivateSubnetIDs = l.PrivateSubnetIDs.ToStringArrayOutput()
	}
	if err := c.complete(ctx, name, f, info, l.Kubeconfig, l.agent()); err != nil {
		return nil, err
	}
	return c, nil
}

var namePattern = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,99}$`)

func (args NameArgs) resolve(f *check.Faults) NameArgs {
	args.Name = strings.TrimSpace(args.Name)
	if !namePattern.MatchString(shortName(args.Name)) {
		f.Add("Name", "is %q; give a name that `aws eks list-clusters` lists, or the cluster's ARN", args.Name)
	}
	args.Tags = f.Tags("Tags", args.Tags)
	args.NodeSecurityGroupID = f.OptionalString("NodeSecurityGroupID", args.NodeSecurityGroupID, check.ID("sg"))
	args.PrivateSubnetIDs = f.Strings("PrivateSubnetIDs", args.PrivateSubnetIDs, check.ID("subnet"))
	args.Compute.Fargate = check.Selectors(f, "Compute.Fargate", args.Compute.Fargate)
	args.Connectivity = check.Connectivity(f, "Connectivity", args.Connectivity)
	args.Mirrors = check.Mirrors(f, "Mirrors", args.Mirrors)
	args.Kubeconfig = check.SignIn(f, "Kubeconfig", args.Kubeconfig)
	args.Roles = role.CheckOptions(f, "Roles", args.Roles, components.RoleOptions{})
	return args
}

func shortName(nameOrARN string) string {
	if _, err := clusterARN(nameOrARN); err != nil {
		return nameOrARN
	}
	_, name, _ := strings.Cut(nameOrARN, ":cluster/")
	return name
}

// lookup gathers what AWS knows of one cluster.
type lookup struct {
	NameArgs
	reader
	faults *check.Faults
	name   string
	// cluster stays empty in a preview that does not know the AWS provider's configuration yet.
	cluster description
	// unread says that find has failed for want of an answer, and not for what AWS said.
	unread bool
}

// description is the part of getCluster's result that is used.
type description struct {
	Name        string `pulumi:"name"`
	ARN         string `pulumi:"arn"`
	Status      string `pulumi:"status"`
	Endpoint    string `pulumi:"endpoint"`
	Version     string `pulumi:"version"`
	Authorities []struct {
		Data string `pulumi:"data"`
	} `pulumi:"certificateAuthorities"`
	Identities []struct {
		OIDCs []struct {
			Issuer string `pulumi:"issuer"`
		} `pulumi:"oidcs"`
	} `pulumi:"identities"`
	VPC struct {
		ID              string `pulumi:"vpcId"`
		SecurityGroupID string `pulumi:"clusterSecurityGroupId"`
	} `pulumi:"vpcConfig"`
	AutoMode []struct {
		Enabled bool `pulumi:"enabled"`
	} `pulumi:"computeConfigs"`
	Access []struct {
		Mode string `pulumi:"authenticationMode"`
	} `pulumi:"accessConfigs"`
	Networks []struct {
		Family string `pulumi:"ipFamily"`
	} `pulumi:"kubernetesNetworkConfigs"`
}

func (d description) issuerURL() string {
	return first(first(d.Identities).OIDCs).Issuer
}

// oidcProviderARN is what IAM calls the provider of the cluster's issuer. It is empty if the cluster is not known.
func (d description) oidcProviderARN() string {
	cluster, known := check.ParseARN(d.ARN)
	if !known {
		return ""
	}
	return fmt.Sprintf("arn:%s:iam::%s:oidc-provider/%s", cluster.Partition, cluster.Account, strings.TrimPrefix(d.issuerURL(), "https://"))
}

func first[T any](list []T) (entry T) {
	if len(list) > 0 {
		entry = list[0]
	}
	return entry
}

func (l *lookup) fact(text string) pulumi.StringOutput {
	return output.UnknownIfEmpty(l.ctx, output.Tied(l.ctx, pulumi.String(text)))
}

// find describes the cluster, and returns who has asked.
func (l *lookup) find() (session, error) {
	provider, err := l.session()
	if err != nil {
		l.unread = cluster.DefaultProviderFault(l.ctx, l.parent) == ""
		return provider, l.faults.Errorf("the AWS provider", "could not tell its account and region; check its credentials, or pass one with pulumi.Provider: %w", err)
	}
	if !provider.known() {
		return provider, nil
	}
	return provider, l.findCluster(provider)
}

func (l *lookup) findCluster(provider session) error {
	const remedy = "aws:region and the credentials, or pass the cluster's AWS provider with pulumi.Provider"
	if arn, isARN := check.ParseARN(l.Name); isARN && !provider.reaches(arn) {
		return l.faults.Errorf("Name", "is %q, but the AWS provider is in %s; correct %s", l.Name, provider, remedy)
	}
	name := shortName(l.Name)
	if err := l.call("aws:eks/getCluster:getCluster", map[string]any{"name": name}, &l.cluster); err != nil {
		var others struct {
			Names []string `pulumi:"names"`
		}
		if l.call("aws:eks/getClusters:getClusters", map[string]any{}, &others) != nil || slices.Contains(others.Names, name) {
			l.unread = !noSuchResource(err)
			return l.faults.Errorf("Name", "is %q, which could not be read in %s; check the name, and that eks:DescribeCluster is allowed: %w", l.Name, provider, err)
		}
		return l.faults.Errorf("Name", "is %q, and the region %s of account %s has no such cluster%s; correct Name, %s",
			l.Name, provider.region, provider.account, check.Instead(name, others.Names), remedy)
	}
	if problem := l.cluster.unusable(); problem != "" {
		return l.faults.Errorf("Name", "is %q, which %s", l.Name, problem)
	}
	switch auto := first(l.cluster.AutoMode).Enabled; {
	case l.Compute.AutoMode && !auto:
		return l.faults.Errorf("Compute.AutoMode", "is set, but the cluster %q has Auto Mode off; remove it", name)
	case l.Compute.NoNodeGroups && !auto && len(l.Compute.Fargate) == 0:
		return l.faults.Errorf("Compute.NoNodeGroups", "%s", cluster.NothingRunsPods)
	}
	return nil
}

func (d description) unusable() string {
	switch {
	case slices.Contains([]string{"CREATING", "PENDING", "DELETING", "FAILED"}, d.Status):
		return fmt.Sprintf("is %s; use it once it is ACTIVE", d.Status)
	case d.Endpoint == "" || first(d.Authorities).Data == "" || d.VPC.ID == "" || d.issuerURL() == "":
		return "has no endpoint or no OIDC issuer, like a connected cluster or one on Outposts; name a cluster that EKS runs in the region"
	}
	return ""
}

// agent is never present on the strength of a look-up. The add-on may be this stack's own, from its
// last update, and must not be refused as a second one. Unknown allows Pod Identity all the same.
func (l *lookup) agent() cluster.AgentState {
	if l.HasPodIdentityAgent {
		return cluster.AgentPresent
	}
	// Auto Mode's nodes have the agent built in.
	if l.cluster.Name == "" || first(l.cluster.AutoMode).Enabled {
		return cluster.AgentUnknown
	}
	err := l.call("aws:eks/getAddon:getAddon", map[string]any{"clusterName": l.cluster.Name, "addonName": "eks-pod-identity-agent"}, &struct{}{})
	if noSuchResource(err) {
		return cluster.AgentAbsent
	}
	return cluster.AgentUnknown
}

func noSuchResource(err error) bool {
	return mentions(err, "couldn't find resource", "ResourceNotFoundException")
}

// mentions tells "not found" from "not allowed". A provider's errors reach the program only as text.
func mentions(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
