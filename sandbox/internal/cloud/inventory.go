package cloud

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/ekskit/sandbox/internal/cloud/awsapi"
	"example.com/ekskit/sandbox/internal/cloud/moto"
)

// HasRegion reports whether AWS has a region of that name, as far as moto knows.
func (c *Cloud) HasRegion(ctx context.Context, region string) bool {
	// moto fails to find its backend for an unknown region. Any other failure shows in the next call too.
	err := c.moto.JSON(ctx, awsapi.Scope{Account: Account, Region: region}, "sqs", "ListQueues", nil, nil)
	return err == nil || !strings.Contains(err.Error(), "KeyError")
}

// Inventory lists what exists in a region of the deployer's account.
func (c *Cloud) Inventory(ctx context.Context, region string) (*Inventory, error) {
	return c.AccountInventory(ctx, Account, region)
}

// AccountInventory is Inventory for any account.
func (c *Cloud) AccountInventory(ctx context.Context, account, region string) (inventory *Inventory, err error) {
	for range surveyAttempts {
		if inventory, err = c.survey(ctx, account, region); err == nil || !vanished.MatchString(err.Error()) {
			break
		}
	}
	return inventory, err
}

// A survey takes many calls, and starts again if a controller deletes something between two of them.
const surveyAttempts = 5

var vanished = regexp.MustCompile(`NotFound|NoSuch`)

func (c *Cloud) survey(ctx context.Context, account, region string) (*Inventory, error) {
	s := &survey{ctx: ctx, moto: c.moto, scope: awsapi.Scope{Account: account, Region: region}}
	clusters := c.eks.Inventory(s.scope)
	s.Clusters, s.NodeGroups, s.Addons, s.AccessEntries = clusters.Clusters, clusters.NodeGroups, clusters.Addons, clusters.AccessEntries
	s.Associations, s.FargateProfiles = clusters.Associations, clusters.FargateProfiles
	s.network()
	s.iam()
	s.logsKeysAndCertificates()
	s.loadBalancing()
	s.dns()
	s.queuesAndRules()
	s.buckets()
	if s.err != nil {
		return nil, fmt.Errorf("listing what exists in %s: %w", region, s.err)
	}
	return &s.Inventory, nil
}

// survey fills an Inventory. After its first error it makes no more calls.
type survey struct {
	Inventory
	ctx   context.Context
	moto  *moto.Client
	scope awsapi.Scope
	err   error
}

func (s *survey) query(service, action string, params moto.Params, out any) {
	if s.err == nil {
		s.err = s.moto.Query(s.ctx, s.scope, service, action, params, out)
	}
}

func (s *survey) json(service, action string, params, out any) {
	if s.err == nil {
		s.err = s.moto.JSON(s.ctx, s.scope, service, action, params, out)
	}
}

func (s *survey) route53(path string, out any) {
	if s.err == nil {
		s.err = s.moto.Route53(s.ctx, s.scope, path, out)
	}
}

func (s *survey) buckets() {
	if s.err != nil {
		return
	}
	var found struct {
		Buckets []Bucket `xml:"Buckets>Bucket"`
	}
	listing, err := s.moto.S3(s.ctx, s.scope, http.MethodGet, "", "", nil)
	s.err = cmp.Or(err, xml.Unmarshal(listing, &found))
	s.Buckets = found.Buckets
}

