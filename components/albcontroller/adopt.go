package albcontroller

import (
	"strings"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
)

// resolveAdoption says which of a running controller's values are arguments here, and which may be added.
// Under another cluster name or class, it would leave its load balancers behind or delete them.
func (s *settings) resolveAdoption(f *check.Faults, clusterName string) {
	if s.clusterName = strings.TrimSpace(clusterName); s.clusterName != "" {
		if !s.Adopt {
			f.Add("ClusterName", "is %q, but only a controller that runs already can have another than the cluster's; set Adopt, or remove ClusterName", clusterName)
		}
		s.Set("clusterName", s.clusterName)
	}
	s.Adoption = controller.Adoption{
		Free:      []string{"keepTLSSecret"},
		Filled:    []string{"region", "vpcId", "defaultTags", gatewayGate, "podAnnotations." + gatewayAnnotation},
		Arguments: map[string]string{"clusterName": "ClusterName", "ingressClass": "IngressClass", "enableServiceMutatorWebhook": "ServiceWebhook"},
		Implied: chart.Values{
			wafv2: true, "enableBackendSecurityGroup": true, "disableIngressGroupNameAnnotation": false,
			"loadBalancerClass": LoadBalancerClass, gatesPath + ".EnableIPTargetType": true,
		},
		Fixed: map[string]string{"ClusterName": s.clusterName},
	}
}
