package albcontroller

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/guard"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/ledger"
)

// GatewayAPI has the controller make an Application Load Balancer for each Gateway of its class. The zero value does for most.
type GatewayAPI struct {
	// Class names the GatewayClass that is created. Its Gateways are internal and have IP targets, unless their
	// own configuration says otherwise. Omitted, it is "alb".
	Class string
	// ExistingCRDs says that something else keeps the Gateway API's CRDs on the cluster, at [GatewayAPIVersion] or later,
	// and has installed them already. Omitted, the standard channel's are applied, over any that the cluster has.
	ExistingCRDs bool
	// CRDSource is a URL or a local folder that holds the files of that project's config/crd/standard, which must match
	// their checksums. Omitted, they come from the cluster's mirror, or else from GitHub.
	CRDSource string
}

// GatewayAPIVersion is the release of the Gateway API whose CRDs are installed. Each of [Versions] is built for it.
const GatewayAPIVersion = "v1.6.0"

const (
	standardCRDSource = "https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/" + GatewayAPIVersion + "/config/crd/standard"
	// gatewayAnnotation restarts the pods, which look for the CRDs only when they start.
	gatewayAnnotation = "ekskit/gateway-api"
	gatewayGate       = gatesPath + ".ALBGatewayAPI"
)

// standardCRDSums pins each file by the kind that it defines.
var standardCRDSums = map[string]string{
	"backendtlspolicies": "05dd20abea3eb1b5108b9a842a8482d5099db24bd9047bfd3965c7f27a047db7",
	"gatewayclasses":     "a09b320e69257056e34f268160f883e98d4da9b8786fff3463484ba5fda719df",
	"gateways":           "7dcaf56db92b197207bc149f049c1be0208bedc8608a56905900d3bfc71b8632",
	"grpcroutes":         "a97b717e425979726039c813f308f8ab9686e5478ee5072eec5f94ec61db3bf5",
	"httproutes":         "8c05f321e53b5df6aa4bdbf622a01db9c331f26d7b9723b0fc47001c1341858a",
	"listenersets":       "2dc80892f2bf636bd678e504bca04f52856f21eef2202091ea842ef39b52339f",
	"referencegrants":    "37ab52cd8db78fb1fe14140aba96b64f6012a1fb6eb9b98daa321adb57b42f17",
	"tcproutes":          "a4659f3e1fd7cdd21c44757d9f0febef930dac4fe5f0430c857d5eb853d6e686",
	"tlsroutes":          "b3f7a900cb767b7be07fec6d277afe43a9b1db36053fef95beacccb1190fa6ca",
	"udproutes":          "33250d34719f05cd1791e5ea2f36d2c8323f6828c204643c53734df41d3d6e1b",
}

func standardCRDFiles() (files []chart.CRDFile) {
	for _, kind := range slices.Sorted(maps.Keys(standardCRDSums)) {
		files = append(files, chart.CRDFile{Name: kube.GatewayGroup + "_" + kind + ".yaml", SHA256: standardCRDSums[kind], CRDs: []string{kind + "." + kube.GatewayGroup}})
	}
	return files
}

func (s *settings) resolveGatewayAPI(f *check.Faults, given *GatewayAPI) {
	if given == nil {
		return
	}
	source := strings.TrimSpace(given.CRDSource)
	switch {
	case s.bindingOnly:
		f.Add("GatewayAPI", "is set, but with BindingOnly the controller makes no load balancer; remove one of the two")
	case s.RolesOnly:
		f.Add("GatewayAPI", "is set, but with RolesOnly nothing would put its CRDs before the chart and its class after it; "+
			"remove RolesOnly, and pass this controller to Argo CD as its Controller")
	case s.Release.Source.Before(3, 5):
		f.Add("GatewayAPI", "is set, but the controller %s was not built for the Gateway API %s; raise Version to one of %q or later", s.Release.Source.Version, GatewayAPIVersion, Versions())
	case given.ExistingCRDs && source != "":
		f.Add("GatewayAPI.CRDSource", "is %q, but with ExistingCRDs none is installed; remove one of the two", source)
	}
	s.gatewayClass = check.Value(f, "GatewayAPI.Class", cmp.Or(given.Class, "alb"), check.DNSLabel)
	if !given.ExistingCRDs {
		s.CRDs.Others = append(s.CRDs.Others, chart.CRDFolder{
			Field: "GatewayAPI.CRDSource", Title: "config/crd/standard of the Gateway API " + GatewayAPIVersion,
			From: cmp.Or(source, chart.MirroredFile(s.Info, standardCRDSource)), Files: standardCRDFiles(),
		})
	}
	// Without GatewayAPI the gate is left to the controller, which then goes on serving the Gateways that remain.
	s.Set(gatewayGate, true)
	s.Reserve("it has an argument of its own; set GatewayAPI", gatewayGate)
	s.Set("podAnnotations", chart.Values{gatewayAnnotation: GatewayAPIVersion})
	s.ReserveKeys("it restarts the pods when the CRDs change; remove it", "podAnnotations", gatewayAnnotation)

	ledger.Of(f, s.Info).Claim(ledger.GatewayAPI)
	s.AlsoProvides(ledger.Routes, ledger.Running(ledger.GatewayAPI))
}

// addGatewayClass adds to ready the class, its defaults and its guard. The controller holds each of the first three
// by a finalizer while the next exists.
func (s settings) addGatewayClass(f *check.Faults, component pulumi.Resource, ready []pulumi.Resource) ([]pulumi.Resource, error) {
	if s.gatewayClass == "" {
		return ready, nil
	}
	defaults := s.gatewayClass + "-class-defaults"
	named := kube.Fields{"namespace": s.Namespace, "name": defaults}
	balancer := kube.Fields{"mergingMode": "prefer-gateway", "scheme": "internal", "defaultTargetGroupConfiguration": kube.Fields{"name": defaults}}
	if s.Info.IPFamily == components.IPv6 {
		balancer["ipAddressType"] = "dualstack"
	}
	for _, object := range []struct {
		suffix, group, kind string
		metadata, spec      kube.Fields
	}{
		{"-gateway-targets", kube.GatewaySettingsGroup, "TargetGroupConfiguration", named, kube.Fields{"defaultConfiguration": kube.Fields{
			"targetType":            "ip",
			"targetGroupAttributes": []any{kube.Fields{"key": "deregistration_delay.timeout_seconds", "value": strconv.Itoa(int(kube.DrainGrace.Seconds()))}},
		}}},
		{"-gateway-balancers", kube.GatewaySettingsGroup, "LoadBalancerConfiguration", named, balancer},
		{
			"-gateway-class", kube.GatewayGroup, "GatewayClass",
			kube.Fields{"name": s.gatewayClass, "annotations": kube.Fields{"pulumi.com/waitFor": "condition=Accepted"}},
			kube.Fields{
				"controllerName": kube.GatewaySettingsGroup + "/alb",
				"parametersRef":  kube.Fields{"group": kube.GatewaySettingsGroup, "kind": "LoadBalancerConfiguration", "namespace": s.Namespace, "name": defaults},
			},
		},
	} {
		resource, err := kube.Custom(f.Context(), f.Name()+object.suffix, object.group, object.kind, object.metadata, object.spec,
			pulumi.Parent(component), cluster.Options(s.Info, ready))
		if err != nil {
			return nil, err
		}
		ready = append(slices.Clip(ready), resource)
	}
	g, err := guard.New(f, s.Info, guard.Gateways(s.gatewayClass), ready)
	if err != nil {
		return nil, err
	}
	return append(slices.Clip(ready), g.Resource), g.AllowRemoval(f, s.Info)
}
