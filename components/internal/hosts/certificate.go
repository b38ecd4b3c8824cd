package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/output"
)

const (
	validationTTL = 300
	// A certificate's common name is one of its hosts.
	maxCommonName = 64
	// ACM's highest quota; an account starts with 10.
	maxCertificateNames = 100
)

func (h Host) fitsCommonName() bool {
	return len(h.Name) <= maxCommonName
}

// CheckIssue refuses hosts that cannot be on one certificate, if one is to be issued. Others is the field that takes
// further names, and fewer says how to do with fewer, beside a wildcard.
func (s *Set) CheckIssue(f *check.Faults, others, fewer string) {
	hosts := s.Inside()
	if !s.request.Issue || len(hosts) == 0 {
		return
	}
	if !slices.ContainsFunc(hosts, Host.fitsCommonName) {
		f.Add(hosts[0].Field, "has %d characters, but ACM needs one name of at most %d on a certificate; add a shorter one to %s", len(hosts[0].Name), maxCommonName, others)
	}
	if len(hosts) > maxCertificateNames {
		f.Add(others, "makes %d names, but a certificate holds at most %d; use a wildcard, or %s", len(hosts), maxCertificateNames, fewer)
	}
}

// Issue returns the ARN of a certificate for every host in the zones, once ACM has issued it. When the
// hosts change, Pulumi issues the new certificate and updates its user before it deletes the old one.
func (s *Set) Issue(f *check.Faults, tags pulumi.StringMap, parent pulumi.Resource) (pulumi.StringInput, error) {
	ctx := f.Context()
	// Sorted, so that reordering the hosts replaces nothing.
	hosts := slices.SortedFunc(slices.Values(s.Inside()), func(a, b Host) int { return strings.Compare(a.Name, b.Name) })
	var names pulumi.StringArray
	var bases []string
	for _, h := range hosts {
		names = append(names, h.Checked)
		bases = append(bases, check.HostBase(h.Name))
	}
	args := pulumi.Map{
		"domainName": hosts[slices.IndexFunc(hosts, Host.fitsCommonName)].Checked,
		// Always the whole list: left out, the provider would keep the names that it had before.
		"subjectAlternativeNames": names,
		"validationMethod":        pulumi.String("DNS"),
	}
	if len(tags) > 0 {
		args["tags"] = tags
	}
	var certificate struct {
		pulumi.CustomResourceState
		ARN     pulumi.StringOutput         `pulumi:"arn"`
		Options pulumi.StringMapArrayOutput `pulumi:"domainValidationOptions"`
	}
	err := output.RegisterAWS(ctx, "aws:acm/certificate:Certificate", f.Name()+"-certificate", args, &certificate,
		pulumi.Parent(parent), pulumi.AdditionalSecretOutputs([]string{"privateKey"}))
	if err != nil {
		return nil, err
	}

	// A name and its wildcard are validated by one record.
	slices.Sort(bases)
	var records []pulumi.Resource
	for _, base := range slices.Compact(bases) {
		record, err := s.validationRecord(ctx, f, base, certificate.Options, parent)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	pkg, _, _ := strings.Cut(f.Component(), " ")
	var validation struct {
		pulumi.CustomResourceState
		CertificateARN pulumi.StringOutput `pulumi:"certificateArn"`
	}
	// The records are not inputs. If they were, deleting one ahead of its replacement would take the
	// validation with it, and then its user and that one's load balancer.
	err = output.RegisterAWS(ctx, "aws:acm/certificateValidation:CertificateValidation", f.Name()+"-certificate-validation", pulumi.Map{
		"certificateArn": BesideCluster(f, s.request.Cluster, "the certificate", certificate.ARN, "pass the cluster's AWS provider to "+pkg+".New"),
	}, &validation, pulumi.Parent(parent), pulumi.DependsOn(records))
	if err != nil {
		return nil, err
	}
	return validation.CertificateARN, nil
}

// validationRecord writes the record that every certificate for a name in the account shares. So
// it may exist already, and must stay for as long as any of them is to be renewed.
func (s *Set) validationRecord(ctx *pulumi.Context, f *check.Faults, base string, options pulumi.StringMapArrayOutput, parent pulumi.Resource) (pulumi.Resource, error) {
	wanted := options.ApplyT(func(options []map[string]string) (map[string]string, error) {
		for _, option := range options {
			// A preview knows the options' domains before it knows their records.
			if check.HostBase(option["domainName"]) == base && (option["resourceRecordName"] != "" || ctx.DryRun()) {
				return option, nil
			}
		}
		if ctx.DryRun() {
			return nil, nil
		}
		return nil, f.Errorf("the certificate", "has no validation record for %q yet; run `pulumi up --refresh`", base)
	}).(pulumi.StringMapOutput)

	zoneID := s.zoneNames().ToStringArrayOutput().ApplyT(func(zones []string) (int, error) {
		if err := s.served(base, zones); err != nil {
			return 0, f.Errorf("a host", "%w", err)
		}
		return s.validationZone(base, zones), nil
	}).ApplyT(func(zone int) pulumi.StringOutput {
		return s.DNS.Zones[zone].ID.ToStringOutput()
	}).(pulumi.StringOutput)

	opts := []pulumi.ResourceOption{pulumi.Parent(parent), pulumi.RetainOnDelete(true)}
	if s.DNS.ZoneProvider != nil {
		opts = append(opts, pulumi.Provider(s.DNS.ZoneProvider))
	}
	var record pulumi.CustomResourceState
	return &record, output.RegisterAWS(ctx, "aws:route53/record:Record", f.Name()+"-validation-"+base, pulumi.Map{
		"zoneId":         zoneID,
		"name":           output.UnknownIfEmpty(ctx, wanted.MapIndex(pulumi.String("resourceRecordName"))),
		"type":           pulumi.String("CNAME"),
		"records":        pulumi.StringArray{output.UnknownIfEmpty(ctx, wanted.MapIndex(pulumi.String("resourceRecordValue")))},
		"ttl":            pulumi.Int(validationTTL),
		"allowOverwrite": pulumi.Bool(true),
	}, &record, opts...)
}

// BesideCluster passes on an ARN once it is known to be in the cluster's account and region, the
// only place from which a load balancer takes certificates and web ACLs.
func BesideCluster(f *check.Faults, cluster components.ClusterInfo, field string, arn pulumi.StringInput, remedy string) pulumi.StringInput {
	if cluster.Provider == nil {
		return arn
	}
	return pulumi.StringArray{arn, cluster.AccountID, cluster.Region}.ToStringArrayOutput().ApplyT(func(facts []string) (string, error) {
		text, account, region := facts[0], facts[1], facts[2]
		// IAM's server certificates have no region.
		if parsed, _ := check.ParseARN(text); parsed.Account != account || cmp.Or(parsed.Region, region) != region {
			return "", f.Errorf(field, "is %q, but the cluster is in account %s and region %s; %s", text, account, region, remedy)
		}
		return text, nil
	}).(pulumi.StringOutput)
}

// GivenCertificate checks one certificate that the user gives.
func GivenCertificate(f *check.Faults, cluster components.ClusterInfo, field string, arn pulumi.StringInput) pulumi.StringInput {
	return BesideCluster(f, cluster, field, f.String(field, arn, certificateARN), "give one from there")
}

func certificateARN(text string) (string, error) {
	if arn, err := check.ARNOf("iam", "server-certificate/")(text); err == nil {
		return arn, nil
	}
	if strings.Contains(text, ",") {
		return "", fmt.Errorf("is %q; give one certificate that covers every host", text)
	}
	return check.ARNOf("acm", "certificate/")(text)
}
