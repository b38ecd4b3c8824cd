// Package vpc reads what AWS knows of a VPC, its subnets and the region's zones, each once for a program.
// It asks by token, so that a fact which a mock leaves out stays unknown, and is not taken for false or zero.
package vpc

import (
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

// Reader asks the provider of a component. While that provider's configuration is unknown, every answer is empty.
type Reader struct {
	Faults    *check.Faults
	Component pulumi.Resource
}

// VPC is the part of getVpc's result that is used.
type VPC struct {
	CIDR     string `pulumi:"cidrBlock"`
	IPv6CIDR string `pulumi:"ipv6CidrBlock"`
	Ranges   []struct {
		CIDR  string `pulumi:"cidrBlock"`
		State string `pulumi:"state"`
	} `pulumi:"cidrBlockAssociations"`
	MainRouteTableID string `pulumi:"mainRouteTableId"`
	DNSHostnames     *bool  `pulumi:"enableDnsHostnames"`
	DNSSupport       *bool  `pulumi:"enableDnsSupport"`
}

// CIDRs are the VPC's primary and secondary IPv4 ranges.
func (v VPC) CIDRs() (cidrs []string) {
	for _, r := range v.Ranges {
		if !strings.HasPrefix(r.State, "disassociat") && !strings.HasPrefix(r.State, "fail") {
			cidrs = append(cidrs, r.CIDR)
		}
	}
	return cidrs
}

// DNSFault continues the VPC's ID, or is empty if its DNS is as EKS needs it.
func (v VPC) DNSFault() string {
	var off []string
	for attribute, on := range map[string]*bool{"enableDnsHostnames": v.DNSHostnames, "enableDnsSupport": v.DNSSupport} {
		if on != nil && !*on {
			off = append(off, attribute)
		}
	}
	if len(off) == 0 {
		return ""
	}
	slices.Sort(off)
	return fmt.Sprintf("has %s off, so nodes cannot find a cluster's private endpoint and join it; have the VPC's owner turn that on", strings.Join(off, " and "))
}

// Subnet is the part of getSubnet's result that is used.
type Subnet struct {
	VpcID       string            `pulumi:"vpcId"`
	Zone        string            `pulumi:"availabilityZone"`
	ZoneID      string            `pulumi:"availabilityZoneId"`
	OutpostARN  string            `pulumi:"outpostArn"`
	CIDR        string            `pulumi:"cidrBlock"`
	IPv6CIDR    string            `pulumi:"ipv6CidrBlock"`
	IPv6Only    bool              `pulumi:"ipv6Native"`
	AssignsIPv6 bool              `pulumi:"assignIpv6AddressOnCreation"`
	AssignsIPv4 *bool             `pulumi:"mapPublicIpOnLaunch"`
	Free        *int              `pulumi:"availableIpAddressCount"`
	Tags        map[string]string `pulumi:"tags"`
}

// Made is recorded in the program's ledger for each subnet that a Network makes, by its resource.
type Made struct {
	Zone                          string
	Public, AssignsIPv4, IPv4Only bool
}

// reservedAddresses are the first four of a subnet and its last.
const reservedAddresses = 5

// InUse reports whether something may hold one of the subnet's addresses.
func (s Subnet) InUse() bool {
	cidr, err := netip.ParsePrefix(s.CIDR)
	return err != nil || s.Free == nil || *s.Free < 1<<(32-cidr.Bits())-reservedAddresses
}

// Elsewhere reports whether the subnet is known not to be in a VPC, which may be unknown too.
func (s Subnet) Elsewhere(vpcID string) bool {
	return s.VpcID != "" && vpcID != "" && s.VpcID != vpcID
}

// controlPlaneAddresses is how many free addresses EKS asks of each subnet.
const controlPlaneAddresses = 6

var (
	// zonesWithoutEKS have other letters in each account.
	zonesWithoutEKS = []string{"cac1-az3", "use1-az3", "usw1-az2"}
	// edgeZone has more than a letter after its region, as "us-west-2-lax-1a" does.
	edgeZone = regexp.MustCompile(`\d-`)
)

var regionPattern = regexp.MustCompile(`^[a-z-]+\d+`)

// RegionOf finds the region at the start of any zone's name, a Local Zone's included.
func RegionOf(zone string) string { return regionPattern.FindString(zone) }

// Unfit says why EKS puts no control plane in a subnet, or is empty.
func (s Subnet) Unfit() string {
	switch {
	case slices.Contains(zonesWithoutEKS, s.ZoneID):
		return fmt.Sprintf("is in %s (%s), a zone that EKS does not support", s.Zone, s.ZoneID)
	case edgeZone.MatchString(s.Zone):
		return fmt.Sprintf("is in %s, a Local Zone or a Wavelength Zone", s.Zone)
	case s.OutpostARN != "":
		return "is on an Outpost"
	case s.IPv6Only:
		return "has no IPv4 range"
	case s.Free != nil && *s.Free < controlPlaneAddresses:
		return fmt.Sprintf("has %d free addresses, and EKS needs %d", *s.Free, controlPlaneAddresses)
	}
	return ""
}

// VPC describes a VPC. Its error is the provider's.
func (r Reader) VPC(id string) (VPC, error) {
	return Read[VPC](r, "aws:ec2/getVpc:getVpc", map[string]any{"id": id})
}

// Subnet describes a subnet. Its error is the provider's.
func (r Reader) Subnet(id string) (Subnet, error) {
	return Read[Subnet](r, "aws:ec2/getSubnet:getSubnet", map[string]any{"id": id})
}

// Filter is an entry of a look-up's "filters".
func Filter(name string, values ...string) map[string]any {
	return map[string]any{"name": name, "values": values}
}

// IDs calls a function that lists what matches all the filters. Its error is the provider's.
func (r Reader) IDs(token string, filters ...any) ([]string, error) {
	found, err := Read[struct {
		IDs []string `pulumi:"ids"`
	}](r, token, map[string]any{"filters": filters})
	return slices.Sorted(slices.Values(found.IDs)), err
}

// Zones maps the names of the account's zones in the region to their IDs. It is empty if they cannot be read.
func (r Reader) Zones() map[string]string {
	found, err := Read[struct {
		Names []string `pulumi:"names"`
		IDs   []string `pulumi:"zoneIds"`
	}](r, "aws:index/getAvailabilityZones:getAvailabilityZones", map[string]any{})
	r.Skip("the zones", "ec2:DescribeAvailabilityZones", err)
	zones := map[string]string{}
	for i, name := range found.Names {
		if zones[name] = ""; i < len(found.IDs) {
			zones[name] = found.IDs[i]
		}
	}
	return zones
}

// Missing reports whether a look-up failed because there is no such thing. An error reaches the program as text.
func Missing(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "no matching EC2") || strings.Contains(err.Error(), ".NotFound"))
}

// Skip says, once for a program, that a look-up has failed and its check is left out. It ignores a nil error.
func (r Reader) Skip(what, actions string, err error) {
	if err == nil {
		return
	}
	if _, said := check.OfProgram(r.Faults, &memory{}).LoadOrStore(what, nil); !said {
		r.Faults.Warn(r.Component, "%s could not be read, and so went unchecked; allow the caller %s: %v", what, actions, err)
	}
}

// memory holds a program's answers by their question, and what [Reader.Skip] has said.
type memory struct{ sync.Map }

type question struct {
	provider    pulumi.ProviderResource
	token, args string
	result      reflect.Type
}

// Read calls a function of the provider, once for each program and provider.
func Read[T any](r Reader, token string, args map[string]any) (T, error) {
	key := question{check.AWSProvider(r.Component), token, fmt.Sprint(args), reflect.TypeFor[T]()}
	answer, _ := check.OfProgram(r.Faults, &memory{}).LoadOrStore(key, sync.OnceValues(func() (T, error) {
		ctx := r.Faults.Context()
		return output.Invoke[T](ctx.Context(), ctx, token, args, pulumi.Parent(r.Component))
	}))
	return answer.(func() (T, error))()
}
