package controller

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/running"
)

// Adoption tells how a component's values compare with those of a running release. Paths are keys joined by dots,
// and cover everything below them.
type Adoption struct {
	// Free values may differ, since that changes nothing that runs. Filled ones may be added where the release gives none.
	Free, Filled []string
	// Arguments maps values to the fields that set them.
	Arguments map[string]string
	// Implied maps values to the software's defaults, where the chart leaves those to it.
	Implied chart.Values
	// Formerly maps switches to the older ones that did the same.
	Formerly map[string]string
	// Fixed maps fields to their values, which must stay as they were adopted.
	Fixed map[string]string
}

// adoptedSuffix is all that can tell a user what to do once Adopt or the component is gone. It is stored, so it must never change.
const adoptedSuffix = "-adopted (Adopt stays set; to let go of the release, first run pulumi state unprotect on this)"

type adopting struct {
	// record exists once the release has been found unchanged. Whatever touches the cluster comes after it.
	record pulumi.Resource
	// firstUpgrade refuses again for a run that got as far as the record, and no further.
	firstUpgrade []*pulumi.ResourceHook
}

func (s *Spec) resolveAdoption() {
	f := s.faults
	if s.Adopt && s.RolesOnly {
		f.Add("Adopt", "is set, but with RolesOnly the release stays with its installer; remove one of the two")
	}
	if s.ReleaseName == "" {
		return
	}
	if !s.Adopt {
		f.Add("ReleaseName", "is %q, but only a release that runs already can have a name of its own; set Adopt, or remove ReleaseName", s.ReleaseName)
	}
	s.Release.Name = check.Value(f, "ReleaseName", s.ReleaseName, chart.ReleaseName)
}

// beginAdoption compares in every run, since only the engine knows which is the first. It tells by running the hooks.
func (s *Spec) beginAdoption(roleARN pulumi.StringInput) (err error) {
	if !s.Adopt {
		return nil
	}
	f, name := s.faults, s.faults.Name()+"-adoption"
	found := sync.OnceValue(func() findings { return s.readAndCompare(roleARN) })
	fixed := map[string]string{"Namespace": s.Namespace, "ReleaseName": s.Release.Name}
	maps.Copy(fixed, s.Adoption.Fixed)

	first, firstErr := f.Hook("ekskit-"+name, func(*pulumi.ResourceHookArgs) error {
		for _, warning := range found().warnings {
			f.Warn(s.component, "%s", warning)
		}
		return found().refusals
	}, true)
	unmoved, unmovedErr := f.Hook("ekskit-"+name+"-fixed", func(step *pulumi.ResourceHookArgs) (refusals error) {
		was, _ := step.OldInputs.Mappable()["input"].(map[string]any)
		for _, field := range slices.Sorted(maps.Keys(fixed)) {
			if old, stated := was[field]; stated && old != fixed[field] {
				refusals = errors.Join(refusals, f.Errorf(field, "is %q, but was %q when the release was adopted, and cannot change; put it back", fixed[field], old))
			}
		}
		return refusals
	}, true)
	upgrade, upgradeErr := f.Hook("ekskit-"+name+"-upgrade", func(step *pulumi.ResourceHookArgs) error {
		if chart.WasAdopted(step) {
			return nil
		}
		return found().refusals
	}, true)
	if err := errors.Join(firstErr, unmovedErr, upgradeErr); err != nil {
		return err
	}
	// A hook that waited would stall the engine.
	compared := output.Hold(func() error {
		if first != nil {
			found()
		}
		return nil
	})
	s.adopting = &adopting{firstUpgrade: upgrade}
	s.adopting.record, err = output.NewRecord(f.Context(), name, pulumi.ToStringMap(fixed), pulumi.Parent(s.component), s.reserved, compared,
		pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeCreate: first, BeforeUpdate: unmoved}))
	return err
}

// readAndCompare lets a preview pass that cannot read the release, but no `up`.
func (s *Spec) readAndCompare(roleARN pulumi.StringInput) findings {
	ctx := s.faults.Context()
	// The provider comes after the deployer's access.
	output.Peek[pulumi.URN](ctx.Context(), s.Info.Provider.URN())
	c := comparison{Spec: s, run: ctx.Context()}
	err := errors.New("the cluster's kubeconfig is not known")
	if world, known := running.Open(s.faults, s.Info); known {
		c.api = world
		err = c.compare(check.Peek(c.run, roleARN))
	}
	if err != nil && ctx.DryRun() {
		c.warn("could not read the running release, so it is compared only during `up`: %v", err)
	} else if err != nil {
		c.refuse("Adopt", "is set, but the running release cannot be compared (%v); deploy with the aws CLI at hand, as one who may read the Secrets of %q", err, s.Namespace)
	}
	return c.findings
}

// onceCompared keeps a resource untouched by a refused adoption.
func (s *Spec) onceCompared() pulumi.ResourceOption {
	if s.adopting == nil {
		return pulumi.Composite()
	}
	return pulumi.DependsOn([]pulumi.Resource{s.adopting.record})
}

// installRelease takes an adopted release up in place of installing it, and never uninstalls that.
func (s *Spec) installRelease(name string, release chart.Release, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	var beforeUpdate []*pulumi.ResourceHook
	var err error
	if release.Adopted = s.Adopt; s.Adopt {
		beforeUpdate = s.adopting.firstUpgrade
		opts = append(opts, s.onceCompared(), pulumi.Import(pulumi.ID(release.Namespace+"/"+release.Name)), pulumi.RetainOnDelete(true))
	} else if beforeUpdate, err = s.faults.Hook("ekskit-"+name+"-not-adopted", s.refuseIfAdopted, true); err != nil {
		return nil, err
	}
	return chart.Install(s.faults.Context(), name, release, pulumi.Parent(s.component), s.reserved, pulumi.Composite(opts...),
		pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeUpdate: beforeUpdate}))
}

func (s *Spec) refuseIfAdopted(step *pulumi.ResourceHookArgs) error {
	if !chart.WasAdopted(step) {
		return nil
	}
	return s.faults.Errorf("Adopt", "is omitted, but the release was adopted, and would get the component's defaults and lose its protection; put it back")
}

// keepAdopted refuses the removal of the component, which would take the role from the pods that stay.
// It comes last, so that an adoption that has failed can still be taken out of the program.
func (s *Spec) keepAdopted(ready []pulumi.Resource) error {
	if !s.Adopt {
		return nil
	}
	lasting := !s.Info.Disposable
	_, err := output.NewRecord(s.faults.Context(), s.faults.Name()+adoptedSuffix, pulumi.Map{"lasting": pulumi.Bool(lasting)},
		pulumi.Parent(s.component), pulumi.Protect(lasting), pulumi.DependsOn(ready))
	return err
}

// sharedAccount takes the annotations from the running release, which may have made the account.
func sharedAccount(ctx *pulumi.Context, name, namespace, account string, annotations pulumi.StringMap, opts ...pulumi.ResourceOption) (pulumi.Resource, error) {
	forced := pulumi.StringMap{"pulumi.com/patchForce": pulumi.String("true")}
	maps.Copy(forced, annotations)
	return kube.AdoptedAccount(ctx, name, namespace, account, forced, opts...)
}
