// Package controller runs every controller and chart of the library: it makes the role, the namespace, the CRDs and the
// release or its handover, claims them, and puts them in order. A constructor calls [Resolve], adds what only it
// knows, and then calls [Spec.Register] and [Spec.Create].
package controller

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/guard"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/internal/switches"
)

// Args holds the arguments that every controller has under these names.
type Args struct {
	Cluster                               components.Cluster
	RolesOnly                             bool
	Namespace, ServiceAccount             string
	Identity                              components.Identity
	Mechanism                             components.Mechanism
	Policies                              map[string]policy.Definition
	ManagedPolicies, InlinePolicies, Tags pulumi.StringMap
	Role                                  components.RoleOptions
	NodeSelector                          map[string]string
	Tolerations                           components.TolerationsInput
	Resources                             components.Resources
	Values                                pulumi.Map
	ValuesFiles                           []components.ValuesFile
	Adopt                                 bool
	// ReleaseName is for a component that takes one only with Adopt.
	ReleaseName string
}

// Chart is what a component knows of its software before it looks at the identity.
type Chart struct {
	// Release lacks its namespace and values.
	Release chart.Release
	// DefaultNamespace is the release's name if omitted, and DefaultAccount is made from that.
	DefaultNamespace, DefaultAccount string
	Wiring                           Wiring
	Pods                             Pods
	Images                           chart.ImageValues
	CRDs                             CRDs
	// PodLabels are those that the pods are known to have, by which Fargate may select them.
	PodLabels map[string]string
	// NoRole says how to get a role, for a chart that has none unless the arguments give it rights.
	NoRole string
	// AWSManaged names the policies that AWS keeps for the software. PolicyName starts the name of its own in IAM.
	AWSManaged []string
	PolicyName string
	// Uses are the services that its objects may need, unless it provides one itself.
	Uses []ledger.Need
	// Installer says that it can install anything. So it uses every service, and may install what a RolesOnly component has left.
	Installer bool
	// TagsGoElsewhere says that Tags have a use besides the role. NamespaceMustExist leaves the namespace to the user.
	TagsGoElsewhere, NamespaceMustExist bool
	// Addon says that the chart takes the place of a managed add-on, whose component claims that and checks where it can run.
	Addon bool
	// SecondCopy claims the release but not the chart.
	SecondCopy bool
}

// Spec is a controller after defaults and checks, with Args's Namespace, ServiceAccount, Mechanism and Tags filled in.
type Spec struct {
	Args
	Chart
	Info      components.ClusterInfo
	Overrides chart.Overrides
	Adoption  Adoption
	// Policy is the controller's own document, or nil.
	Policy pulumi.StringInput
	// Needs are further children that must outlive the pods. After is what others have made that must.
	Needs, After []pulumi.Resource
	// Served is for a controller whose chart does not say which objects need it.
	Served *guard.Served
	// Install, if given, registers plain objects in place of the release.
	Install func(roleARN pulumi.StringInput, after []pulumi.Resource) ([]pulumi.Resource, error)

	faults    *check.Faults
	component pulumi.ComponentResource
	// own or given is the role, if there is one.
	own       *role.AccountPlan
	given     *components.IdentityInfo
	values    chart.Values
	placement Placement
	provides  []ledger.Need
	inTeam    []pulumi.Resource
	// reserved goes on what would exist already after a rename without an alias.
	reserved pulumi.ResourceOption
	// accountChosen says that the argument ServiceAccount was given.
	accountChosen bool
	// adopting is nil without Adopt.
	adopting *adopting
	// valueFaults hold back the release, or with RolesOnly the component.
	valueFaults *check.Change
}

// Result is a registered controller.
type Result struct {
	// RoleARN and RoleName are empty without a role.
	RoleARN, RoleName pulumi.StringOutput
	Ready             []pulumi.Resource
	Options           pulumi.ResourceOption
	// Handover is the zero value without RolesOnly.
	Handover components.HandoverInfo
}

// Resolve records the faults of the arguments and registers nothing. Info is what [cluster.Of] made of args.Cluster.
func Resolve(f *check.Faults, info components.ClusterInfo, args Args, c Chart) *Spec {
	s := &Spec{Args: args, Chart: c, Info: info, faults: f, accountChosen: args.ServiceAccount != ""}
	s.Overrides = chart.Overrides{Field: "Values", Values: args.Values}.WithFiles(f, "ValuesFiles", args.ValuesFiles)
	s.Namespace = cmp.Or(c.DefaultNamespace, c.Release.Name)
	s.resolveAdoption()
	if _, usual := c.PodLabels["app.kubernetes.io/instance"]; usual && (args.Adopt || args.ValuesFiles != nil) {
		s.PodLabels = maps.Clone(c.PodLabels)
		maps.Copy(s.PodLabels, s.Overrides.PodLabels(c.PodLabels["app.kubernetes.io/name"], s.Release.Name))
	}
	if args.Namespace != "" && args.Identity == nil {
		s.Namespace = check.Value(f, "Namespace", args.Namespace, check.DNSLabel)
	}
	s.resolveIdentity(args)
	s.Release.Namespace, s.Release.ResetValues = s.Namespace, args.Adopt || len(args.ValuesFiles) > 0
	s.placement = args.Placement(f, info, s.Namespace, s.PodLabels)
	return s
}

