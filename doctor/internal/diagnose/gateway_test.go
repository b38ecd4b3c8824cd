package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/ekskit/doctor/internal/report"
)

func examineGateway(t *testing.T, changes []change) {
	examine(t, func(w *world) report.Report { return w.Gateway(t.Context(), "edge", "public") }, changes)
}

func examineRoute(t *testing.T, changes []change) {
	examine(t, func(w *world) report.Report { return w.Route(t.Context(), "shop", "web") }, changes)
}

// examineBoth is for what the Gateway and its route must say alike.
func examineBoth(t *testing.T, changes []change) {
	t.Run("gateway", func(t *testing.T) { examineGateway(t, changes) })
	t.Run("route", func(t *testing.T) { examineRoute(t, changes) })
}

func TestGatewayControllerAndClass(t *testing.T) {
	running := func(tag string, flags ...string) func(*world) {
		return func(w *world) { w.alb.runs(tag); w.alb.addFlags(flags...) }
	}
	pending, noGrants := editing("gatewayclasses", accepted, unjudged), serving(gatewayPath, "gatewayclasses", "gateways", "httproutes", "grpcroutes")
	examineBoth(t, []change{
		{"healthy", healthy, "httproute/shop/web is on shop, for " + shopHost, onGateway()},
		{"gRPC", healthy, "grpcroute/shop/web is accepted", onGateway(asGRPC)},
		{"no CRDs", "missing-crds", "albcontroller.Args.GatewayAPI", unchanged},
		{"older CRDs", "missing-crds", "referencegrants of " + gatewayAPI, onGateway(noGrants)},
		{"older CRDs under an older controller", healthy, "", onGateway(noGrants, running(":v3.5.0"))},
		{"none of the controller's own CRDs", "missing-crds", "v3.7.1/config/crd/gateway", onGateway(serving("/apis/gateway.k8s.aws/v1"))},
		{"no Gateway", "no-gateway", "edge/public does not exist", onGateway(removing("gateways"))},
		{"no controller", "no-controller", "install the chart", onGateway(removing("deployments"))},
		{"Auto Mode", "no-controller", "Auto Mode's load balancing serves no Gateway", onGateway(removing("deployments"), func(w *world) {
			w.Cluster.KubernetesNetworkConfig = &ekstypes.KubernetesNetworkConfigResponse{ElasticLoadBalancing: &ekstypes.ElasticLoadBalancing{Enabled: aws.Bool(true)}}
		})},
		{"a controller that is down", "controller-not-ready", "", onGateway(func(w *world) { w.alb.deployment.Status.ReadyReplicas = 0 })},
		{"its role", "trust-other-namespace", "", onGateway(func(w *world) { w.alb.editTrust("kube-system:", "default:") })},
		{"too old", "gateway-api-off", "only from v2.14.0", onGateway(running(":v2.13.4"))},
		{"off by default", "gateway-api-off", "ALBGatewayAPI", onGateway(running(":v3.1.0"))},
		{"turned on", healthy, "", onGateway(running(":v3.1.0", "--feature-gates=ALBGatewayAPI=true"))},
		{"turned off", "gateway-api-off", "", onGateway(running(":v3.7.1", "--feature-gates=ALBGatewayAPI=false"))},
		{"a controller older than the CRDs", "controller-before-crds", "rollout restart deployment/" + controllerName, onGateway(pending, controllerStarted(-time.Minute))},
		{"CRDs made anew under a controller that works", healthy, "", onGateway(controllerStarted(-time.Minute))},
		{"a new class", unchecked, "has not judged the class alb", onGateway(pending)},
		{"a misspelt class", "wrong-gateway-class", "gatewayClassName to alb", onGateway(editing("gateways", "gatewayClassName: alb", "gatewayClassName: aws"))},
		{"no class at all", "wrong-gateway-class", "albcontroller.Args.GatewayAPI", onGateway(removing("gatewayclasses"))},
		{"another's class", unchecked, "belongs to istio.io/gateway-controller", onGateway(removing("deployments"), editing("gatewayclasses", albGatewayClass, "istio.io/gateway-controller"))},
		{"a refused class", "gateway-class-not-accepted", "InvalidParametersRef: no namespace", onGateway(editing("gatewayclasses", "namespace: kube-system, ", "", accepted, denial("Accepted", "InvalidParametersRef", "no namespace")))},
		{"a class that waits for its default", "no-gateway-configuration", "TargetGroupConfiguration kube-system/defaults", onGateway(pending, removing("targetgroupconfigurations"))},
	})
}

