package secretstore

import (
	"cmp"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/policies"
)

// Args describes what a team may read. Team is required, and so is a secret, a parameter, a prefix or a path.
type Args struct {
	// Team has the namespace, the only one that can use the stores. Required.
	Team components.Team
	// Name starts the names of the stores and the service account. A team's second component needs its own. Omitted, it is "aws".
	Name string

	// Secrets are names or ARNs in Secrets Manager, and SecretPrefixes the starts of such names, which must end in a
	// separator, as "shop/" does. A prefix may not cover what another team has. With both omitted, there is no store for that service.
	Secrets, SecretPrefixes pulumi.StringArrayInput
	// Parameters are names or ARNs in Parameter Store, and ParameterPaths the folders of such names, which likewise may not
	// cover another team's. With both omitted, there is no store for that service.
	Parameters, ParameterPaths pulumi.StringArrayInput
	// KMSKeys are the IDs or ARNs of your own keys that encrypt any of these. Omitted, only AWS's keys work.
	KMSKeys pulumi.StringArrayInput
	// Push also lets a PushSecret write them. Omitted, they can only be read.
	Push bool
	// AllowListing lets dataFrom.find work, for which the role may list the names, descriptions and tags of all teams'
	// secrets, but not their values. Omitted, it can list none.
	AllowListing bool

	// Policies are further rights for the role, by name, such as a prefix that teams share. Omitted, there are none.
	Policies map[string]policies.Policy
	// Role holds the role's options. Omitted fields follow the cluster's.
	Role components.RoleOptions
	// Tags go on the role. Omitted, it has none of yours.
	Tags pulumi.StringMap

	// HasOperator says that the External Secrets Operator is there although this program does not install it. Omitted,
	// helmaddon.NewExternalSecrets must come first.
	HasOperator bool
	// SkipWait lets `up` end without the operator's report. Omitted, it waits five minutes at most for each store to sign in.
	SkipWait bool
}

// policyName is that of the inline policy that the arguments make.
const policyName = "ekskit-secret-store"

// plan is Args after defaults and checks.
type plan struct {
	Args
	cluster components.ClusterInfo
	account ledger.ServiceAccount
	role    role.Spec
	// namespace and operator are what the objects come after.
	namespace, operator []pulumi.Resource
}

func (args Args) resolve(f *check.Faults) plan {
	const teams = "the result of team.New"
	p := plan{Args: args}
	var team components.TeamInfo
	if f.Present("Team", args.Team, teams) {
		team = args.Team.TeamInfo()
		p.cluster, p.account.Namespace = cluster.Of(f, "Team's cluster", team.Cluster), check.Value(f, "Team's namespace", team.Namespace, check.DNSLabel)
	}
	p.Name = check.Value(f, "Name", cmp.Or(args.Name, "aws"), check.DNSLabel)
	p.account.Name = p.Name + "-secret-store"
	book := ledger.Of(f, p.cluster)
	if owner, taken := book.Claim(p.account); taken {
		f.Add("Name", "is %q, so its service account is %s/%s, which %q already creates; choose another, or list the secrets there", p.Name, p.account.Namespace, p.account.Name, owner)
	}
	p.resolveRights(f, book)

	var services []components.Endpoint
	for _, s := range p.stores() {
		services = append(services, s.endpoint)
	}
	cluster.CheckEndpoints(f, p.cluster, "the operator", append(services, components.EndpointSTS)...)
	p.namespace, p.operator = book.Use(ledger.Namespace(p.account.Namespace)), book.Use(ledger.SecretsOperator)
	if len(p.operator) == 0 && !args.HasOperator && p.cluster.Provider != nil {
		f.Add("Team", "is on a cluster where this program does not run the External Secrets Operator; call helmaddon.NewExternalSecrets above this, "+
			"and with RolesOnly argocd.New too, or set HasOperator if it was installed otherwise")
	}
	return p
}

func (p *plan) resolveRights(f *check.Faults, book ledger.Book) {
	own := func(field string, names pulumi.StringArrayInput, kind reach) pulumi.StringArrayInput {
		kind.namespace, kind.by = p.account.Namespace, f.Component()
		return f.Strings(field, names, kind.claim(book))
	}
	p.Secrets, p.SecretPrefixes = own("Secrets", p.Secrets, reach{}), own("SecretPrefixes", p.SecretPrefixes, reach{prefix: true})
	p.Parameters, p.ParameterPaths = own("Parameters", p.Parameters, reach{parameter: true}), own("ParameterPaths", p.ParameterPaths, reach{parameter: true, prefix: true})
	reads := policy.Bind(f, "", p.cluster, policies.ExternalSecrets(policies.ExternalSecretsArgs{
		Secrets: p.Secrets, SecretPrefixes: p.SecretPrefixes, Parameters: p.Parameters, ParameterPaths: p.ParameterPaths,
		KMSKeys: p.KMSKeys, Push: p.Push, NoListing: !p.AllowListing,
	}))
	p.role = role.Resolve(f, p.cluster, role.Rights{Policies: policy.Definitions(p.Policies)})
	if _, taken := p.role.Inline[policyName]; taken {
		f.Add(check.Key("Policies", policyName), "has the name of the component's own policy; change the key")
	}
	p.role.Inline[policyName] = reads
	p.role.Options, p.role.Tags = role.CheckOptions(f, "Role", p.Role, p.cluster.Roles), f.Tags("Tags", p.Tags)
}

// store is one SecretStore, which serves one service.
type store struct {
	suffix, service string
	endpoint        components.Endpoint
}

var (
	secretsManager = store{"-secrets", "SecretsManager", components.EndpointSecretsManager}
	parameterStore = store{"-parameters", "ParameterStore", components.EndpointSSM}
)

func (p plan) stores() []store {
	wanted := map[store]bool{secretsManager: p.Secrets != nil || p.SecretPrefixes != nil, parameterStore: p.Parameters != nil || p.ParameterPaths != nil}
	return slices.DeleteFunc([]store{secretsManager, parameterStore}, func(s store) bool { return !wanted[s] })
}
