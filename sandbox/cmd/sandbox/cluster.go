package main

import (
	"context"
	"fmt"

	apps "k8s.io/api/apps/v1"
	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
)

// podAddress is an IP address within a VPC.
type podAddress struct{ vpc, ip string }

// clusterView is what the list and the diagram show of a cluster.
type clusterView struct {
	name, vpc   string
	nodes       []string
	deployments []apps.Deployment
	pods        map[podAddress]string
	ingresses   []networking.Ingress
	// unreadable is why the API server did not give all of it.
	unreadable error
}

func (c *control) viewCluster(ctx context.Context, cluster cloud.Cluster, region string, inventory *sandbox.Inventory) clusterView {
	view := clusterView{name: cluster.Name, pods: map[podAddress]string{}}
	for _, group := range inventory.SecurityGroups {
		if group.ID == cluster.SecurityGroupID {
			view.vpc = group.VPCID
		}
	}
	view.unreadable = view.read(ctx, c.box, region)
	return view
}

func (v *clusterView) read(ctx context.Context, box *sandbox.Sandbox, region string) error {
	config, err := box.AdminConfig(v.name, region)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		v.nodes = append(v.nodes, node.Name)
	}
	deployments, err := client.AppsV1().Deployments("").List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	v.deployments = deployments.Items
	pods, err := client.CoreV1().Pods("").List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		v.pods[podAddress{v.vpc, pod.Status.PodIP}] = pod.Namespace + "/" + pod.Name
	}
	ingresses, err := client.NetworkingV1().Ingresses("").List(ctx, meta.ListOptions{})
	if err != nil {
		return err
	}
	v.ingresses = ingresses.Items
	return nil
}

func (v *clusterView) lines() []string {
	if v.unreadable != nil {
		return []string{"cannot be read: " + v.unreadable.Error()}
	}
	var lines []string
	for _, node := range v.nodes {
		lines = append(lines, "node "+node)
	}
	for _, d := range v.deployments {
		lines = append(lines, fmt.Sprintf("deployment %s/%s: %s", d.Namespace, d.Name, readiness(d)))
	}
	return lines
}

func readiness(d apps.Deployment) string {
	return fmt.Sprintf("%d of %d ready", d.Status.ReadyReplicas, *d.Spec.Replicas)
}
