package conformance

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components/ekskittest"
)

const (
	// malformed fails nearly every rule. A message may have it in another case, trimmed or escaped.
	malformed = " Hunter2 \"S3cr3t\"! "
	// elsewhere is the region and account of a secret that is well formed, and fails only beside other values.
	elsewhere = "ap-south-2:999988887777"
)

// giveaway matches any part of the secrets of this file.
var giveaway = regexp.MustCompile(`(?i)hunter2|s3cr3t|ap-south-2|999988887777|5ec2e7|198\.51\.100`)

// wellFormed has secrets that pass a field's own rule, by the end of the field's place. They fail a later check, or a look-up.
var wellFormed = map[string]string{
	`KMSKey`:           "arn:aws:kms:" + elsewhere + ":key/" + string(keyID),
	`FileSystem`:       "arn:aws:elasticfilesystem:" + elsewhere + ":file-system/fs-5ec2e7000",
	`CertificateARN`:   "arn:aws:acm:" + elsewhere + ":certificate/" + string(keyID),
	`WebACLARN`:        "arn:aws:wafv2:" + elsewhere + ":regional/webacl/hunter2/" + string(keyID),
	`\.ARN`:            "arn:aws:eks:" + elsewhere + ":cluster/hunter2",
	`RoleARN`:          "arn:aws:iam::999988887777:role/hunter2",
	`OIDCProviderARN`:  "arn:aws:iam::999988887777:oidc-provider/hunter2",
	`AccountID`:        "999988887777",
	`Region`:           "ap-south-2",
	`Image`:            "ami-5ec2e7",
	`VpcID`:            "vpc-5ec2e7",
	`SubnetIDs(\[0])?`: "subnet-5ec2e7",
	`Namespace`:        "hunter2",
	`CIDRs?`:           "198.51.100.7/24",
	`UserData`:         "[settings\nhunter2",
}

// secretsFor lists the secrets that fit a place.
func secretsFor(place string, t reflect.Type) (fitting []mistake) {
	values := []string{malformed}
	for end, value := range wellFormed {
		if regexp.MustCompile(end + "$").MatchString(place) {
			values = append(values, value)
		}
	}
	for _, value := range values {
		for _, input := range []pulumi.Input{pulumi.String(value), texts(value, value+"b"), pulumi.StringMap{"key": pulumi.String(value)}} {
			secret := odd{fmt.Sprintf("the secret %q", input), func() reflect.Value {
				if entries, isMap := input.(pulumi.StringMap); isMap {
					return reflect.ValueOf(pulumi.StringMap{"key": pulumi.ToSecret(entries["key"]).(pulumi.StringOutput)})
				}
				return reflect.ValueOf(pulumi.ToSecret(input))
			}}
			if secret.make().Type().AssignableTo(t) {
				fitting = append(fitting, mistake{place, secret})
			}
		}
	}
	return fitting
}

// messages returns the error and the warnings of a call with one secret.
func (s specimen) messages(secret mistake) string {
	o := options()
	o.Invoke = func(invoke ekskittest.Invoke) (map[string]any, error) {
		// AWS repeats what it could not find.
		if slices.Contains([]string{"aws:ec2/getSubnet:getSubnet", "aws:ec2/getAmi:getAmi"}, invoke.Token) && giveaway.MatchString(fmt.Sprint(invoke.Args)) {
			return nil, fmt.Errorf("nothing matches %v", invoke.Args)
		}
		return describeNetwork(invoke)
	}
	stack, err := ekskittest.Try(o, func(ctx *pulumi.Context) error {
		w := &world{ctx: ctx}
		parameters := s.parameters(w, plainName)
		commit(parameters, []mistake{secret})
		return s.call(w, parameters)
	})
	return fmt.Sprint(err, stack.Warnings)
}

func TestNoMessageShowsASecretOutput(t *testing.T) {
	tried := map[string]bool{}
	var hiddenIn []string
	for _, s := range slices.Concat(constructors, helpers) {
		var secrets []mistake
		ekskittest.Run(t, options(), func(ctx *pulumi.Context) error {
			walk("", s.parameters(&world{ctx: ctx}, plainName), func(place string, value reflect.Value) bool {
				// Each place of a function gets one turn. So does each of a contract, of which there are many, unless -every is given.
				turn := s.functionName() + place
				if at := strings.LastIndex(place, ".Info()"); at >= 0 && !*every {
					turn = place[strings.LastIndex(place[:at], "."):]
				}
				if !tried[turn] {
					tried[turn], secrets = true, append(secrets, secretsFor(place, value.Type())...)
				}
				return false
			})
			return nil
		})
		for _, secret := range secrets {
			messages := s.messages(secret)
			assert.NotRegexp(t, giveaway, messages, "%s with %s", s, secret)
			if strings.Contains(messages, "[secret]") || strings.Contains(messages, "is a secret that is not valid") {
				hiddenIn = append(hiddenIn, messages)
			}
		}
	}
	// One of each kind of message must have had something to hide: a rule's, a policy's, a comparison's, a look-up's and a warning.
	for _, want := range []string{
		`SecurityGroupID is "[secret]"; give an ID such as sg-`,
		`PublicAccessCIDRs[0] is a secret that is not valid`,
		`is "[secret]"; give an ARN`,
		`KMSKey is in [secret] but the cluster is in eu-west-1`,
		`has [secret], which cannot be read`,
		`Kubeconfig.RoleARN is [secret]; have the provider`,
	} {
		assert.True(t, slices.ContainsFunc(hiddenIn, func(messages string) bool { return strings.Contains(messages, want) }), "no message has %s", want)
	}
	t.Logf("%d calls had a secret to hide", len(hiddenIn))
}