func TestGatewayConfiguration(t *testing.T) {
	own := func(spec string) func(*world) {
		return adding("targetgroupconfigurations", `{metadata: {namespace: shop, name: x}, spec: {`+spec+`}}`)
	}
	const ofWeb, byNodes = "targetReference: {name: web}, ", "defaultConfiguration: {targetType: instance}"
	forRoute := func(name string) string {
		return ", routeConfigurations: [{routeIdentifier: {kind: HTTPRoute, namespace: shop, name: " + name + "}, targetGroupProps: {targetType: ip}}]"
	}
	named := configuring(`listenerConfigurations: [{protocolPort: "HTTPS:443", defaultCertificate: "` + shopCert + `"}]`)
	deeper := all(editing("gateways", shopHost, "eu."+shopHost), editing("httproutes", shopHost, "eu."+shopHost))
	classWins := func(w *world) {
		w.kube.objects["loadbalancerconfigurations"][1] = parseDocument(strings.Replace(w.kube.objects["loadbalancerconfigurations"][1].(document).text, "mergingMode: prefer-gateway, ", "", 1))
	}
	examineBoth(t, []change{
		{"a missing configuration", "no-gateway-configuration", "the Gateway refers to the LoadBalancerConfiguration edge/public", onGateway(removing("loadbalancerconfigurations"))},
		{"a missing default", "no-gateway-configuration", "kube-system/defaults", onGateway(removing("targetgroupconfigurations"))},
		{"a default with a target", "no-gateway-configuration", "has a targetReference", onGateway(editing("targetgroupconfigurations", "spec: {", "spec: {"+ofWeb))},
		{"the controller's target type", "instance-targets-on-clusterip", "TargetGroupConfiguration's targetType to ip", onGateway(editing("targetgroupconfigurations", "targetType: ip", ""))},
		{"the Service's type wins", "instance-targets-on-clusterip", "", onGateway(own(ofWeb + byNodes))},
		{"another Service's type", healthy, "", onGateway(own("targetReference: {name: api}, " + byNodes))},
		{"the route's type wins", healthy, "", onGateway(own(ofWeb + byNodes + forRoute("web")))},
		{"another route's type", "instance-targets-on-clusterip", "", onGateway(own(ofWeb + byNodes + forRoute("api")))},
		{"IPv6", "ipv6-needs-dualstack", "ipAddressType to dualstack", onGateway(ipv6)},
		{"IPv6 on a dual stack", healthy, "", onGateway(ipv6, configuring("ipAddressType: dualstack"))},

		{"the Gateway's scheme", "no-load-balancer", "subnet-a, subnet-b in 2 zones", onGateway(noGatewayAddress)},
		{"the class's scheme wins by default", "single-zone-subnets", "internal-elb", onGateway(noGatewayAddress, classWins)},
		{"named subnets", "unusable-subnets", "the Gateway names the subnet subnet-x", onGateway(configuring("loadBalancerSubnets: [{identifier: subnet-a}, {identifier: subnet-x}]"))},
		{"selected subnets", "single-zone-subnets", "chosen by the LoadBalancerConfiguration", onGateway(configuring(`loadBalancerSubnetsSelector: {kubernetes.io/role/elb: ["1"]}`))},
		{"its own security group", "no-path-to-pods", "manageBackendSecurityGroupRules to true", onGateway(configuring("securityGroups: [office]"))},
		{"its own group, with managed rules", healthy, "opens the path", onGateway(configuring("securityGroups: [office], manageBackendSecurityGroupRules: true"))},
		{"its own group, with a rule", healthy, "sg-office can reach", onGateway(configuring("securityGroups: [office]"), openToOffice)},

		{"no certificate to discover", "no-certificate", "--domain-name eu." + shopHost, onGateway(deeper)},
		{"none for another team's listener", "no-certificate", "blog.example.org", onGateway(editing("gateways", "blog.example.com", "blog.example.org"))},
		{"a named certificate", healthy, "covers the hosts", onGateway(named, editing("gateways", "blog.example.com", "blog.example.org"))},
		{"a named one for another host", "no-certificate", "does not cover eu." + shopHost, onGateway(named, deeper)},
		{"a second one that is gone", "no-certificate", "does not exist", onGateway(named, editing("loadbalancerconfigurations", `"}]`, `", certificates: ["`+shopCert+`x"]}]`))},
	})
	hostless := onGateway(editing("gateways", "hostname: blog.example.com, ", "", "hostname: shop.example.com, ", ""), editing("httproutes", "[shop.example.com]", "[]"))
	examineGateway(t, []change{
		{"no host to find a certificate by", "no-certificate", "name one for HTTPS:443", hostless},
		{"a route's host to find it by", healthy, "", all(hostless, editing("httproutes", "hostnames: []", "hostnames: [shop.example.com]"))},
	})
	examineRoute(t, []change{{"another route may bring a certificate", unchecked, "another route", hostless}})
}