// Check records the faults that are left once the component has set its values. Only Validate needs to call it.
func (s *Spec) Check() {
	s.Overrides.Check(s.faults, s.OwnValues(pulumi.String("")))
	s.Images.Check(s.faults, s.Info, s.Overrides)
	if !s.Addon {
		cluster.CheckPods(s.faults, "Namespace", s.Info, s.Namespace, s.PodLabels)
	}
	s.claim()
}

// Register ends the checks and registers the component, unless there has been a fault.
func (s *Spec) Register(token string, component pulumi.ComponentResource, opts []pulumi.ResourceOption) (err error) {
	s.Check()
	settings := switches.Settings{Name: s.Release.Source.Name, Field: s.Overrides.Field, Origin: s.Overrides.Origin, Given: s.Overrides.Values, Ours: s.OwnValues(pulumi.String(""))}
	s.valueFaults = switches.Check(s.faults, settings)
	if !s.RolesOnly && !softwareOf(settings.Name).vital {
		s.After = slices.Concat(s.After, switches.Companions(s.faults, settings, s.Info, opts))
	}
	s.order(opts)
	// Last, so that a program with other faults does not wait for a download.
	s.loadCRDs()
	if err := s.faults.Err(); err != nil {
		return err
	}
	s.component = component
	register := func(guard pulumi.ResourceOption) (pulumi.Resource, error) {
		return component, s.faults.Context().RegisterComponentResource(token, s.faults.Name(), component, append(slices.Clip(opts), guard)...)
	}
	if s.RolesOnly {
		_, err = check.Guarded(s.valueFaults, s.faults.Name(), register)
	} else {
		_, err = register(pulumi.Composite())
	}
	return err
}

// Create registers the children. Then, which may be nil, adds whatever comes after them to the list.
func (s *Spec) Create(then func(ready []pulumi.Resource) ([]pulumi.Resource, error)) (r Result, err error) {
	ctx, namespace := s.faults.Context(), s.inTeam
	if !s.RolesOnly && !s.NamespaceMustExist {
		if namespace, err = chart.EnsureNamespace(ctx, s.faults, s.faults.Name(), s.Namespace, s.Info, s.component); err != nil {
			return r, err
		}
	}
	s.reserved = s.reserve()
	identity, accountParent, err := s.createIdentity()
	if err != nil {
		return r, err
	}
	s.Release.Values = s.Overrides.Merge(s.faults, s.OwnValues(identity.RoleARN))
	if err := s.beginAdoption(identity.RoleARN); err != nil {
		return r, err
	}
	account, err := s.createAccount(identity, accountParent, namespace)
	if err != nil {
		return r, err
	}
	r.RoleARN, r.RoleName, r.Ready = identity.RoleARN, identity.RoleName, slices.Concat(namespace, identity.Ready, account, s.Needs)

	if s.RolesOnly {
		r.Handover = components.HandoverInfo{
			Cluster: s.Cluster, Repository: s.Release.Source.Folder(), Chart: s.Release.Source.Name, Version: s.Release.Source.Version,
			ReleaseName: s.Release.Name, Namespace: s.Namespace, Ready: slices.Clip(r.Ready),
			Values: output.After(ctx, pulumi.ToOutput(s.Release.Values).(pulumi.MapOutput), r.Ready), GivenValues: pulumi.Map{},
		}
		maps.Copy(r.Handover.GivenValues, s.Overrides.Values)
	} else {
		install := s.install
		if s.Install != nil {
			install = s.Install
		}
		installed, err := install(r.RoleARN, slices.Concat(r.Ready, s.After))
		if err != nil {
			return r, err
		}
		r.Ready = slices.Concat(r.Ready, installed)
	}
	if r.Ready, err = s.guard(r.Ready); err != nil {
		return r, err
	}
	if then != nil {
		if r.Ready, err = then(slices.Clip(r.Ready)); err != nil {
			return r, err
		}
	}
	if err := s.keepAdopted(r.Ready); err != nil {
		return r, err
	}
	r.Ready, r.Options = slices.Clip(r.Ready), cluster.Options(s.Info, r.Ready)
	return r, ledger.Of(s.faults, s.Info).Ready(s.component, r.Ready...)
}

// install returns the CRDs and the release.
func (s *Spec) install(_ pulumi.StringInput, after []pulumi.Resource) ([]pulumi.Resource, error) {
	crds, err := s.createCRDs()
	if err != nil {
		return nil, err
	}
	name := s.faults.Name() + "-release"
	release, err := check.Guarded(s.valueFaults.About("values"), name, func(guard pulumi.ResourceOption) (pulumi.Resource, error) {
		return s.installRelease(name, s.Release, guard, cluster.Options(s.Info, slices.Concat(after, crds)))
	})
	return append(crds, release), err
}