func (s *survey) network() {
	var found struct {
		VPCs []struct {
			VPC
			IsDefault bool `xml:"isDefault"`
		} `xml:"vpcSet>item"`
		Subnets []struct {
			Subnet
			IsDefault bool `xml:"defaultForAz"`
		} `xml:"subnetSet>item"`
		RouteTables     []RouteTable        `xml:"routeTableSet>item"`
		Gateways        []InternetGateway   `xml:"internetGatewaySet>item"`
		NATGateways     []NATGateway        `xml:"natGatewaySet>item"`
		Addresses       []Address           `xml:"addressesSet>item"`
		SecurityGroups  []SecurityGroup     `xml:"securityGroupInfo>item"`
		LaunchTemplates []LaunchTemplate    `xml:"launchTemplates>item"`
		EgressGateways  []EgressOnlyGateway `xml:"egressOnlyInternetGatewaySet>item"`
		Endpoints       []VPCEndpoint       `xml:"vpcEndpointSet>item"`
		FlowLogs        []FlowLog           `xml:"flowLogSet>item"`
		Instances       []Instance          `xml:"reservationSet>item>instancesSet>item"`
	}
	for _, kind := range []string{
		"Vpcs", "Subnets", "RouteTables", "InternetGateways", "NatGateways", "Addresses", "SecurityGroups", "LaunchTemplates", "Instances",
		"EgressOnlyInternetGateways", "VpcEndpoints", "FlowLogs",
	} {
		s.query(moto.EC2, "Describe"+kind, nil, &found)
	}
	var main struct {
		IDs []string `xml:"routeTableSet>item>routeTableId"`
	}
	s.query(moto.EC2, "DescribeRouteTables", moto.Params{"Filter.1.Name": "association.main", "Filter.1.Value.1": "true"}, &main)

	var defaultVPC string
	for _, vpc := range found.VPCs {
		if vpc.IsDefault {
			defaultVPC = vpc.ID
		} else {
			s.VPCs = append(s.VPCs, vpc.VPC)
		}
	}
	for _, subnet := range found.Subnets {
		if !subnet.IsDefault {
			s.Subnets = append(s.Subnets, subnet.Subnet)
		}
	}
	s.Addresses, s.LaunchTemplates = found.Addresses, found.LaunchTemplates
	s.EgressOnlyGateways, s.FlowLogs = found.EgressGateways, found.FlowLogs
	s.VPCEndpoints = slices.DeleteFunc(found.Endpoints, func(e VPCEndpoint) bool { return e.State == "deleted" })
	s.RouteTables = slices.DeleteFunc(found.RouteTables, func(t RouteTable) bool { return slices.Contains(main.IDs, t.ID) })
	s.InternetGateways = slices.DeleteFunc(found.Gateways, func(g InternetGateway) bool { return g.VPCID != "" && g.VPCID == defaultVPC })
	s.NATGateways = slices.DeleteFunc(found.NATGateways, func(g NATGateway) bool { return g.State == "deleted" })
	s.SecurityGroups = slices.DeleteFunc(found.SecurityGroups, func(g SecurityGroup) bool { return g.Name == "default" })
	s.Instances = slices.DeleteFunc(found.Instances, func(i Instance) bool { return i.State == "terminated" })
}

func (s *survey) iam() {
	var found struct {
		Roles     []Role            `xml:"Roles>member"`
		Policies  []Policy          `xml:"Policies>member"`
		Profiles  []InstanceProfile `xml:"InstanceProfiles>member"`
		Providers []OIDCProvider    `xml:"OpenIDConnectProviderList>member"`
	}
	s.query(moto.IAM, "ListRoles", moto.Params{"MaxItems": "1000"}, &found)
	s.query(moto.IAM, "ListPolicies", moto.Params{"Scope": "Local", "MaxItems": "1000"}, &found)
	s.query(moto.IAM, "ListOpenIDConnectProviders", nil, &found)
	s.query(moto.IAM, "ListInstanceProfiles", moto.Params{"MaxItems": "1000"}, &found)
	s.Roles = slices.DeleteFunc(found.Roles, func(r Role) bool { return r.ARN == DeployerARN(s.scope.Region) })
	s.Policies, s.OIDCProviders, s.InstanceProfiles = found.Policies, found.Providers, found.Profiles
}

func (s *survey) logsKeysAndCertificates() {
	for params := (moto.Params{}); params != nil; {
		var page struct {
			LogGroups []LogGroup
			NextToken string
		}
		s.json("logs", "DescribeLogGroups", params, &page)
		s.LogGroups = append(s.LogGroups, page.LogGroups...)
		if params["nextToken"] = page.NextToken; page.NextToken == "" {
			params = nil
		}
	}

	var listed struct {
		Keys         []Key
		Certificates []Certificate `json:"CertificateSummaryList"`
	}
	s.json("kms", "ListKeys", nil, &listed)
	for _, key := range listed.Keys {
		var described struct {
			KeyMetadata struct {
				Key
				KeyState, KeyManager string
			}
		}
		s.json("kms", "DescribeKey", moto.Params{"KeyId": key.ID}, &described)
		if found := described.KeyMetadata; found.KeyState != "PendingDeletion" && found.KeyManager != "AWS" {
			s.Keys = append(s.Keys, found.Key)
		}
	}
	s.json("acm", "ListCertificates", nil, &listed)
	s.Certificates = listed.Certificates
}

