package storage

import (
	"cmp"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
)

// EFSDriver is the name of both the add-on and the chart.
const EFSDriver ledger.Addon = "aws-efs-csi-driver"

// LimitedRole is recorded for an [EFSDriver] whose role reaches only the file systems that its policies name.
type LimitedRole struct{ Name pulumi.StringOutput }

// EFSClass gives each claim an access point with a folder of its own. The caller adds the parameter fileSystemId.
func EFSClass(f *check.Faults, name string, reclaim Reclaim) *Class {
	return &Class{
		Name:        check.Value(f, "StorageClass", cmp.Or(name, "efs"), check.ObjectName),
		Provisioner: "efs.csi.aws.com",
		Parameters:  pulumi.StringMap{"provisioningMode": pulumi.String("efs-ap"), "directoryPerms": pulumi.String("700")},
		Reclaim:     reclaim,
	}
}
