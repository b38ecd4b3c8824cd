package ekskittest

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
)

// place is a region, with what follows from it.
type place struct {
	region, partition, dnsSuffix string
}

func placeOf(region string) place {
	switch {
	case strings.HasPrefix(region, "cn-"):
		return place{region, "aws-cn", "amazonaws.com.cn"}
	case strings.HasPrefix(region, "us-gov-"):
		return place{region, "aws-us-gov", "amazonaws.com"}
	}
	return place{region, "aws", "amazonaws.com"}
}

func (p place) arn(service, resource string) string {
	region := p.region
	if service == "iam" || service == "sts" {
		region = ""
	}
	return fmt.Sprintf("arn:%s:%s:%s:%s:%s", p.partition, service, region, Account, resource)
}

func (p place) balancerName(of string) string {
	return fmt.Sprintf("k8s-%s.%s.elb.%s", digest(of)[:10], p.region, p.dnsSuffix)
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "/"))))[:32]
}

const vpcIPv6 = "2001:db8:1:a00::/56"

var idPrefixes = map[string]string{
	"aws:ec2/securityGroup:SecurityGroup":     "sg",
	"aws:ec2/internetGateway:InternetGateway": "igw",
	"aws:ec2/natGateway:NatGateway":           "nat",
	"aws:ec2/routeTable:RouteTable":           "rtb",
	"aws:ec2/instance:Instance":               "i",
	"aws:ec2/eip:Eip":                         "eipalloc",
	"aws:ec2/launchTemplate:LaunchTemplate":   "lt",
}

