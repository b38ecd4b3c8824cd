package clusterref

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/role"
)

// StackArgs names a cluster that another stack has exported.
type StackArgs struct {
	// Stack is that stack, as "<organization>/<project>/<stack>". With a file or bucket as the
	// backend, the organization is "organization". Required.
	Stack string
	// Output is the name that was given to [Export]. Omitted, it is "cluster".
	Output string

	// Kubeconfig chooses who signs in to Kubernetes. Omitted, it is whoever runs the command, never the other stack's choice.
	Kubeconfig components.KubeconfigOptions
	// Roles is the default for every role that components make for this cluster. Omitted fields follow the other stack's.
	Roles components.RoleOptions
	// HasPodIdentityAgent says that the agent is there although the other stack did not add it. Omitted, its export decides.
	HasPodIdentityAgent bool
	// SkipProviderCheck is for a stack whose AWS provider is meant to be elsewhere, or that has none:
	// [FromStack] then makes no AWS call. Omitted, the provider must be in the cluster's account and region.
	SkipProviderCheck bool
}

// FromStack reads a cluster from another stack's output, and creates nothing but a Kubernetes
// provider. It waits for the answer, so whatever is wrong with the output is its error, in a preview too.
func FromStack(ctx *pulumi.Context, name string, args *StackArgs, opts ...pulumi.ResourceOption) (*Cluster, error) {
	f := check.New(ctx, "clusterref", name)
	given := check.OrZero(args).resolve(f)
	if err := f.Err(); err != nil {
		return nil, err
	}
	c := &Cluster{}
	if err := ctx.RegisterComponentResource(token, name, c, opts...); err != nil {
		return nil, err
	}
	reference, err := pulumi.NewStackReference(ctx, name+"-stack", &pulumi.StackReferenceArgs{Name: pulumi.String(given.Stack)}, pulumi.Parent(c))
	if err != nil {
		return nil, err
	}

	object := given.read(ctx, f, reference)
	if err := f.Err(); err != nil {
		return nil, err
	}
	var info components.ClusterInfo
	for _, fact := range facts {
		*fact.in(&info) = output.Tied(ctx, object.Input(fact.key, fact.rule))
	}
	readTraits(ctx, f, object, &info)
	info.Roles = given.roles(f, object)
	agent := given.agent(object)
	arn, _ := output.Peek[string](ctx.Context(), info.ARN)
	info.Ledger = ledger.Shared(f, arn)
	claimInstalled(f, info, object, given.Stack)
	if err := f.Err(); err != nil {
		return nil, err
	}
	if !given.SkipProviderCheck {
		if err := given.checkProvider(ctx, f, c, object); err != nil {
			return nil, err
		}
	}

	if err := c.complete(ctx, name, f, info, given.Kubeconfig, agent); err != nil {
		return nil, err
	}
	c.carrier = cluster.Carry(object)
	return c, nil
}

const stackForm = `"<organization>/<project>/<stack>"`

var stackPattern = regexp.MustCompile(`^[^/\s]+(/[^/\s]+){0,2}$`)

func (args StackArgs) resolve(f *check.Faults) StackArgs {
	if args.Stack = strings.TrimSpace(args.Stack); !stackPattern.MatchString(args.Stack) {
		f.Add("Stack", `is %q; name the stack that calls clusterref.Export, as %s`, args.Stack, stackForm)
	}
	args.Output = cmp.Or(strings.TrimSpace(args.Output), "cluster")
	args.Kubeconfig = check.SignIn(f, "Kubeconfig", args.Kubeconfig)
	args.Roles = role.CheckOptions(f, "Roles", args.Roles, components.RoleOptions{})
	return args
}

// read returns the output, unless it records a fault.
func (args StackArgs) read(ctx *pulumi.Context, f *check.Faults, reference *pulumi.StackReference) cluster.Exported {
	// Only for the names: one secret among a stack's outputs makes all of these values secret.
	all, err := output.Await[map[string]any](ctx.Context(), reference.Outputs)
	if err != nil {
		// Pulumi reports its own error in place of the program's, so the remedy needs another way out.
		f.Warn(nil, "Stack is %q, which could not be read; give a name that `pulumi stack ls --all` lists, as %s", args.Stack, stackForm)
		f.Add("Stack", "is %q, which could not be read: %w", args.Stack, err)
		return cluster.Exported{}
	}
	outputs := all.Value
	if len(outputs) == 0 {
		f.Add("Stack", "is %q, which has no output %q, nor any other; run `pulumi up` there first", args.Stack, args.Output)
		return cluster.Exported{}
	}
	if _, exists := outputs[args.Output]; !exists {
		f.Add("Stack", "is %q, which has no output %q%s; set Output to the name that it gives clusterref.Export",
			args.Stack, args.Output, check.Instead(args.Output, slices.Collect(maps.Keys(outputs))))
		return cluster.Exported{}
	}

	origin := fmt.Sprintf("the output %q of the stack %q", args.Output, args.Stack)
	details, err := reference.GetOutputDetails(args.Output)
	if err != nil {
		f.Add(origin, "could not be read: %w", err)
		return cluster.Exported{}
	}
	value, secret := details.Value, details.SecretValue != nil
	if secret {
		value = details.SecretValue
	}
	object := cluster.ReadExported(f, origin, value, secret)
	switch written, ok := object.Number(formatKey); {
	case ok && written > format:
		object.Fault("has format %v, but this version of ekskit reads only format %d; upgrade ekskit in this program to that stack's version", written, format)
	case ok && written != format:
		object.Fault("has the key %q, which is %v and names no format; write that output with clusterref.Export", formatKey, written)
	}
	return object
}

