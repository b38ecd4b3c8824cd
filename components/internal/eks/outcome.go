package eks

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// SkipVariable names the environment variable that turns off these checks, and the wait for new access entries.
const SkipVariable = "EKSKIT_SKIP_EKS_CHECKS"

// ChecksSkipped reports whether the user has turned the checks off.
func ChecksSkipped() bool {
	skip, _ := strconv.ParseBool(os.Getenv(SkipVariable))
	return skip
}

// A Check waits for the steps of some resources, and returns what is wrong with them. A step that
// fails reports that itself.
type Check func() error

// AllChecks runs the checks side by side, once, when it is first called.
func AllChecks(checks ...Check) Check {
	return sync.OnceValue(func() error {
		if ChecksSkipped() {
			return nil
		}
		errs := make([]error, len(checks))
		var running sync.WaitGroup
		for i, c := range checks {
			running.Go(func() { errs[i] = c() })
		}
		running.Wait()
		return errors.Join(errs...)
	})
}

// Holds is [output.Hold] for the check.
func (c Check) Holds() pulumi.ResourceOption {
	return output.Hold(c)
}

// Before returns the value once the check has passed. The check runs even if the value is unknown.
func (c Check) Before(value pulumi.StringOutput) pulumi.StringOutput {
	return output.Gate(func() (pulumi.StringOutput, error) { return value, c() })
}

// Guards returns the resource for a Ready list: whatever depends on it waits for the check, and fails with it.
func (c Check) Guards(resource pulumi.CustomResource) pulumi.Resource {
	return &guarded{resource, output.Gate(func() (pulumi.URNOutput, error) { return resource.URN(), c() })}
}

type guarded struct {
	pulumi.CustomResource
	urn pulumi.URNOutput
}

func (g *guarded) URN() pulumi.URNOutput { return g.urn }

// AwaitID waits for a resource's step. A preview knows no ID for a resource that it would create or replace.
func AwaitID(ctx *pulumi.Context, resource pulumi.CustomResource) (id string, exists bool) {
	known, exists := output.Peek[pulumi.ID](ctx.Context(), resource.ID())
	return string(known), exists && known != ""
}

// AwaitText waits for an output, and returns "" if it is unknown or unset.
func AwaitText(ctx *pulumi.Context, resolving pulumi.StringOutput) string {
	return check.Peek(ctx.Context(), resolving)
}

// Failed reports whether a status is one that a cluster, node group, add-on or Fargate profile never leaves by itself.
func Failed(status string) bool {
	return status == "FAILED" || status == "CREATE_FAILED" || status == "DELETE_FAILED"
}

// Part is a cluster, node group, add-on or Fargate profile.
type Part struct {
	// Field is the argument that asks for it.
	Field string
	// Kind is its name in the commands of `aws eks`: "cluster", "nodegroup", "addon" or "fargate-profile".
	Kind string
	// Name is its own, in EKS.
	Name string
	// Cluster needs only its name, region and account.
	Cluster components.ClusterInfo
}

// Command is `aws eks` with an action on the part, such as "describe-nodegroup".
func (p Part) Command(ctx *pulumi.Context, action string) string {
	words := []string{"aws", "eks", action, "--region", AwaitText(ctx, p.Cluster.Region)}
	if p.Kind == "cluster" {
		return strings.Join(append(words, "--name", p.Name), " ")
	}
	return strings.Join(append(words, "--cluster-name", AwaitText(ctx, p.Cluster.Name), "--"+p.Kind+"-name", p.Name), " ")
}

// Unfinished returns a fault if the status is that of a part which is still being created or deleted.
func (p Part) Unfinished(ctx *pulumi.Context, f *check.Faults, status string) error {
	awaited := map[string]string{"CREATING": "active", "PENDING": "active", "DELETING": "deleted"}[status]
	if awaited == "" {
		return nil
	}
	return f.Errorf(p.Field, "is not ready: %s has the status %s, as after a run that timed out. Run `%s`, and then `pulumi up --refresh`",
		p.Name, status, p.Command(ctx, "wait "+p.Kind+"-"+awaited))
}

// Judge returns a fault unless the status is that of a part which came to work. It is for the kinds with a
// fixed name, for which `pulumi up --replace` would create the new one beside the old, and be refused.
func (p Part) Judge(ctx *pulumi.Context, f *check.Faults, status string) error {
	if !Failed(status) {
		return p.Unfinished(ctx, f, status)
	}
	remove := p.Command(ctx, "delete-"+p.Kind)
	if p.Kind == "addon" {
		// It may have taken over a copy that is running.
		remove += " --preserve"
	}
	return f.Errorf(p.Field, "does not work: %s. Remove the cause, and in the account %s run `%s && %s && pulumi up --refresh`",
		p.Failure(ctx, status), AwaitText(ctx, p.Cluster.AccountID), remove, p.Command(ctx, "wait "+p.Kind+"-deleted"))
}

// Failure words a status for which Failed holds.
func (p Part) Failure(ctx *pulumi.Context, status string) string {
	return p.Name + " has the status " + status + ", which EKS never mends; see its health in `" + p.Command(ctx, "describe-"+p.Kind) + "`"
}
