package ekscluster

import "example.com/ekskit/components"

// These are the types of package components, so one value serves package karpenter too.
type (
	// OS is the nodes' operating system.
	OS = components.OS
	// Kubelet holds the settings MaxPods, KubeReserved, SystemReserved and EvictionHard.
	Kubelet = components.Kubelet
	// Metadata holds the metadata service's HopLimit and AllowV1.
	Metadata = components.Metadata
	// Disk is a volume's GiB, SnapshotID, IOPS, ThroughputMiBps and KMSKeyARN.
	Disk = components.Disk
	// DevicePlugin says who offers a node's GPUs to pods.
	DevicePlugin = components.DevicePlugin
	// Taint is a node taint's Key, Value and Effect.
	Taint = components.Taint
	// Effect is what a taint does to pods that do not tolerate it.
	Effect = components.Effect
)

// The operating systems, the effects of a taint, and the device plugins.
const (
	AL2023       = components.AL2023
	Bottlerocket = components.Bottlerocket

	NoSchedule       = components.NoSchedule
	PreferNoSchedule = components.PreferNoSchedule
	NoExecute        = components.NoExecute

	NVIDIAPlugin = components.NVIDIAPlugin
	OwnPlugin    = components.OwnPlugin
)