func (args StackArgs) roles(f *check.Faults, object cluster.Exported) components.RoleOptions {
	if !object.Has(rolesKey) {
		return args.Roles
	}
	roles, exported := args.Roles, object.Object(rolesKey)
	if roles.Path == "" && exported.Has(pathKey) {
		path := components.RoleOptions{Path: exported.Text(pathKey, check.NotBlank)}
		roles = role.CheckOptions(f, "the other stack's Roles", path, roles)
	}
	if roles.MaxSessionDuration == 0 && exported.Has(sessionKey) {
		seconds, _ := exported.Number(sessionKey)
		roles = role.CheckOptions(f, "the other stack's Roles", components.RoleOptions{MaxSessionDuration: time.Duration(seconds) * time.Second}, roles)
	}
	if roles.PermissionsBoundary == nil && exported.Has(boundaryKey) {
		roles.PermissionsBoundary = exported.Input(boundaryKey, check.ARNOf("iam", "policy/"))
	}
	return roles
}

func (args StackArgs) agent(object cluster.Exported) cluster.AgentState {
	switch {
	case args.HasPodIdentityAgent:
		return cluster.AgentPresent
	case !object.Has(agentKey):
		return cluster.AgentUnknown
	case object.Bool(agentKey):
		return cluster.AgentPresent
	}
	return cluster.AgentAbsent
}

// checkProvider finds at preview what would otherwise fail halfway through an update, or reach
// another cluster of the same name.
func (args StackArgs) checkProvider(ctx *pulumi.Context, f *check.Faults, c *Cluster, object cluster.Exported) error {
	const remedy = "pass the cluster's AWS provider with pulumi.Provider, or set SkipProviderCheck"
	provider, err := reader{ctx, c}.session()
	if err != nil {
		return f.Errorf("the AWS provider", "could not tell its account and region; %s: %w", remedy, err)
	}
	if cluster, _ := check.ParseARN(object.Text("arn", clusterARN)); !provider.reaches(cluster) {
		place := "in " + session{account: cluster.Account, region: cluster.Region}.String()
		if object.Secret() {
			place = "elsewhere"
		}
		return f.Errorf("the AWS provider", "is in %s, but the cluster of the stack %q is %s; correct aws:region and the credentials, %s", provider, args.Stack, place, remedy)
	}
	cluster.WarnAboutSignIn(ctx, f, c, args.Kubeconfig, pulumi.String(provider.callerARN))
	return nil
}

// elsewhere is claimed beside a thing that another stack runs.
type elsewhere struct{ thing any }

// claimInstalled keeps this program from installing what the other stack runs already.
func claimInstalled(f *check.Faults, info components.ClusterInfo, object cluster.Exported, stack string) {
	claim := func(thing any, owner string) {
		// Layered stacks export the same things again, so only an owner in this program is a rival.
		book := ledger.Of(f, info)
		if _, again := book.Claim(elsewhere{thing}); again {
			return
		}
		if other, taken := book.As(owner).Claim(thing); taken {
			f.Add("Stack", "is %q, which runs %s, as %s does on the same cluster; keep only one", stack, thing, other)
		}
	}
	if object.Has(cluster.LoadBalancerControllerKey) {
		claim(ledger.LoadBalancerController, "exported by "+stack)
		if object.Object(cluster.LoadBalancerControllerKey).Has(cluster.GatewayClassKey) {
			claim(ledger.GatewayAPI, "exported by "+stack)
		}
	}
	if object.Has(cluster.ExternalDNSKey) {
		for _, instance := range object.Object(cluster.ExternalDNSKey).Keys() {
			claim(ledger.DNSInstance(naming.Label(instance, 40)), "exported by "+stack)
		}
	}
	if object.Has(addonsKey) {
		addons, entries := object.List(addonsKey)
		for _, entry := range entries {
			claim(ledger.Addon(addons.Text(entry, check.NotBlank)), fmt.Sprintf("the stack %q", stack))
		}
	}
}
