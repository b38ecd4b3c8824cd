package controller

import (
	"maps"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/kube/chart"
)

// CRDs says where a chart's definitions come from. Whichever field is set, they are upgraded with the chart and outlive it,
// since deleting one deletes every object of its kind. With RolesOnly they are the installer's.
type CRDs struct {
	// Files are applied one by one, in place of the crds folder that Helm never upgrades. From is the argument CRDSource.
	Files []chart.CRDFile
	From  string
	// Brought are the user's, in place of Files.
	Brought chart.CRDs
	// Others are another project's, which are applied in the same way.
	Others []chart.CRDFolder
	// Release is the project's separate chart of them, with the values that keep them.
	Release *chart.Release
	// InRelease says that the chart's own values keep them, which ties it to its first namespace.
	InRelease bool

	loaded chart.CRDs
}

func (s *Spec) loadCRDs() {
	if s.RolesOnly {
		return
	}
	if s.CRDs.loaded = s.CRDs.Brought; s.CRDs.Files != nil {
		s.CRDs.loaded = chart.LoadCRDs(s.faults.Context(), s.faults, "CRDSource", s.CRDs.From, s.CRDs.Files)
	}
	if s.CRDs.loaded != nil {
		for _, folder := range s.CRDs.Others {
			maps.Copy(s.CRDs.loaded, folder.Load(s.faults.Context(), s.faults))
		}
	}
}

// createCRDs also tells the release of them.
func (s *Spec) createCRDs() (crds []pulumi.Resource, err error) {
	ctx, name := s.faults.Context(), s.faults.Name()
	s.Release.SkipCRDs = s.CRDs.loaded != nil || s.CRDs.Release != nil
	switch {
	case s.CRDs.Release != nil:
		release, err := s.installRelease(name+"-crds", *s.CRDs.Release, pulumi.Provider(s.Info.Provider))
		return []pulumi.Resource{release}, err
	case s.CRDs.InRelease && !s.Adopt: // An adoption fixes the namespace itself.
		s.Release.CheckedNamespace, err = chart.FixedNamespace(ctx, s.faults, name, s.Namespace, s.component)
		return nil, err
	}
	return chart.InstallCRDs(ctx, name, s.CRDs.loaded, s.Adopt, s.Info, s.component, s.onceCompared())
}
