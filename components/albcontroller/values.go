package albcontroller

import (
	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
)

const wafv2 = "enableWafv2"

var reservedValues = map[string]string{
	"image.tag":                   "the image moves with the policy and the CRDs; set Version",
	"ingressClass":                "Ingresses take it from the controller; set IngressClass",
	"createIngressClassResource":  "Ingresses need the class; set IngressClass or BindingOnly",
	"loadBalancerClass":           "Services rely on albcontroller.LoadBalancerClass; remove it",
	"enableServiceMutatorWebhook": "it has an argument of its own; set ServiceWebhook",
	"keepTLSSecret":               "without it every upgrade breaks the webhooks for a while; remove it",
	"watchNamespace":              "objects in other namespaces would be accepted and never served; remove it",
	wafv2:                         "without it a web ACL is accepted and never attached; remove it",
	"enableBackendSecurityGroup":  "a load balancer with security groups of your own reaches the pods through it; remove it",
	"rbac.create":                 controller.NeedsRBAC,

	"disableIngressGroupNameAnnotation":                "HttpsIngress shares a load balancer through that annotation; remove it",
	"controllerConfig.featureGates.EnableIPTargetType": "HttpsIngress and TargetBinding need IP targets; remove it",
}

// setValues gives the component's own. The chart has no schema and ignores a misspelt key, so a test in
// the sandbox holds these against its templates.
func (s settings) setValues() {
	for path, remedy := range reservedValues {
		// A running controller may serve a class that something else has made.
		if path != "createIngressClassResource" || !s.Adopt {
			s.Reserve(remedy, path)
		}
	}
	s.Reserve(controller.FromCluster, "clusterName", "region", "vpcId")
	s.Reserve(controller.HidesTheRole, "envSecretName", "env.AWS_ACCESS_KEY_ID", "env.AWS_ROLE_ARN", "env.AWS_WEB_IDENTITY_TOKEN_FILE",
		"env.AWS_CONTAINER_CREDENTIALS_FULL_URI", "env.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
	if s.RolesOnly {
		s.Reserve("the installer knows the webhook's certificate by its name; remove it", "nameOverride")
	}
	s.SetAll(chart.Values{"keepTLSSecret": true, "enableServiceMutatorWebhook": s.serviceWebhook})
	s.SetBudget()
	s.Request("50m", "128Mi", "resources")
	s.Confine("securityContext")
	if s.Info.Connectivity.Isolated {
		// These call services that have no VPC endpoint.
		s.SetAll(chart.Values{"enableShield": false, "enableWaf": false})
		s.Reserve("the cluster has no route to that service, and the controller would stall on it; remove it", "enableShield", "enableWaf")
	}
	if len(s.Info.Connectivity.Unreachable(components.EndpointWAF)) > 0 {
		s.Set(wafv2, false)
	}
	if s.bindingOnly {
		s.SetAll(bindingOnlyValues())
		// An earlier controller lacks these gates, and would not start.
		if !s.Release.Source.Before(1, 13) {
			s.Set(gatesPath, chart.Values{"ALBGatewayAPI": false, "NLBGatewayAPI": false})
		}
		return
	}

	s.Set("ingressClass", s.ingressClass)
	// The chart's default, "instance", makes no load balancer for a ClusterIP Service.
	s.Prefer("defaultTargetType", "ip")
	if len(s.awsTags) > 0 {
		s.Set("defaultTags", s.awsTags)
	}
	if s.serviceWebhook && !s.Release.Source.Before(3, 7) {
		s.Prefer("serviceMutatorWebhookConfig.matchConditions", []any{
			chart.Values{"name": "load-balancers-only", "expression": "object.spec.type == 'LoadBalancer'"},
		})
	}
}

// bindingOnlyValues switch off what the smaller policy does not allow.
func bindingOnlyValues() chart.Values {
	return chart.Values{
		"createIngressClassResource": false,
		"webhookConfig":              chart.Values{"disableIngressValidation": true},
		"enableShield":               false,
		"enableWaf":                  false,
		"enableWafv2":                false,
		"controllerConfig":           chart.Values{"featureGates": chart.Values{"EnableServiceController": false}},
		// Otherwise bindings from one security group share a rule, from their lowest port to their
		// highest. A full controller must not have this: it would open every port for an Ingress.
		"disableRestrictedSecurityGroupRules": true,
	}
}