func TestGatewayStatus(t *testing.T) {
	warning := func(reason string) func(*world) {
		return func(w *world) {
			event(100, "10", corev1.EventTypeWarning, reason)(w)
			w.kube.objects["events"][0].SetNamespace("edge")
		}
	}
	refused := editing("gateways", accepted, denial("Accepted", "Invalid", "Check Gateway Events for more information."))
	unprogrammed := all(warning("FailedUpdateStatus"), editing("gateways", `Programmed, status: "True"`, "Programmed, status: Unknown"))
	badListener := func(name string) func(*world) {
		return editing("gateways", "listeners: []", "listeners: [{name: "+name+", conditions: ["+denial("Accepted", "HostnameConflict", "twice")+"]}]")
	}
	examineBoth(t, []change{
		{"a failure", "controller-event", "FailedDeployModel", onGateway(refused, warning("FailedDeployModel"))},
		{"a failure whose event has expired", "gateway-not-accepted", "Invalid: Check Gateway Events", onGateway(refused)},
		{"a failure that passed", healthy, "", onGateway(warning("FailedDeployModel"))},
		{"provisioning, of which the controller warns", unchecked, "is still provisioning", onGateway(provisioning, unprogrammed)},
		{"active before the controller has looked again", healthy, "within 2 minutes", onGateway(unprogrammed)},
		{"a change that is not yet judged", unchecked, "the Gateway as it is now", onGateway(editing("gateways", "uid: shop-web, generation: 2", "generation: 3"))},
		{"a dry run", "dry-run", "", onGateway(noGatewayAddress, editing("gateways", accepted, unjudged, "annotations: {}", `annotations: {gateway.k8s.aws/dry-run: "true"}`))},
		{"being deleted", unchecked, "waits for gateway.k8s.aws/alb", onGateway(editing("gateways", "annotations: {}", `deletionTimestamp: "2026-01-01T00:00:00Z"`))},
		{"a conflict on the route's listener", "invalid-listener", "shop: HostnameConflict: twice", onGateway(badListener("shop"))},
		{"a deleted load balancer", "no-load-balancer", "the Gateway has the address", onGateway(func(w *world) { w.aws.balancers = nil })},
		{"a failing target", "target-wrong-status", "healthCheckPath", onGateway(targets(mismatch))},
		{"no pod", "no-targets", "no running pod matches", onGateway(targets(), func(w *world) { w.endpoints().Endpoints = nil })},
		{"no target group yet", unchecked, "no target group for shop/web", onGateway(func(w *world) { w.aws.targetGroups = nil })},
	})
	othersTargets := onGateway(failingGroup(""), func(w *world) {
		w.aws.tags["tg/second"][gatewayTag] = "edge/public:shop-web-admin:HTTPRoute-shop-web:8080"
	})
	examineGateway(t, []change{
		{"a conflict on another listener", "invalid-listener", "", onGateway(badListener("blog"))},
		{"another route's targets", "target-timeout", "", othersTargets},
		{"no route", healthy, "the rules name no Service", onGateway(func(w *world) { w.kube.objects["httproutes"], w.aws.targetGroups = nil, nil })},
		{"a route of another Gateway", healthy, "", onGateway(adding("httproutes", `{metadata: {namespace: shop, name: x}, spec: {parentRefs: [{name: public}]}}`))},
	})
	examineRoute(t, []change{
		{"a conflict on another listener", healthy, "", onGateway(badListener("blog"))},
		{"another route's targets", healthy, "", othersTargets},
		{"a failure that another route may cause", "gateway-not-accepted", "eksdoctor gateway edge/public", onGateway(refused)},
	})
}

