// Package automode stands in for Auto Mode's built-in load balancing, which AWS does not publish. It is the
// open-source controller behind a proxy that shows it Auto Mode's objects under the names that it knows. Pools
// and node classes of the user's own are only reported as ready.
package automode

import _ "embed"

const group = "eks.amazonaws.com"

// CRDs is a YAML list of the definitions of Auto Mode's kinds.
//
//go:embed crds.yaml
var CRDs string

// Flags keep the controller to Ingresses, and turn off what Auto Mode lacks.
func Flags(cluster, region, vpcID string) []string {
	return []string{
		"--cluster-name=" + cluster, "--aws-region=" + region, "--aws-vpc-id=" + vpcID,
		"--default-target-type=ip", "--enable-waf=false", "--enable-shield=false", "--enable-leader-election=false",
		// When its last two load balancers go at once, the controller leaves their shared security group behind.
		"--ingress-max-concurrent-reconciles=1",
		"--feature-gates=EnableServiceController=false,ALBGatewayAPI=false,NLBGatewayAPI=false",
	}
}
