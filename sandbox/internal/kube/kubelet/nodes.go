package kubelet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"example.com/ekskit/sandbox/internal/plane"
)

// node is an instance that has joined. It is remembered once gone, so that a pod
// bound to it a moment too late is deleted, not left pending.
type node struct {
	plane.Node
	gone bool
}

func (k *Kubelet) node(name string) *node {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.nodes[name]
}

// SetNodes makes the cluster's nodes exactly these, but for those of AddNode. It returns once the processes on the others have ended.
func (k *Kubelet) SetNodes(ctx context.Context, nodes []plane.Node) error {
	k.settingNodes.Lock()
	defer k.settingNodes.Unlock()
	for _, wanted := range nodes {
		if err := k.add(ctx, wanted); err != nil {
			return err
		}
	}
	for name, old := range k.registered {
		if _, apart := k.added[name]; apart || slices.ContainsFunc(nodes, func(n plane.Node) bool { return n.Name == name }) {
			continue
		}
		if err := k.remove(ctx, old); err != nil {
			return err
		}
	}
	return nil
}

// AddNode adds the node of a Fargate pod or of a fleet, which SetNodes leaves alone.
func (k *Kubelet) AddNode(ctx context.Context, n plane.Node) error {
	k.settingNodes.Lock()
	defer k.settingNodes.Unlock()
	k.added[n.Name] = n
	return k.add(ctx, n)
}

// RemoveNode undoes AddNode.
func (k *Kubelet) RemoveNode(ctx context.Context, n plane.Node) error {
	k.settingNodes.Lock()
	defer k.settingNodes.Unlock()
	return k.remove(ctx, n)
}

// RemoveInstances undoes AddNode for those of the instances that it has added.
func (k *Kubelet) RemoveInstances(ctx context.Context, ids []string) error {
	k.settingNodes.Lock()
	defer k.settingNodes.Unlock()
	var errs []error
	for _, n := range k.added {
		if slices.Contains(ids, n.InstanceID) {
			errs = append(errs, k.remove(ctx, n))
		}
	}
	return errors.Join(errs...)
}

func (k *Kubelet) add(ctx context.Context, n plane.Node) error {
	k.remember(&node{Node: n})
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return k.register(ctx, n) }); err != nil {
		return fmt.Errorf("register node %s: %w", n.Name, err)
	}
	k.registered[n.Name] = n
	return nil
}

func (k *Kubelet) remove(ctx context.Context, n plane.Node) error {
	if err := k.Client.CoreV1().Nodes().Delete(ctx, n.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("remove node %s: %w", n.Name, err)
	}
	delete(k.registered, n.Name)
	delete(k.added, n.Name)
	for _, worker := range k.remember(&node{Node: n, gone: true}) {
		for _, c := range worker.containers() {
			c.kill()
		}
	}
	return nil
}

// remember records a node's state, and wakes and returns the workers of its pods.
func (k *Kubelet) remember(n *node) []*podWorker {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.nodes[n.Name] = n
	var workers []*podWorker
	for _, worker := range k.pods {
		if worker.latest.Load().Spec.NodeName == n.Name {
			worker.wake.Fire()
			workers = append(workers, worker)
		}
	}
	return workers
}

// register creates or updates a Node. Labels and taints that others have added stay.
func (k *Kubelet) register(ctx context.Context, wanted plane.Node) error {
	nodes := k.Client.CoreV1().Nodes()
	fresh := k.nodeObject(wanted)
	current, err := nodes.Get(ctx, wanted.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = nodes.Create(ctx, fresh, metav1.CreateOptions{})
		return err
	}
	if err != nil {
		return err
	}
	previous := k.nodeObject(k.registered[wanted.Name])
	for key := range previous.Labels {
		delete(current.Labels, key)
	}
	for key, value := range fresh.Labels {
		metav1.SetMetaDataLabel(&current.ObjectMeta, key, value)
	}
	ours := slices.Concat(previous.Spec.Taints, fresh.Spec.Taints)
	others := slices.DeleteFunc(current.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.ContainsFunc(ours, func(own corev1.Taint) bool { return own.MatchTaint(&taint) })
	})
	current.Spec.Taints = slices.Concat(others, fresh.Spec.Taints)
	_, err = nodes.Update(ctx, current, metav1.UpdateOptions{})
	return err
}

func (k *Kubelet) nodeObject(n plane.Node) *corev1.Node {
	labels := map[string]string{
		corev1.LabelHostname:       n.Name,
		corev1.LabelOSStable:       "linux",
		corev1.LabelArchStable:     "amd64",
		corev1.LabelTopologyRegion: k.Region,
		corev1.LabelTopologyZone:   n.Zone,
	}
	maps.Copy(labels, n.Labels)
	var taints []corev1.Taint
	for _, taint := range n.Taints {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	}
	now := metav1.Now()
	capacity, allocatable := resources(n)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + n.Zone + "/" + n.InstanceID, Taints: taints},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
				LastHeartbeatTime: now, LastTransitionTime: now,
			}},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: n.PrivateIP},
				{Type: corev1.NodeInternalDNS, Address: n.Name},
				{Type: corev1.NodeHostName, Address: n.Name},
			},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: k.Version, OperatingSystem: "linux", Architecture: labels[corev1.LabelArchStable],
			},
		},
	}
}
