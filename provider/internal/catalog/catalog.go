// Package catalog lists what the plugin serves. Everything else about an entry is derived from its Go types.
package catalog

import (
	"reflect"
	"runtime"
	"strings"

	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/argocd"
	"example.com/ekskit/components/certificate"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/filesystem"
	"example.com/ekskit/components/gateway"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/irsarole"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/nlb"
	"example.com/ekskit/components/podidentity"
	"example.com/ekskit/components/podsecuritygroup"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/components/previewrole"
	"example.com/ekskit/components/pulumieks"
	"example.com/ekskit/components/secretstore"
	"example.com/ekskit/components/targetbinding"
	"example.com/ekskit/components/team"
	"example.com/ekskit/components/workstation"
)

// TokenPrefix comes before the name of a component or a type.
const TokenPrefix = "ekskit:index:"

// Component is one type token. With several ways to make it, a program names one as its only property.
type Component struct {
	Name string
	Ways []Way
}

// Way is a function that makes a component or a value.
type Way struct {
	// Name is spelt as a Go field.
	Name string
	Make any
	// Calls is the library's function, if Make only wraps it.
	Calls any
}

// Components has each token's constructors. A package's first one lends its name to the package's types.
var Components = []Component{
	one("Network", network.New),
	one("EksCluster", ekscluster.New),
	{"ClusterRef", []Way{way(clusterref.FromStack), way(clusterref.ByName), way(clusterref.FromOutputs)}},
	one("PulumiEksCluster", pulumieks.New),
	one("IrsaRole", irsarole.New),
	one("PodIdentity", podidentity.New),
	one("PreviewRole", previewrole.New),
	one("AlbController", albcontroller.New),
	one("ExternalDns", externaldns.New),
	one("HttpsIngress", httpsingress.New),
	one("Nlb", nlb.New),
	one("Gateway", gateway.New),
	one("HttpRoute", gateway.NewHTTPRoute),
	one("GrpcRoute", gateway.NewGRPCRoute),
	one("Certificate", certificate.New),
	one("TargetBinding", targetbinding.New),
	one("Karpenter", karpenter.New),
	one("KarpenterPools", karpenter.NewPools),
	{"Addon", []Way{{Name: "ByName", Make: addon.New}, way(addon.NewEBSCSI), way(addon.NewEFSCSI), way(addon.NewMetricsServer), way(addon.NewPodIdentityAgent)}},
	one("HelmAddon", helmaddon.New),
	one("CertManager", helmaddon.NewCertManager),
	one("ClusterAutoscaler", helmaddon.NewClusterAutoscaler),
	one("ExternalSecrets", helmaddon.NewExternalSecrets),
	one("ArgoCd", argocd.New),
	one("Team", team.New),
	one("SecretStore", secretstore.New),
	one("FileSystem", filesystem.New),
	one("PodSecurityGroup", podsecuritygroup.New),
	one("Workstation", workstation.New),

	// In Go these are functions and options. Only a component can take other components in every language.
	one("OnCluster", newOnCluster),
	wrapping("ClusterExport", newClusterExport, clusterref.Export),
	wrapping("AlbControllerRef", newAlbControllerRef, albcontroller.FromStack),
	wrapping("ExternalDnsRef", newExternalDNSRef, externaldns.FromStack),
	wrapping("GatewayRef", newGatewayRef, gateway.FromStack),
	wrapping("PolicyDocument", newPolicyDocument, policies.Policy.JSON),
	wrapping("IngressAnnotations", newIngressAnnotations, (*certificate.Certificate).IngressAnnotations),
}

func one(name string, constructor any) Component { return wrapping(name, constructor, nil) }

func wrapping(name string, constructor, calls any) Component {
	return Component{name, []Way{{Make: constructor, Calls: calls}}}
}

func way(function any) Way {
	_, name := NameOf(function)
	return Way{Name: strings.TrimPrefix(name, "New"), Make: function}
}

// Result is the pointer type that the component's constructors return.
func (c Component) Result() reflect.Type { return reflect.TypeOf(c.Ways[0].Make).Out(0) }

// Function is what a Go program calls in place of the way.
func (w Way) Function() any {
	if w.Calls != nil {
		return w.Calls
	}
	return w.Make
}

// NameOf returns a function's import path and name. A method's name is "Type.Method".
func NameOf(function any) (importPath, name string) {
	full := runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
	folder := strings.LastIndex(full, "/") + 1
	pkg, name, _ := strings.Cut(full[folder:], ".")
	return full[:folder] + pkg, strings.NewReplacer("(*", "", ")", "").Replace(name)
}
