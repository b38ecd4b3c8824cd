package role

import (
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/policy"
)

// AccountArgs holds the arguments that irsarole and podidentity have under these names.
type AccountArgs struct {
	Mechanism components.Mechanism
	// Main has the fields Cluster, Namespace, ServiceAccount and SkipServiceAccount.
	Main           GivenAccount
	OtherAccounts  map[string]GivenAccount
	AllowWildcards bool
	OtherTrust     pulumi.StringInput
	Rights         Rights
	RoleName       string
	Adopt          bool
	Role           components.RoleOptions
	Tags           pulumi.StringMap
}

// GivenAccount is a service account as the user wrote it.
type GivenAccount struct {
	Cluster            components.Cluster
	Namespace          string
	ServiceAccount     string
	SkipServiceAccount bool
	Provider           pulumi.ProviderResource
}

// Account is a service account after defaults and checks.
type Account struct {
	// Key is its key in OtherAccounts, or empty for the main one.
	Key             string
	Cluster         components.ClusterInfo
	Namespace, Name string
	create          bool
	// provider is the AWS provider for its association, or nil.
	provider pulumi.ProviderResource
}

// field names the argument that holds the account.
func (a Account) field() string {
	if a.Key == "" {
		return "ServiceAccount"
	}
	return check.Key("OtherAccounts", a.Key)
}

// suffix ends the names of the account's resources.
func (a Account) suffix() string {
	if a.Key == "" {
		return ""
	}
	return "-" + a.Key
}

// clusterIndex is the same for those of the accounts that share a cluster, and differs for others.
func (a Account) clusterIndex(accounts []Account) int {
	return slices.IndexFunc(accounts, func(b Account) bool { return cluster.Same(a.Cluster, b.Cluster) })
}

func (a Account) claim() ledger.ServiceAccount {
	return ledger.ServiceAccount{Namespace: a.Namespace, Name: a.Name}
}

// AccountPlan is a role that has been checked but not yet registered.
type AccountPlan struct {
	// Accounts has the main account first.
	Accounts []Account
	// Role lacks its trust policy.
	Role      Spec
	Mechanism components.Mechanism

	otherTrust pulumi.StringInput
	adopt      bool
}

func (args AccountArgs) resolve(f *check.Faults) AccountPlan {
	main := Account{
		Cluster:   cluster.Of(f, "Cluster", args.Main.Cluster),
		Namespace: args.checkName(f, "Namespace", args.Main.Namespace, check.DNSLabel),
		Name:      args.checkName(f, "ServiceAccount", args.Main.ServiceAccount, check.ObjectName),
		create:    !args.Main.SkipServiceAccount,
	}
	plan := AccountPlan{Mechanism: args.Mechanism, adopt: args.Adopt, otherTrust: f.OptionalString("OtherTrust", args.OtherTrust, policy.ValidTrust)}
	plan.add(f, main)
	for _, key := range check.Keys(f, "OtherAccounts", args.OtherAccounts) {
		field, given := check.Key("OtherAccounts", key), args.OtherAccounts[key]
		other := main
		other.Key, other.create, other.provider = key, !given.SkipServiceAccount, given.Provider
		f.OptionalProvider(field+".Provider", given.Provider)
		if given.Cluster != nil {
			other.Cluster = cluster.Of(f, field+".Cluster", given.Cluster)
		}
		if given.Namespace != "" {
			other.Namespace = args.checkName(f, field+".Namespace", given.Namespace, check.DNSLabel)
		}
		if given.ServiceAccount != "" {
			other.Name = args.checkName(f, field+".ServiceAccount", given.ServiceAccount, check.ObjectName)
		}
		plan.add(f, other)
	}

	plan.checkCredentials(f)

	plan.Role = Resolve(f, main.Cluster, args.Rights)
	plan.Role.Options = CheckOptions(f, "Role", args.Role, main.Cluster.Roles)
	plan.Role.Tags = f.Tags("Tags", args.Tags)
	if args.RoleName != "" {
		plan.Role.Name = check.Value(f, "RoleName", args.RoleName, OwnName)
	} else if args.Adopt {
		f.Add("Adopt", "is set but RoleName is missing; give the running role's name, without its path")
	}
	plan.Role.ExpectTrust(f, "OtherAccounts", plan.draftTrust())
	return plan
}

// checkCredentials reports what a cluster lacks once, and Fargate for each account that it selects.
func (p AccountPlan) checkCredentials(f *check.Faults) {
	for i, a := range p.Accounts {
		field := a.field()
		if i == 0 {
			field = "the role"
		}
		refusedHere := p.Mechanism == components.PodIdentity && a.Cluster.Compute.OnFargate(a.Namespace, nil)
		if a.clusterIndex(p.Accounts) == i || refusedHere {
			cluster.CheckCredentials(f, field, a.Cluster, p.Mechanism, a.Namespace, nil)
		}
		if p.Mechanism == components.PodIdentity {
			cluster.CheckAssociation(f, a.field(), a.Cluster, p.Mechanism, a.claim())
		}
	}
}

func (args AccountArgs) checkName(f *check.Faults, field, name string, rule check.Rule[string]) string {
	name = strings.TrimSpace(name)
	if !policy.HasWildcard(name) {
		return check.Value(f, field, name, rule)
	}
	if args.Mechanism == components.PodIdentity {
		f.Add(field, "is %q, a pattern, but an association is for one account; name each in OtherAccounts", name)
	} else if !args.AllowWildcards {
		f.Add(field, "is %q, a pattern; name one exactly, or set AllowWildcards", name)
	} else if _, err := rule(strings.NewReplacer("*", "x", "?", "x").Replace(name)); err != nil {
		f.Add(field, `is %q, which no name can match; use lower-case letters, digits, "-", "*" and "?"`, name)
	}
	return name
}

func (p *AccountPlan) add(f *check.Faults, a Account) {
	pattern := a.Namespace + a.Name
	if policy.HasWildcard(pattern) {
		a.create = false
		if strings.Trim(pattern, "*?") == "" {
			f.Add(a.field(), "is %s:%s, which lets every pod of the cluster assume the role; name the namespace or the account", a.Namespace, a.Name)
		}
	}
	repeated := slices.ContainsFunc(p.Accounts, func(earlier Account) bool {
		return cluster.Same(earlier.Cluster, a.Cluster) && earlier.claim() == a.claim()
	})
	if repeated {
		f.Add(a.field(), "repeats %s/%s; remove it, or give another cluster, namespace or account", a.Namespace, a.Name)
	} else if a.create {
		if owner, taken := ledger.Of(f, a.Cluster).Claim(a.claim()); taken {
			f.Add(a.field(), "is %s/%s, which %q already creates; an account has one role, so add the policies there", a.Namespace, a.Name, owner)
		}
	}
	p.Accounts = append(p.Accounts, a)
}