// create returns the ID and the outputs that AWS would compute. They depend only on the resource
// and the region, so a second run gets the same ones.
func (p place) create(r Resource) (string, map[string]any) {
	r.Name = cmp.Or(r.born, r.Name)
	unique := digest(p.region, r.Type, r.Name)
	name := r.Text("name")
	if name == "" {
		name = cmp.Or(r.Text("namePrefix"), r.Name+"-") + unique[:7]
	}
	switch r.Type {
	case "aws:eks/cluster:Cluster":
		return name, p.cluster(r, name, unique)
	case "aws:iam/role:Role", "aws:iam/user:User", "aws:iam/policy:Policy":
		kind := strings.ToLower(r.Type[strings.LastIndex(r.Type, ":")+1:])
		return name, map[string]any{"name": name, "arn": p.arn("iam", kind+cmp.Or(r.Text("path"), "/")+name)}
	case "aws:iam/instanceProfile:InstanceProfile":
		return name, map[string]any{"name": name, "arn": p.arn("iam", "instance-profile"+cmp.Or(r.Text("path"), "/")+name)}
	case "aws:iam/openIdConnectProvider:OpenIdConnectProvider":
		arn := p.arn("iam", "oidc-provider/"+strings.TrimPrefix(r.Text("url"), "https://"))
		return arn, map[string]any{"arn": arn}
	case "aws:eks/nodeGroup:NodeGroup":
		return "id-" + unique[:17], map[string]any{
			"arn":       p.arn("eks", "nodegroup/"+r.Text("clusterName")+"/"+name+"/"+unique),
			"resources": []any{map[string]any{"autoscalingGroups": []any{map[string]any{"name": "eks-" + name}}}},
		}
	case "aws:eks/podIdentityAssociation:PodIdentityAssociation":
		id := "a-" + unique[:17]
		return id, map[string]any{"associationId": id, "associationArn": p.arn("eks", "podidentityassociation/"+r.Text("clusterName")+"/"+id)}
	case "aws:ec2/vpc:Vpc":
		id := "vpc-" + unique[:17]
		outputs := map[string]any{"arn": p.arn("ec2", "vpc/"+id)}
		if r.Input("assignGeneratedIpv6CidrBlock") == true {
			outputs["ipv6CidrBlock"] = vpcIPv6
		}
		return id, outputs
	case "aws:sqs/queue:Queue":
		url := fmt.Sprintf("https://sqs.%s.%s/%s/%s", p.region, p.dnsSuffix, Account, name)
		return url, map[string]any{"name": name, "arn": p.arn("sqs", name), "url": url}
	case "aws:cloudwatch/eventRule:EventRule":
		return name, map[string]any{"name": name, "arn": p.arn("events", "rule/"+name)}
	case "aws:cloudwatch/logGroup:LogGroup":
		return "id-" + unique[:17], map[string]any{"name": name, "arn": p.arn("logs", "log-group:"+name)}
	case "aws:kms/key:Key":
		id := strings.Join([]string{unique[:8], unique[8:12], unique[12:16], unique[16:20], unique[20:]}, "-")
		return id, map[string]any{"keyId": id, "arn": p.arn("kms", "key/"+id)}
	case "aws:efs/fileSystem:FileSystem":
		return "fs-" + unique[:17], map[string]any{"arn": p.arn("elasticfilesystem", "file-system/fs-"+unique[:17])}
	case "aws:fsx/lustreFileSystem:LustreFileSystem", "aws:fsx/openZfsFileSystem:OpenZfsFileSystem":
		return "fs-" + unique[:17], map[string]any{"arn": p.arn("fsx", "file-system/fs-"+unique[:17])}
	case "aws:s3/bucket:Bucket", "aws:s3/bucketV2:BucketV2":
		name = cmp.Or(r.Text("bucket"), cmp.Or(r.Text("bucketPrefix"), r.Name+"-")+unique[:7])
		return name, map[string]any{"bucket": name, "arn": "arn:" + p.partition + ":s3:::" + name}
	case "aws:sns/topic:Topic":
		return p.arn("sns", name), map[string]any{"name": name, "arn": p.arn("sns", name)}
	case "aws:dynamodb/table:Table":
		return name, map[string]any{"name": name, "arn": p.arn("dynamodb", "table/"+name)}
	case "aws:secretsmanager/secret:Secret":
		arn := p.arn("secretsmanager", "secret:"+name+"-"+unique[:6])
		return arn, map[string]any{"name": name, "arn": arn}
	case "aws:ssm/parameter:Parameter":
		return name, map[string]any{"name": name, "arn": p.arn("ssm", "parameter/"+strings.TrimPrefix(name, "/"))}
	case "aws:route53/zone:Zone":
		id := zoneID(r.Name)
		return id, map[string]any{"zoneId": id, "arn": "arn:" + p.partition + ":route53:::hostedzone/" + id}
	case "aws:route53/record:Record":
		return unique, map[string]any{"fqdn": strings.TrimSuffix(name, ".")}
	case "aws:acm/certificate:Certificate":
		arn := p.arn("acm", "certificate/"+unique)
		return arn, map[string]any{"arn": arn, "domainValidationOptions": validationOptions(r)}
	case "aws:lb/targetGroup:TargetGroup":
		arn := p.arn("elasticloadbalancing", "targetgroup/"+name+"/"+unique[:16])
		return arn, map[string]any{"name": name, "arn": arn}
	case "aws:lb/trustStore:TrustStore":
		arn := p.arn("elasticloadbalancing", "truststore/"+name+"/"+unique[:16])
		return arn, map[string]any{"name": name, "arn": arn}
	case "kubernetes:gateway.networking.k8s.io/v1:Gateway":
		return name, map[string]any{"status": map[string]any{"addresses": []any{map[string]any{"value": p.balancerName(r.Name)}}}}
	case "aws:wafv2/webAcl:WebAcl":
		return unique, map[string]any{"name": name, "arn": p.arn("wafv2", "regional/webacl/"+name+"/"+unique)}
	case "aws:ec2/subnet:Subnet":
		return "subnet-" + unique[:17], map[string]any{"availabilityZoneId": zoneIDs[r.Text("availabilityZone")]}
	case "aws:ec2/launchTemplate:LaunchTemplate":
		return "lt-" + unique[:17], map[string]any{"name": name, "latestVersion": 1}
	}
	if metadata, ok := r.Inputs["metadata"].(map[string]any); ok && metadata["name"] == nil {
		metadata = maps.Clone(metadata)
		metadata["name"] = name
		return name, map[string]any{"metadata": metadata}
	}
	return cmp.Or(idPrefixes[r.Type], "id") + "-" + unique[:17], nil
}

