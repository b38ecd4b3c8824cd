package network

import (
	"regexp"
	"slices"
	"strings"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
)

// clusterEndpoints are what nodes need to join and pull images, and pods to get credentials.
var clusterEndpoints = []components.Endpoint{
	components.EndpointEC2, components.EndpointECRAPI, components.EndpointECRDocker, components.EndpointS3,
	components.EndpointSTS, components.EndpointEKSAuth, components.EndpointEKS,
}

// globalRegion hosts the endpoint services that have no region in their name.
const globalRegion = "us-east-1"

func isGlobal(service components.Endpoint) bool {
	return service == components.EndpointRoute53 || service == components.EndpointIAM
}

// isGateway is true of the services whose endpoint is a route, and free.
func isGateway(service components.Endpoint) bool {
	return service == components.EndpointS3 || service == components.EndpointDynamoDB
}

// serviceNames lists what a region may call a service. China gives some a prefix, by no rule.
func serviceNames(service components.Endpoint, region string) []string {
	name := "com.amazonaws." + region + "." + string(service)
	if isGlobal(service) {
		name = "com.amazonaws." + string(service)
	}
	if strings.HasPrefix(region, "cn-") {
		return []string{name, "cn." + name}
	}
	return []string{name}
}

var (
	servicePattern = regexp.MustCompile(`^[a-z0-9]+([.-][a-z0-9]+)*$`)
	servicePrefix  = regexp.MustCompile(`^(cn\.)?com\.amazonaws\.([a-z]{2,4}(-[a-z]+)+-\d+\.)?`)
)

// resolveEndpoints returns the endpoints that the VPC has, sorted. Region is where they will be made, if they will.
func resolveEndpoints(f *check.Faults, list string, given []components.Endpoint, isolated bool, region string) []components.Endpoint {
	var services []components.Endpoint
	if isolated {
		services = slices.Clone(clusterEndpoints)
	}
	for i, text := range given {
		service := components.Endpoint(servicePrefix.ReplaceAllString(strings.ToLower(strings.TrimSpace(string(text))), ""))
		switch field := check.Index(list, i); {
		case !servicePattern.MatchString(string(service)):
			f.Add(field, `is %q; use a constant such as components.EndpointELB, or the end of a service's name, such as "kinesis-streams"`, text)
		case isGlobal(service) && (strings.HasPrefix(region, "cn-") || strings.HasPrefix(region, "us-gov-")):
			f.Add(field, "is %q, which is served from %s and cannot be reached from %s; remove it, and use a NAT gateway if pods need that service",
				text, globalRegion, region)
		default:
			services = append(services, service)
		}
	}
	slices.Sort(services)
	return slices.Compact(services)
}
