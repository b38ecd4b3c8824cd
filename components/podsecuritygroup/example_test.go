package podsecuritygroup_test

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/podsecuritygroup"
)

func ExampleNew() {
	stack, err := ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
		cluster, err := ekskittest.NewCluster(ctx, "prod") // ekscluster.New in a real program
		if err != nil {
			return err
		}
		_, err = podsecuritygroup.New(ctx, "orders", &podsecuritygroup.Args{
			Cluster:          cluster,
			Namespace:        pulumi.String("shop"),
			PodLabels:        map[string]string{"app": "orders"},
			SecurityGroupIDs: pulumi.ToStringArray([]string{"sg-0123456789abcdef0"}),
		})
		return err
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(stack.OfType("SecurityGroupPolicy")[0].Input("spec.podSelector"))
	// Output: map[matchLabels:map[app:orders]]
}
