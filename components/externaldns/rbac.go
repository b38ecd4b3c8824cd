package externaldns

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
)

// Source is a kind of Kubernetes object that ExternalDNS makes records for.
type Source = components.DNSSource

// The sources. DNSEndpoint and the routes need their CRDs on the cluster, or the pod cannot start.
// albcontroller.Args.GatewayAPI installs those of the routes.
const (
	Ingress     Source = components.IngressSource
	Service     Source = "service"
	Pod         Source = "pod"
	Node        Source = "node"
	DNSEndpoint Source = "crd"
	HTTPRoute   Source = components.HTTPRouteSource
	GRPCRoute   Source = components.GRPCRouteSource
	TLSRoute    Source = "gateway-tlsroute"
	TCPRoute    Source = "gateway-tcproute"
	UDPRoute    Source = "gateway-udproute"
)

const (
	rbacGroup     = "rbac.authorization.k8s.io"
	gatewayGroup  = kube.GatewayGroup
	endpointGroup = "externaldns.k8s.io"
)

// resources maps API groups to resources in them.
type resources map[string][]string

var watchedBy = map[Source]resources{
	Ingress:     {"networking.k8s.io": {"ingresses"}},
	Service:     {"": {"services", "pods", "nodes"}, "discovery.k8s.io": {"endpointslices"}},
	Pod:         {"": {"pods", "nodes"}},
	Node:        {"": {"nodes"}},
	DNSEndpoint: {endpointGroup: {"dnsendpoints"}},
	HTTPRoute:   routes("httproutes"),
	GRPCRoute:   routes("grpcroutes"),
	TLSRoute:    routes("tlsroutes"),
	TCPRoute:    routes("tcproutes"),
	UDPRoute:    routes("udproutes"),
}

func routes(kind string) resources {
	return resources{"": {"namespaces"}, gatewayGroup: {"gateways", kind}}
}

// checkSources also puts the instance after the routes' CRDs, if it watches routes or would with them.
func (s spec) checkSources(f *check.Faults) []Source {
	book, known := ledger.Of(f, s.cluster), slices.Sorted(maps.Keys(watchedBy))
	sources := make([]Source, len(s.Sources))
	for i, source := range s.Sources {
		sources[i] = check.OneOf(f, check.Index("Sources", i), source, "", known...)
	}
	if len(sources) == 0 || slices.ContainsFunc(sources, func(source Source) bool { return watchedBy[source][gatewayGroup] != nil }) {
		s.app.After = append(s.app.After, book.Use(ledger.Routes)...)
	}
	if len(sources) == 0 {
		sources = []Source{Ingress, Service}
		if _, served := book.Owner(ledger.GatewayAPI); served {
			sources = append(sources, HTTPRoute, GRPCRoute)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

func (s spec) rules() []kube.Fields {
	watched := resources{}
	for _, source := range s.Sources {
		for group, names := range watchedBy[source] {
			watched[group] = append(watched[group], names...)
		}
	}
	if s.extra["gateway-listener-sets"] != nil {
		watched[gatewayGroup] = append(watched[gatewayGroup], "listenersets")
	}
	var rules []kube.Fields
	allow := func(group string, names []string, verbs ...string) {
		rules = append(rules, kube.Fields{"apiGroups": []string{group}, "resources": slices.Compact(slices.Sorted(slices.Values(names))), "verbs": verbs})
	}
	for _, group := range slices.Sorted(maps.Keys(watched)) {
		allow(group, watched[group], "get", "list", "watch")
	}
	if slices.Contains(s.Sources, DNSEndpoint) {
		allow(endpointGroup, []string{"dnsendpoints/status"}, "update")
	}
	if s.extra["events-emit"] != nil {
		allow("events.k8s.io", []string{"events"}, "create")
	}
	return rules
}

// grantAccess lets the service account read what the sources watch, and nothing else.
func (s spec) grantAccess(ctx *pulumi.Context, name string, inCluster pulumi.ResourceOption) ([]pulumi.Resource, error) {
	register := func(suffix, kind string, fields kube.Fields, after ...pulumi.Resource) (pulumi.Resource, error) {
		return kube.RBAC(ctx, name+suffix, kind, kube.Fields{"name": s.objectName, "labels": s.labels()}, fields,
			inCluster, pulumi.DependsOn(after), kube.Formerly(kind, rbacGroup+"/v1alpha1", rbacGroup+"/v1beta1"))
	}
	role, err := register("-cluster-role", "ClusterRole", kube.Fields{"rules": s.rules()})
	if err != nil {
		return nil, err
	}
	binding, err := register("-cluster-role-binding", "ClusterRoleBinding", kube.Fields{
		"roleRef":  kube.Fields{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": s.objectName},
		"subjects": []kube.Fields{{"kind": "ServiceAccount", "namespace": s.app.Namespace, "name": s.app.ServiceAccount}},
	}, role)
	return []pulumi.Resource{role, binding}, err
}