func (s *survey) loadBalancing() {
	var found struct {
		Balancers   []LoadBalancer `xml:"LoadBalancers>member"`
		Groups      []TargetGroup  `xml:"TargetGroups>member"`
		TrustStores []TrustStore   `xml:"TrustStores>member"`
	}
	s.query(moto.ELB, "DescribeLoadBalancers", moto.Params{"PageSize": "400"}, &found)
	s.query(moto.ELB, "DescribeTargetGroups", nil, &found)
	s.query(moto.ELB, "DescribeTrustStores", nil, &found)
	s.TrustStores = found.TrustStores
	for _, balancer := range found.Balancers {
		var attached struct {
			Listeners []Listener `xml:"Listeners>member"`
			WebACL    struct{ ARN string }
		}
		s.query(moto.ELB, "DescribeListeners", moto.Params{"LoadBalancerArn": balancer.ARN}, &attached)
		s.json("wafv2", "GetWebACLForResource", moto.Params{"ResourceArn": balancer.ARN}, &attached)
		for _, listener := range attached.Listeners {
			balancer.Listeners = append(balancer.Listeners, s.withRulesAndCertificates(listener))
		}
		slices.SortFunc(balancer.Listeners, func(a, b Listener) int { return a.Port - b.Port })
		balancer.WebACLARN = attached.WebACL.ARN
		s.LoadBalancers = append(s.LoadBalancers, balancer)
	}
	for _, group := range found.Groups {
		var health struct {
			Targets []Target `xml:"TargetHealthDescriptions>member>Target"`
		}
		s.query(moto.ELB, "DescribeTargetHealth", moto.Params{"TargetGroupArn": group.ARN}, &health)
		group.Targets = health.Targets
		s.TargetGroups = append(s.TargetGroups, group)
	}
}

func (s *survey) withRulesAndCertificates(listener Listener) Listener {
	var found struct {
		Rules           []Rule   `xml:"Rules>member"`
		CertificateARNs []string `xml:"Certificates>member>CertificateArn"`
	}
	s.query(moto.ELB, "DescribeRules", moto.Params{"ListenerArn": listener.ARN, "PageSize": "400"}, &found)
	s.query(moto.ELB, "DescribeListenerCertificates", moto.Params{"ListenerArn": listener.ARN}, &found)
	listener.Rules = slices.DeleteFunc(found.Rules, func(r Rule) bool { return r.Priority == "default" })
	listener.CertificateARNs = nil
	for _, arn := range found.CertificateARNs {
		// The default certificate may be listed again for SNI.
		if !slices.Contains(listener.CertificateARNs, arn) {
			listener.CertificateARNs = append(listener.CertificateARNs, arn)
		}
	}
	return listener
}

func (s *survey) dns() {
	plain := func(name string) string {
		return strings.ReplaceAll(strings.TrimSuffix(name, "."), escapedWildcard, "*")
	}
	var zones struct {
		Zones []Zone `xml:"HostedZones>HostedZone"`
	}
	s.route53("/hostedzone?maxitems=10000", &zones)
	for _, zone := range zones.Zones {
		zone.ID, zone.Name = path.Base(zone.ID), plain(zone.Name)
		s.Zones = append(s.Zones, zone)
		var records struct {
			Records []Record `xml:"ResourceRecordSets>ResourceRecordSet"`
		}
		s.route53("/hostedzone/"+url.PathEscape(zone.ID)+"/rrset?maxitems=10000", &records)
		for _, record := range records.Records {
			record.ZoneID, record.Name, record.AliasTarget = zone.ID, plain(record.Name), plain(record.AliasTarget)
			if record.Name != zone.Name || (record.Type != "NS" && record.Type != "SOA") {
				s.Records = append(s.Records, record)
			}
		}
	}
}
