package karpenter

import (
	"strconv"

	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/node"
)

const (
	chartName, crdChartName = "karpenter", "karpenter-crd"
	chartRepository         = "oci://public.ecr.aws/karpenter"
	imageRepository         = "public.ecr.aws/karpenter/controller"
)

func (s *spec) setValues() {
	s.Set("settings.clusterName", s.host.clusterName)
	// The chart asks for nothing, which on Fargate buys a pod too small to start.
	s.Prefer("controller.resources.requests", chart.Values{"cpu": "500m", "memory": "1Gi"})
	s.Reserve(controller.FromCluster, "settings.clusterName")
	s.Reserve("Karpenter asks EKS for it; remove it", "settings.clusterEndpoint")
	s.Reserve("the role can read only the component's queue; remove it, or set InterruptionQueue", "settings.interruptionQueue")
	s.Reserve("the image moves with the CRDs; set Version", "controller.image.tag")
	s.Adoption = controller.Adoption{
		Free: []string{"settings.clusterEndpoint"}, Filled: []string{"controller.env", "settings.interruptionQueue", "settings.isolatedVPC"},
		Arguments: map[string]string{"settings.interruptionQueue": "InterruptionQueue"},
	}
	if reserved := node.ReservedInterfaces(s.Info.PodNetwork); reserved > 0 {
		// Or it would put more pods on a node than that has addresses for.
		s.Set("settings.reservedENIs", strconv.Itoa(reserved))
	}
	if s.Info.Connectivity.Isolated {
		s.Set("settings.isolatedVPC", true)
		s.Reserve("the network has no route to the price list; remove it", "settings.isolatedVPC")
	}
}
