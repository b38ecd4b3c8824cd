package controller

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/kube/chart"
)

// The annotations that restart the pods when their role or mechanism changes: a pod keeps those it started with.
const (
	RoleAnnotation      = "ekskit/role-arn"
	MechanismAnnotation = "ekskit/mechanism"
)

// Why several controllers reserve a value.
const (
	FromCluster  = "it comes from Cluster; remove it"
	NeedsRBAC    = "nothing else grants the controller its rights in the cluster; remove it"
	HidesTheRole = "it would take the place of the role's credentials; pass Identity to use another role"
)

// Wiring says where a chart takes its identity. Each path is keys joined by dots, or empty.
type Wiring struct {
	// Account is a block with the keys create, name and annotations. AccountName takes only the name.
	Account, AccountName, PodAnnotations string
	// Strict says that nothing in Account has an effect unless the chart creates the account.
	Strict bool
}

// UsualWiring fits a chart that was started with `helm create`.
func UsualWiring(strict bool) Wiring {
	return Wiring{Account: "serviceAccount", PodAnnotations: "podAnnotations", Strict: strict}
}

// keys is nil for no path.
func keys(path string, more ...string) []string {
	if path == "" {
		return nil
	}
	return append(strings.Split(path, "."), more...)
}

// Set adds one of the component's own values. A map is merged into the map that is there.
func (s *Spec) Set(path string, value any) {
	s.values = chart.With(s.values, keys(path), value)
}

// Prefer is [Spec.Set] for a default that the wiring does not need, which an adopted release therefore does without.
func (s *Spec) Prefer(path string, value any) {
	if !s.Adopt {
		s.Set(path, value)
	}
}

// SetAll is [Spec.Set] for each entry.
func (s *Spec) SetAll(values chart.Values) {
	for path, value := range values {
		s.Set(path, value)
	}
}

// Reserve refuses the user's values at the paths.
func (s *Spec) Reserve(remedy string, paths ...string) {
	for _, path := range paths {
		s.ReserveKeys(remedy, keys(path)...)
	}
}

// ReserveKeys is [Spec.Reserve] for one path whose keys hold dots.
func (s *Spec) ReserveKeys(remedy string, path ...string) {
	if path != nil {
		s.Overrides.Reserved = append(s.Overrides.Reserved, chart.Reserved{Path: path, Remedy: remedy})
	}
}

// SetImage points a value at the image that the argument called field gives, or at the cluster's mirror, and reserves it.
func (s *Spec) SetImage(path, field string, given pulumi.StringInput, public string) pulumi.StringInput {
	image := chart.MirroredImage(s.faults, s.Info, field, given, public)
	if image != nil {
		s.Set(path, image)
	}
	s.Reserve("it has an argument of its own; set "+field, path)
	return image
}

// AvoidKubeletPort moves a server that listens on 10250 if it may run on Fargate, where a pod shares its address with its kubelet.
func (s *Spec) AvoidKubeletPort(path string) {
	const kubeletPort, besideKubelet = 10250, 10260
	if cluster.MayUseFargate(s.Info, s.Namespace) {
		s.Set(path, besideKubelet)
		if s.Overrides.At(keys(path)...) == pulumi.Int(kubeletPort) {
			s.faults.Add(s.Overrides.FieldAt(keys(path)), "is %d, on which the kubelet answers for a pod on Fargate; remove it, or choose another port", kubeletPort)
		}
	}
}

// SetBudget lets one pod go at a time, unless the user gives the other limit: Kubernetes refuses a budget that has both.
func (s *Spec) SetBudget() {
	if !s.Overrides.Sets("podDisruptionBudget", "minAvailable") {
		s.Prefer("podDisruptionBudget.maxUnavailable", 1)
	}
}

// OwnValues are all but the user's.
func (s *Spec) OwnValues(roleARN pulumi.StringInput) chart.Values {
	values := s.placement.Into(s.Images.Into(s.values, s.Info), s.Pods)
	if !s.HasRole() {
		return values
	}
	account := chart.Values{"create": s.chartCreatesAccount(), "name": s.ServiceAccount}
	if s.chartCreatesAccount() && s.Mechanism != components.PodIdentity {
		account["annotations"] = chart.Values{components.RoleARNAnnotation: roleARN}
	}
	values = chart.With(chart.With(values, keys(s.Wiring.Account), account), keys(s.Wiring.AccountName), s.ServiceAccount)
	return chart.With(values, keys(s.Wiring.PodAnnotations), chart.Values{RoleAnnotation: roleARN, MechanismAnnotation: string(s.Mechanism)})
}

func (s *Spec) chartCreatesAccount() bool {
	return s.RolesOnly && (s.given == nil || !s.given.OwnsServiceAccount)
}

func (s *Spec) reserveWiring() {
	const trusted, restarts = "it must be the account that the role trusts, which is filled in for you; remove it", "it restarts the pods when their role changes; remove it"
	if s.Wiring.Strict && !s.chartCreatesAccount() {
		s.Reserve("the chart does not create the account that the role trusts; pass Identity to choose it, or edit it with a transform", s.Wiring.Account)
	}
	s.Reserve(trusted, s.Wiring.AccountName)
	for _, below := range [][]string{{"create"}, {"name"}, {"annotations", components.RoleARNAnnotation}} {
		s.ReserveKeys(trusted, keys(s.Wiring.Account, below...)...)
	}
	s.ReserveKeys(restarts, keys(s.Wiring.PodAnnotations, RoleAnnotation)...)
	s.ReserveKeys(restarts, keys(s.Wiring.PodAnnotations, MechanismAnnotation)...)
}
