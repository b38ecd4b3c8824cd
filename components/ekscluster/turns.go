package ekscluster

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/output"
)

// maxSkew is how many minor versions Kubernetes lets a kubelet be behind.
const maxSkew = 3

func (g *nodeGroup) resolveVersion(f *check.Faults, field, cluster string) {
	if g.Version != "" {
		g.Version = check.Value(f, field+".Version", g.Version, kubernetesVersion)
	}
	switch g.version = cmp.Or(g.Version, cluster); {
	case g.Version == "" || cluster == "":
	case g.ownImage():
		f.Add(field+".Version", "is %q, but the group has an image of your own, which decides its version; remove it", g.Version)
	case live.Behind(cluster, g.Version):
		f.Add(field+".Version", "is %q but the cluster's is %q, and nodes may not be newer than the control plane; lower it, or leave it out", g.Version, cluster)
	case live.Minors(g.Version, cluster) > maxSkew:
		f.Add(field+".Version", "is %q but the cluster's is %q, and nodes may be at most %d minor versions behind; raise it", g.Version, cluster, maxSkew)
	}
}

// keepPin stops a group that EKS could not give its Version.
func (b *builder) keepPin(g plannedGroup) pulumi.ResourceOption {
	return output.Hold(func() error {
		// While the provider's configuration is unknown, every cluster looks new.
		if _, known := peek[string](b.ctx, b.info.Region); !known {
			return nil
		}
		u, err := b.readGroup(g)
		if err != nil {
			return err
		}
		return b.refused(live.PinRefusals(g.field(), u.wanted, b.Version, u.running))
	})
}

// inTurn puts each group behind those of its After, and otherwise keeps their order.
func inTurn(f *check.Faults, groups []nodeGroup) (ordered []nodeGroup) {
	var keys []string
	for _, g := range groups {
		keys = append(keys, g.key)
	}
	placed := map[string]bool{}
	var place func(path []string)
	place = func(path []string) {
		g := groups[slices.Index(keys, path[len(path)-1])]
		if placed[g.key] {
			return
		}
		for i, earlier := range g.After {
			switch entry := check.Index(g.field()+".After", i); {
			case !slices.Contains(keys, earlier):
				f.Add(entry, "is %q, and NodeGroups has no such key%s; correct it", earlier, check.Instead(earlier, keys))
			case slices.Contains(path, earlier):
				f.Add(entry, "is %q, so the groups %q would wait for ever; remove it", earlier, path[slices.Index(path, earlier):])
			default:
				place(append(slices.Clip(path), earlier))
			}
		}
		placed[g.key], ordered = true, append(ordered, g)
	}
	for _, key := range keys {
		place([]string{key})
	}
	return ordered
}

// turn is what a later group waits for. Done fails if a roll of those groups, or of any before them, was left unfinished.
type turn struct {
	groups []pulumi.Resource
	done   eks.Check
}

func turnsOf(keys []string, turns map[string]turn) (all turn) {
	var checks []eks.Check
	for _, key := range keys {
		all.groups, checks = append(all.groups, turns[key].groups...), append(checks, turns[key].done)
	}
	all.done = eks.AllChecks(checks...)
	return all
}

// awaitTurn is for the update that follows a failed roll, in which the earlier group's step does nothing and succeeds.
func (b *builder) awaitTurn(g plannedGroup, earlier turn) pulumi.ResourceOption {
	if len(g.After) == 0 {
		return pulumi.Composite()
	}
	return output.Hold(func() error {
		unfinished := earlier.done()
		if unfinished == nil {
			return nil
		}
		if u, err := b.readGroup(g); err != nil || !live.Disturbs(u.wanted, u.running) {
			return err
		}
		return errors.Join(unfinished, b.faults.Errorf(g.field(), "keeps its nodes, since a group before it has not finished its roll; mend that one first"))
	})
}
