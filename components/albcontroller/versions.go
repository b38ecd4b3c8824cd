package albcontroller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/policy"
)

// DefaultVersion is the controller that is installed if [Args.Version] is omitted.
const DefaultVersion = "3.7.1"

const (
	chartName        = "aws-load-balancer-controller"
	defaultNamespace = "kube-system"
	chartRepository  = "https://aws.github.io/eks-charts"
	publicImage      = "public.ecr.aws/eks/" + chartName
	crdSourceFormat  = "https://raw.githubusercontent.com/kubernetes-sigs/aws-load-balancer-controller/v%s/helm/aws-load-balancer-controller/crds"
)

// release is what must move together with a version of the chart, which pins its own image.
type release struct {
	coreCRDsSum, gatewayCRDsSum string
}

var releases = map[string]release{
	"3.5.0": {
		coreCRDsSum:    "cb00e9a8ee22cc51307bbed799faff306ab4d23a9fd201d26fcd53ab035777d9",
		gatewayCRDsSum: "fce68bbfc74b4ed7dbea675f46981cbef1fffc8981cf19c0c1e7a2e9d6464862",
	},
	"3.7.1": {
		coreCRDsSum:    "e58313cdef2bed6d2e90eaf3b29f3281248451b3e07a7a7170bbd5b5fea39040",
		gatewayCRDsSum: "e94736cb073d04622d91882626babc4c14acec4f114ec3ea22218c92a4b1515b",
	},
}

// Versions lists the values of [Args.Version] whose policy and CRDs this library has.
func Versions() []string {
	return slices.Sorted(maps.Keys(releases))
}

func chartVersion(text string) (string, error) {
	version, err := chart.Version(strings.ToLower(text))
	version = strings.TrimPrefix(version, "v")
	if rest, isController := strings.CutPrefix(version, "2."); isController {
		return "", fmt.Errorf("is %q, a controller whose chart has another number; give the chart's, which is most likely %q", text, "1."+rest)
	}
	return version, err
}

func (s settings) pinned() bool {
	_, known := releases[s.Release.Source.Version]
	return known
}

// resolveVersion finds the policy and the CRDs that go with the chart. The library's own policy is left to [New].
func (s settings) resolveVersion(f *check.Faults, args Args) {
	version, from := s.Release.Source.Version, strings.TrimSpace(args.CRDSource)
	s.Policy = f.OptionalString("ControllerPolicy", args.ControllerPolicy, policy.Valid)
	if s.pinned() {
		s.CRDs = controller.CRDs{Files: releases[version].crdFiles(), From: cmp.Or(from, chart.MirroredFile(s.Info, fmt.Sprintf(crdSourceFormat, version)))}
		return
	}
	if _, err := chartVersion(version); err != nil {
		return // It has been reported.
	}
	var missing []string
	if args.ControllerPolicy == nil {
		missing = append(missing, "give its docs/install/iam_policy.json as ControllerPolicy")
	}
	if from == "" && !s.RolesOnly {
		missing = append(missing, "give a local copy of its chart's crds folder as CRDSource")
	}
	if missing != nil {
		f.Add("Version", "is %q, for which this library has no policy and CRDs; use one of %q, or %s", version, Versions(), strings.Join(missing, ", and "))
	}
	if from != "" && !s.RolesOnly {
		var err error
		if s.CRDs.Brought, err = chart.LocalCRDs(from, "targetgroupbindings.elbv2.k8s.aws"); err != nil {
			f.Add("CRDSource", "%w", err)
		}
	}
}

func (r release) crdFiles() []chart.CRDFile {
	return []chart.CRDFile{
		{Name: "crds.yaml", SHA256: r.coreCRDsSum, CRDs: []string{
			"albtargetcontrolconfigs.elbv2.k8s.aws",
			"globalaccelerators.aga.k8s.aws",
			"ingressclassparams.elbv2.k8s.aws",
			"targetgroupbindings.elbv2.k8s.aws",
		}},
		{Name: "gateway-crds.yaml", SHA256: r.gatewayCRDsSum, CRDs: []string{
			"listenerruleconfigurations.gateway.k8s.aws",
			"loadbalancerconfigurations.gateway.k8s.aws",
			"targetgroupconfigurations.gateway.k8s.aws",
		}},
	}
}
