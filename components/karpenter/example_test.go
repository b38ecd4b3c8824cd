package karpenter_test

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/karpenter"
)

func Example() {
	stack, err := ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod") // ekscluster.New in a real program
		if err != nil {
			return err
		}
		_, err = karpenter.New(ctx, "karpenter", &karpenter.Args{
			Cluster: cluster,
			NodePools: map[string]karpenter.NodePool{
				"apps":  {MaxCPUs: 200},
				"batch": {Spot: true, Architectures: []karpenter.Architecture{karpenter.ARM64}, Taints: []karpenter.Taint{{Key: "batch"}}},
			},
		})
		return err
	})
	if err != nil {
		panic(err)
	}
	for _, pool := range stack.OfType("NodePool") {
		fmt.Println(pool.Text("metadata.name"), "up to", pool.Text("spec.limits.cpu"), "CPUs")
	}
	// Output:
	// apps up to 200 CPUs
	// batch up to 100 CPUs
}

func ExampleNewPools() {
	stack, err := ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod") // ekscluster.New with AutoMode in a real program
		if err != nil {
			return err
		}
		_, err = karpenter.NewPools(ctx, "pools", &karpenter.PoolsArgs{
			Cluster:   ekskittest.Vary(cluster, func(c *components.ClusterInfo) { c.Compute.AutoMode = true }),
			NodePools: map[string]karpenter.NodePool{"gpu": {GPU: true, MaxGPUs: 8}},
		})
		return err
	})
	if err != nil {
		panic(err)
	}
	pool := stack.OfType("NodePool")[0]
	fmt.Println(pool.Text("spec.template.spec.requirements[0].key"), pool.Text("spec.template.spec.taints[0].key"))
	// Output: eks.amazonaws.com/instance-gpu-manufacturer nvidia.com/gpu
}
