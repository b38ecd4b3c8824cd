package filesystem_test

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/filesystem"
)

// cluster stands for the result of ekscluster.New.
var cluster components.Cluster

func ExampleNew() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		if _, err := addon.NewEFSCSI(ctx, "efs", &addon.EFSCSIArgs{Cluster: cluster}); err != nil {
			return err
		}
		shared, err := filesystem.New(ctx, "shared", &filesystem.Args{Cluster: cluster, Zones: []string{"eu-west-1a", "eu-west-1b"}})
		if err != nil {
			return err
		}
		ctx.Export("storageClass", shared.StorageClass)
		return nil
	})
}
