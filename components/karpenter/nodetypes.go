package karpenter

import "example.com/ekskit/components"

// These are the types of package components, so one value serves package ekscluster too.
type (
	// OS is the nodes' operating system.
	OS = components.OS
	// Kubelet holds the settings MaxPods, KubeReserved, SystemReserved and EvictionHard.
	Kubelet = components.Kubelet
	// Taint is a node taint's Key, Value and Effect.
	Taint = components.Taint
	// Effect is what a taint does to pods that do not tolerate it.
	Effect = components.Effect
	// DevicePlugin says who offers NVIDIA's GPUs to pods.
	DevicePlugin = components.DevicePlugin
	// Metadata holds the options HopLimit and AllowV1 of a node's metadata service.
	Metadata = components.Metadata
	// Disk is an EBS volume of each node.
	Disk = components.Disk
)

// The operating systems, the effects of a taint, and who runs the device plugin.
const (
	AL2023       = components.AL2023
	Bottlerocket = components.Bottlerocket

	NoSchedule       = components.NoSchedule
	PreferNoSchedule = components.PreferNoSchedule
	NoExecute        = components.NoExecute

	NVIDIAPlugin = components.NVIDIAPlugin
	OwnPlugin    = components.OwnPlugin
)