func (p place) cluster(r Resource, name, unique string) map[string]any {
	vpc := map[string]any{"vpcId": "vpc-" + unique[:17], "clusterSecurityGroupId": "sg-" + unique[:17]}
	given, _ := r.Inputs["vpcConfig"].(map[string]any)
	maps.Copy(vpc, given)
	issuer := fmt.Sprintf("https://oidc.eks.%s.%s/id/%s", p.region, p.dnsSuffix, strings.ToUpper(unique))
	return map[string]any{
		"name":                 name,
		"arn":                  p.arn("eks", "cluster/"+name),
		"endpoint":             fmt.Sprintf("https://%s.gr7.%s.eks.%s", strings.ToUpper(unique), p.region, p.dnsSuffix),
		"certificateAuthority": map[string]any{"data": base64.StdEncoding.EncodeToString([]byte("certificate of " + name))},
		"identities":           []any{map[string]any{"oidcs": []any{map[string]any{"issuer": issuer}}}},
		"vpcConfig":            vpc,

		"kubernetesNetworkConfig": serviceNetwork(r),
	}
}

func serviceNetwork(cluster Resource) map[string]any {
	network := map[string]any{"ipFamily": "ipv4", "serviceIpv4Cidr": "172.20.0.0/16"}
	if cluster.Text("kubernetesNetworkConfig.ipFamily") == "ipv6" {
		network = map[string]any{"serviceIpv6Cidr": "fd00:ec2:1::/108"}
	}
	given, _ := cluster.Inputs["kubernetesNetworkConfig"].(map[string]any)
	maps.Copy(network, given)
	return network
}

// validationOptions gives a name and its wildcard the same record, as ACM does.
func validationOptions(certificate Resource) []any {
	var options []any
	seen := map[string]bool{}
	for _, domain := range append([]string{certificate.Text("domainName")}, certificate.Texts("subjectAlternativeNames")...) {
		if seen[domain] {
			continue
		}
		seen[domain] = true
		base := strings.TrimPrefix(domain, "*.")
		options = append(options, map[string]any{
			"domainName":          domain,
			"resourceRecordType":  "CNAME",
			"resourceRecordName":  "_" + digest(base) + "." + base + ".",
			"resourceRecordValue": "_" + digest(base, "value") + ".acm-validations.aws.",
		})
	}
	return options
}

func zoneID(name string) string {
	return "Z" + strings.ToUpper(digest(strings.TrimSuffix(name, "."))[:20])
}

func (p place) answer(invoke Invoke, caller string) (map[string]any, error) {
	argument := func(key string) string {
		text, _ := invoke.Args[key].(string)
		return text
	}
	switch invoke.Token {
	case "aws:index/getRegion:getRegion":
		return map[string]any{"id": p.region, "name": p.region}, nil
	case "aws:index/getPartition:getPartition":
		return map[string]any{"id": p.partition, "partition": p.partition, "dnsSuffix": p.dnsSuffix}, nil
	case "aws:index/getCallerIdentity:getCallerIdentity":
		return map[string]any{"accountId": Account, "arn": cmp.Or(caller, p.arn("sts", "assumed-role/deployer/session"))}, nil
	case "aws:eks/getAddonVersion:getAddonVersion":
		return map[string]any{"version": "v" + argument("kubernetesVersion") + ".0-eksbuild.1"}, nil
	case "aws:eks/getClusterVersions:getClusterVersions", "aws:eks/getNodeGroups:getNodeGroups", "aws:route53/getRecords:getRecords", "aws:s3/getBucketPolicy:getBucketPolicy":
		return map[string]any{}, nil
	case "aws:index/getAvailabilityZones:getAvailabilityZones":
		return p.zones(), nil
	case "aws:ec2/getVpcEndpointService:getVpcEndpointService":
		return map[string]any{"serviceName": cmp.Or(argument("serviceName"), filtersOf(Resource{Inputs: invoke.Args})["service-name"])}, nil
	case "aws:ec2/getVpcEndpoint:getVpcEndpoint":
		return map[string]any{"state": "available"}, nil
	case "aws:ec2/getAmi:getAmi":
		return map[string]any{"id": "ami-" + digest(p.region, fmt.Sprint(invoke.Args))[:17]}, nil
	case "aws:route53/getZone:getZone":
		name := strings.TrimSuffix(cmp.Or(argument("name"), "example.com"), ".")
		id := cmp.Or(argument("zoneId"), zoneID(name))
		return map[string]any{"id": id, "zoneId": id, "name": name, "privateZone": invoke.Args["privateZone"] == true}, nil
	}
	if unknowable(invoke.Token) {
		return map[string]any{}, nil
	}
	return nil, fmt.Errorf("ekskittest has no answer for %s; give one with Options.Invoke", invoke.Token)
}
