package storage

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// Reclaim is what becomes of a class's volume when its claim is deleted.
type Reclaim struct {
	policy pulumi.StringInput
	// stated is false for the default, which a deployed class does not follow: Kubernetes cannot edit it.
	stated bool
}

// ReclaimOf reads the fields RetainVolumes and DeleteVolumes.
func ReclaimOf(f *check.Faults, cluster components.ClusterInfo, retain, remove bool) Reclaim {
	if retain && remove {
		f.Add("DeleteVolumes", "is set together with RetainVolumes; keep one")
	}
	if remove || cluster.Disposable && !retain {
		return Reclaim{pulumi.String("Delete"), remove}
	}
	return Reclaim{pulumi.String("Retain"), retain}
}

func (r Reclaim) keepDeployed() pulumi.ResourceOption {
	if r.stated {
		return pulumi.Composite()
	}
	return output.OnlyIfNew("reclaimPolicy")
}

// KeepFirst keeps the deployed default of a class that another party installs.
func (r *Reclaim) KeepFirst(f *check.Faults, parent pulumi.Resource) (err error) {
	if !r.stated {
		r.policy, err = output.First(f.Context(), f.Name()+"-reclaim", r.policy, pulumi.Parent(parent))
	}
	return err
}
