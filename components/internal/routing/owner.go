package routing

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
)

// Owner is the registered component that something is made for. Its children are named after Faults.Name.
type Owner struct {
	Faults    *check.Faults
	Component pulumi.Resource
	Cluster   components.ClusterInfo
	Tags      pulumi.StringMap
}

// aws registers by token, since the typed packages for S3 and load balancing take minutes to compile.
func (o Owner) aws(token, suffix string, inputs pulumi.Map, resource pulumi.Resource, opts ...pulumi.ResourceOption) error {
	return output.RegisterAWS(o.Faults.Context(), token, o.Faults.Name()+suffix, inputs, resource, pulumi.Parent(o.Component), pulumi.Composite(opts...))
}

func (o Owner) tagged(inputs pulumi.Map) pulumi.Map {
	if len(o.Tags) > 0 {
		inputs["tags"] = o.Tags
	}
	return inputs
}

// bucket returns the name of a new bucket, which S3 makes private and encrypts with its own keys.
// The name starts with a mark, to which a deployer's policy can be held.
func (o Owner) bucket(field, suffix string, disposable bool) (pulumi.StringOutput, error) {
	var bucket struct {
		pulumi.CustomResourceState
		Region pulumi.StringOutput `pulumi:"region"`
	}
	err := o.aws("aws:s3/bucketV2:BucketV2", suffix, o.tagged(pulumi.Map{
		"bucketPrefix": pulumi.String(naming.Prefix("ekskit" + suffix + "-" + o.Faults.Name())),
		"forceDestroy": pulumi.Bool(disposable),
	}), &bucket, pulumi.IgnoreChanges([]string{"bucketPrefix"}), output.Retain(!disposable))
	if err != nil {
		return pulumi.StringOutput{}, err
	}
	run := o.Faults.Context().Context()
	return bucket.ID().ApplyT(func(name pulumi.ID) (string, error) {
		region, _ := output.Peek[string](run, bucket.Region)
		if wanted, known := output.Peek[string](run, o.Cluster.Region); known && region != "" && region != wanted {
			return "", o.Faults.Errorf(field, "has its bucket in %s, but the cluster is in %s; pass the cluster's AWS provider to the component", region, wanted)
		}
		return string(name), nil
	}).(pulumi.StringOutput), nil
}