func TestRouteAttachmentAndBackends(t *testing.T) {
	hosts := func(list string) func(*world) { return editing("httproutes", "[shop.example.com]", list) }
	elsewhere := all(editing("httproutes", "name: web, port: 80", "namespace: stock, name: web, port: 80"), func(w *world) {
		w.service.Namespace, w.aws.tags[shopGroup][gatewayTag] = "stock", "edge/public:shop-web:HTTPRoute-stock-web:8080"
	})
	grant := func(kind, to string) func(*world) {
		return adding("referencegrants", `{metadata: {namespace: stock}, spec: {from: [{group: `+gatewayGroup+`, kind: `+kind+`, namespace: shop}], to: [{group: "", kind: Service`+to+`}]}}`)
	}
	canary := func(weight string) func(*world) {
		return all(editing("httproutes", "weight: 1}", "weight: 1}, {name: canary, port: 80, weight: "+weight+"}"), addCanary, failingGroup(""), func(w *world) {
			w.aws.tags["tg/second"][gatewayTag] = "edge/public:shop-web:HTTPRoute-shop-canary:8080"
			w.registered("tg/second")
		})
	}
	examineBoth(t, []change{
		{"another team's host", "route-not-allowed", "the namespace shop is not allowed on blog", onGateway(hosts("[blog.example.com]"))},
		{"a namespace without the label", "route-not-allowed", "is not allowed on shop", onGateway(func(w *world) { w.kube.objects["namespaces"][0].SetLabels(nil) })},
		{"a host of no listener", "host-not-on-gateway", "no listener serves shop.example.org; the namespace may use shop.example.com", onGateway(hosts("[shop.example.org]"))},
		{"a host of only the listener for any host", "host-not-on-gateway", "the namespace may use shop.example.com", onGateway(hosts("[shop.example.org]"),
			editing("gateways", "  - {name: blog,", "  - {name: https, port: 443, protocol: HTTPS, allowedRoutes: {namespaces: {from: Same}}}\n  - {name: blog,"))},
		{"a second host of no listener", "host-not-on-gateway", "serves www.example.com", onGateway(hosts("[shop.example.com, www.example.com]"))},
		{"the listener's host", healthy, "for " + shopHost, onGateway(hosts("[]"))},
		{"a wildcard on the route", healthy, "for " + shopHost, onGateway(hosts(`["*.example.com"]`))},
		{"a wildcard on the listener", healthy, "for " + shopHost, onGateway(editing("gateways", "hostname: "+shopHost, `hostname: "*.example.com"`))},
		{"a wildcard is not its apex", "host-not-on-gateway", "", onGateway(editing("gateways", "hostname: "+shopHost, `hostname: "*.`+shopHost+`"`))},
		{"a misspelt section", "no-listener", "name one of http, blog, shop", onGateway(editing("httproutes", "port: 443", "sectionName: https"))},
		{"the Gateway's own listener", "route-not-allowed", "not allowed on http", onGateway(editing("httproutes", "port: 443", "port: 80"))},
		{"gRPC without TLS", "route-not-allowed", "no GRPCRoute is allowed on http", onGateway(editing("httproutes", "port: 443", "port: 80"), asGRPC)},
		{"a listener for HTTP only", "route-not-allowed", "", onGateway(asGRPC, editing("gateways", "allowedRoutes: {", "allowedRoutes: {kinds: [{kind: HTTPRoute}], "))},

		{"no Service", "no-backend", "shop/web does not exist", onGateway(removing("services"))},
		{"the container's port", "no-backend", "no port 8080", onGateway(editing("httproutes", "port: 80,", "port: 8080,"))},
		{"no grant", "no-reference-grant", "from the HTTPRoutes of shop", onGateway(elsewhere)},
		{"a grant", healthy, "(stock/web) has 1 healthy", onGateway(elsewhere, grant("HTTPRoute", ""))},
		{"a grant for another kind", "no-reference-grant", "", onGateway(elsewhere, grant("GRPCRoute", ""))},
		{"a grant for another Service", "no-reference-grant", "", onGateway(elsewhere, grant("HTTPRoute", ", name: api"))},
		{"a weight of 0 and no pod", healthy, "second (shop/canary) has a weight of 0", onGateway(canary("0"))},
		{"a weight and no pod", "no-targets", "shop/canary", onGateway(canary("999"))},
		{"a weight that AWS refuses", "weight-too-large", "", onGateway(canary("1000"))},

		{"a login that is not ready", "route-not-accepted", "read its Secret", onGateway(editing("httproutes", accepted, denial("Accepted", "IncompatibleFilters", "ListenerRuleConfiguration [shop/login] is not accepted")))},
		{"another kind of backend", "unresolved-refs", "InvalidKind", onGateway(editing("httproutes", "kind: Service", "kind: Bucket", resolved, denial("ResolvedRefs", "InvalidKind", "")))},
		{"a change that is not yet judged", unchecked, "has not judged httproute/shop/web", onGateway(editing("httproutes", "name: web, generation: 2", "name: web, generation: 3"))},
	})
	examineRoute(t, []change{
		{"no route", "no-route", "", onGateway(removing("httproutes"))},
		{"no parent", "no-gateway", "names no Gateway", onGateway(editing("httproutes", "parentRefs:", "other:"))},
		{"a parent without its namespace", "no-gateway", "shop/public does not exist", onGateway(editing("httproutes", "namespace: edge, ", ""))},
		{"a ListenerSet", unchecked, "ListenerSet edge/public", onGateway(editing("httproutes", "kind: Gateway", "kind: ListenerSet"))},
	})
}

