package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
)

// software is what is known of a chart, and of the managed add-on of the same name.
type software struct {
	service ledger.Service
	// once says that a cluster can have only one, and several that a release beside the add-on is usual.
	once, several bool
	// vital says that other pods cannot start without it, so it waits for none of them.
	vital bool
	// twin is its name as an add-on or as a chart, where the two differ. Instead replaces "use that one" in a fault.
	twin, instead string
}

var known = map[string]software{
	"argo-cd":                      {once: true},
	"aws-load-balancer-controller": {once: true, service: ledger.LoadBalancers},
	"aws-vpc-cni":                  {once: true, vital: true, twin: "vpc-cni"},
	"cert-manager":                 {once: true},
	"cilium":                       {vital: true},
	"cluster-autoscaler":           {once: true},
	"coredns":                      {several: true, vital: true},
	"eks-pod-identity-agent":       {once: true, vital: true},
	"external-dns":                 {several: true, service: ledger.DNS},
	"external-secrets":             {once: true},
	"fluent-bit":                   {several: true},
	"karpenter":                    {once: true, service: ledger.Nodes, instead: "add pools to it with karpenter.NewPools"},
	"karpenter-crd":                {once: true, service: ledger.Nodes},
	"metrics-server":               {once: true},
	"tigera-operator":              {vital: true},
	"vpc-cni":                      {twin: "aws-vpc-cni"},
}

func softwareOf(name string) software {
	if strings.HasSuffix(name, "-csi-driver") {
		return software{once: true, service: ledger.Volumes}
	}
	return known[name]
}

// Once reports whether a cluster can have only one copy of a chart or an add-on.
func Once(name string) bool { return softwareOf(name).once }

// Provides lists the service of a chart or an add-on, if it has one.
func Provides(name string) []ledger.Need {
	if service := softwareOf(name).service; service != "" {
		return []ledger.Need{service}
	}
	return nil
}

const secondCopy = "already has %s from %s, and takes one copy; remove this one, and change that one instead"

// ClaimAddon takes a managed add-on, and reports whether it or its chart was taken already.
func ClaimAddon(f *check.Faults, info components.ClusterInfo, name string) bool {
	book, it := ledger.Of(f, info), softwareOf(name)
	owner, taken := book.As(f.Component()).Claim(ledger.Addon(name))
	if other, released := book.Owner(ledger.Chart(cmp.Or(it.twin, name))); released && !taken && !it.several {
		owner, taken = fmt.Sprintf("the chart of %q", other), true
	}
	if taken {
		f.Add("Cluster", secondCopy, name, owner)
	}
	return taken
}

// handedOver is recorded for a release that is left to an installer.
type handedOver ledger.Release

func (s *Spec) claim() {
	name, release := s.Release.Source.Name, ledger.Release{Namespace: s.Namespace, Name: s.Release.Name}
	if s.RolesOnly || s.Installer {
		ledger.Of(s.faults, s.Info).Share(handedOver(release), "a release")
	}
	if s.RolesOnly {
		ledger.Record(ledger.Of(s.faults, s.Info), handedOver(release), true)
	}
	// A second copy of an add-on has been reported already.
	if s.Addon && s.faults.Refused() || s.Installer && !s.RolesOnly && s.takeOver(release) || !s.claimRelease("Cluster", name, release) {
		return
	}
	if crds := s.CRDs.Release; crds != nil && !s.RolesOnly {
		s.claimRelease("Cluster", crds.Source.Name, ledger.Release{Namespace: crds.Namespace, Name: crds.Name})
	}
}

// takeOver reports whether the release was left to an installer, and this is the first.
func (s *Spec) takeOver(release ledger.Release) bool {
	book := ledger.Of(s.faults, s.Info)
	if _, left := ledger.Find[bool](book, handedOver(release)); !left {
		return false
	}
	_, taken := book.Claim(handedOver(release))
	return !taken
}

// claimRelease reports whether the release and its chart were free.
func (s *Spec) claimRelease(field, name string, release ledger.Release) bool {
	f, book, it := s.faults, ledger.Of(s.faults, s.Info), softwareOf(name)
	if !s.SecondCopy {
		if owner, taken := book.Claim(ledger.Chart(name)); taken && it.once {
			f.Add(field, "already has %s, from %q; a cluster can have only one, so %s", name, owner, cmp.Or(it.instead, "use that one"))
			return false
		}
		if owner, taken := book.Owner(ledger.Addon(cmp.Or(it.twin, name))); taken && !it.several && !s.Addon {
			f.Add(field, secondCopy, name, owner)
			return false
		}
	}
	owner, taken := book.Claim(release)
	if taken {
		f.Add(field, "already has the release %s/%s, from %q; choose another ReleaseName or Namespace", release.Namespace, release.Name, owner)
	}
	return !taken
}

// Hosts says that the controller installs a chart that is handed to it, and so stands for that chart in the order.
func (s *Spec) Hosts(field string, h components.HandoverInfo) {
	book, release := ledger.Of(s.faults, s.Info), ledger.Release{Namespace: h.Namespace, Name: h.ReleaseName}
	if !s.takeOver(release) {
		s.claimRelease(field+"'s cluster", h.Chart, release)
	}
	s.After = append(s.After, book.Use(ledger.Namespace(h.Namespace))...)
	s.provides = slices.Concat(s.provides, Provides(h.Chart), []ledger.Need{ledger.Running(h.Chart)})
}

// AlsoProvides adds to what the controller's chart is known to provide.
func (s *Spec) AlsoProvides(needs ...ledger.Need) {
	s.provides = append(s.provides, needs...)
}

// order puts the uses first: a provider is welcome after a user that it waits for, such as the Team whose namespace it is in.
func (s *Spec) order(opts []pulumi.ResourceOption) {
	book, name := ledger.Of(s.faults, s.Info), s.Release.Source.Name
	it, own := softwareOf(name), Provides(name)
	if !s.RolesOnly || s.given != nil && s.given.OwnsServiceAccount {
		s.inTeam = book.Use(ledger.Namespace(s.Namespace))
	}
	if !s.RolesOnly {
		// What provides a service uses none, so controllers and drivers come in any order.
		if own == nil && !it.vital {
			s.After = slices.Concat(s.After, book.Use(s.uses(book)...))
		}
		if !it.vital {
			s.After = slices.Concat(s.After, book.Follow(ledger.Nodes))
		}
		if own != nil && it.service != ledger.Nodes && s.unplaced(book) {
			own = []ledger.Need{ledger.Unplaced}
		}
		own = append(own, ledger.Running(name))
	}
	if s.Addon {
		own = append(own, ledger.Exported)
	}
	book.Provide(opts, slices.Concat(own, s.provides)...)
}

// unplaced reports whether the pods need nodes that the cluster itself lacks.
func (s *Spec) unplaced(book ledger.Book) bool {
	_, tainted := ledger.Find[bool](book, ledger.AllTainted{})
	return tainted && s.Tolerations == nil && !s.Overrides.Sets("tolerations") && !s.Info.Compute.OnFargate(s.Namespace, s.PodLabels)
}

func (s *Spec) uses(book ledger.Book) []ledger.Need {
	switch {
	case !s.Installer:
		return s.Uses
	case len(ledger.Claimed[ledger.Pool](book)) == 0:
		// This chart may be what brings an unplaced controller its nodes.
		return ledger.Services()
	}
	return ledger.Services(ledger.Unplaced)
}