func addCanary(w *world) {
	w.put("services", &corev1.Service{ObjectMeta: meta.ObjectMeta{Namespace: "shop", Name: "canary"}, Spec: w.service.Spec})
}

func TestAFindingOfManyRulesIsToldOnce(t *testing.T) {
	w := newWorld()
	onGateway(removing("services"), editing("httproutes", "  rules:\n", "  rules:\n  - backendRefs: [{name: web, port: 80}]\n"))(w)
	assert.Equal(t, 1, strings.Count(render(t, w.Route(t.Context(), "shop", "web")), "shop/web does not exist"))
}

func TestRouteCallsDoNotGrowWithTheGateway(t *testing.T) {
	w := newWorld()
	onGateway()(w)
	w.Route(t.Context(), "shop", "web")
	few := slices.Clone(w.aws.calls)
	for i := range 30 {
		adding("httproutes", strings.Replace(routeDocument, "name: web, generation", fmt.Sprintf("name: web-%d, generation", i), 1))(w)
	}
	w.aws.calls = nil
	w.Route(t.Context(), "shop", "web")
	assert.Equal(t, few, w.aws.calls)
}

func TestLeftoversOfGateways(t *testing.T) {
	old := func(w *world) { w.addBalancer("old", clusterTag, "prod", "gateway.k8s.aws.alb/stack", "edge/old") }
	oldRecord := func(host, resource string) func(*world) {
		return withRecords(alias(host, goneAddress), claim("a-"+host, "prod", resource))
	}
	optional := func(w *world) { w.optional = []string{"gateways", "httproutes", "grpcroutes"} }
	examine(t, func(w *world) report.Report { return w.Leftovers(t.Context(), LeftoverOptions{}) }, []change{
		{"healthy", healthy, "and 3 Gateways and routes", onGateway(optional)},
		{"a deleted Gateway", "leftover-load-balancer", "gateway/edge/old is gone", onGateway(old)},
		{"a deleted route", "leftover-record", "grpcroute/shop/old is gone", onGateway(oldRecord("old.example.com", "grpcroute/shop/old"))},
		{"a kind of route that is not read", healthy, "", onGateway(optional, oldRecord("old.example.com", "tlsroute/shop/old"))},
		{"a host that moved from an Ingress to a route", healthy, "", onGateway(optional, withRecords(alias(shopHost, shopAddress), claim("a-"+shopHost, "prod", "ingress/shop/web")))},
	})

	w := newWorld()
	onGateway()(w)
	w.aws.groups = append(w.aws.groups, ec2types.SecurityGroup{GroupId: aws.String("sg-shared"), Tags: tagged(clusterTag, "prod", "elbv2.k8s.aws/resource", "backend-sg")})
	assert.Nil(t, w.Leftovers(t.Context(), LeftoverOptions{}).Cause(), "the controller is about to use its shared group for the Gateway")
}
