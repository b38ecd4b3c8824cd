package eks

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path"

	"example.com/ekskit/sandbox/internal/cloud/awsapi"
	"example.com/ekskit/sandbox/internal/cloud/moto"
)

// Boot has an instance that no node group owns join the cluster that its user data names, after the delay of a creation.
// If it cannot, failed is told why.
func (s *Service) Boot(ctx context.Context, scope awsapi.Scope, id string, failed func(error)) {
	boot, err := s.readBootstrap(ctx, scope, id)
	if err != nil {
		failed(err)
		return
	}
	cl := s.lock(scope, boot.cluster)
	if cl == nil {
		failed(fmt.Errorf("its user data names the cluster %q, which does not exist", boot.cluster))
		return
	}
	defer cl.mu.Unlock()
	s.after(cl, s.delays().Create, func(ctx context.Context) {
		if err := s.join(ctx, cl, id, boot); err != nil {
			failed(err)
		}
	})
}

// Halt undoes Boot for instances that have been terminated.
func (s *Service) Halt(ctx context.Context, scope awsapi.Scope, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	var errs []error
	for _, name := range s.clusterNames(scope) {
		if cl := s.lock(scope, name); cl != nil {
			if cl.plane != nil {
				errs = append(errs, cl.plane.Leave(ctx, ids))
			}
			cl.mu.Unlock()
		}
	}
	return errors.Join(errs...)
}

func (s *Service) readBootstrap(ctx context.Context, scope awsapi.Scope, id string) (bootstrap, error) {
	var found struct {
		Encoded string `xml:"userData>value"`
	}
	if err := s.ec2(ctx, scope, "DescribeInstanceAttribute", moto.Params{"InstanceId": id, "Attribute": "userData"}, &found); err != nil {
		return bootstrap{}, err
	}
	userData, err := base64.StdEncoding.DecodeString(found.Encoded)
	if err != nil {
		return bootstrap{}, err
	}
	return parseBootstrap(userData)
}

func (s *Service) join(ctx context.Context, cl *cluster, id string, boot bootstrap) error {
	var found struct {
		Instance struct {
			instance
			State        string `xml:"instanceState>name"`
			Architecture string `xml:"architecture"`
			ProfileARN   string `xml:"iamInstanceProfile>arn"`
		} `xml:"reservationSet>item>instancesSet>item"`
	}
	err := s.ec2(ctx, cl.scope, "DescribeInstances", moto.Params{"InstanceId.1": id}, &found)
	machine := found.Instance
	if err != nil || machine.State != "running" {
		return err
	}
	if cl.plane == nil || boot.endpoint != cl.Endpoint {
		return fmt.Errorf("its user data has the endpoint %q, which is not that of cluster %s", boot.endpoint, cl.Name)
	}
	if err := s.checkNodeEntry(ctx, cl, machine.ProfileARN); err != nil {
		return err
	}
	if machine.capacity, err = s.capacity(ctx, cl, machine.Type); err != nil {
		return err
	}
	node := (&nodeGroup{}).node(cl.scope.Region, machine.instance)
	maps.DeleteFunc(node.Labels, func(key, _ string) bool { return path.Dir(key) == "eks.amazonaws.com" })
	if machine.Architecture == "arm64" {
		node.Labels["kubernetes.io/arch"] = machine.Architecture
	}
	maps.Copy(node.Labels, boot.labels)
	node.Taints, node.Capacity.Pods = boot.taints, cmp.Or(boot.maxPods, node.Capacity.Pods)
	return cl.plane.Join(ctx, node)
}

func (s *Service) checkNodeEntry(ctx context.Context, cl *cluster, profileARN string) error {
	var found struct {
		Role string `xml:"InstanceProfile>Roles>member>Arn"`
	}
	if err := s.moto.Query(ctx, cl.scope, moto.IAM, "GetInstanceProfile", moto.Params{"InstanceProfileName": path.Base(profileARN)}, &found); err != nil {
		return fmt.Errorf("reading its instance profile %q: %w", profileARN, err)
	}
	cl.accessMu.Lock()
	defer cl.accessMu.Unlock()
	if entry := cl.entries[found.Role]; entry == nil || entry.Type != linuxNodeEntry {
		return fmt.Errorf("its role %q has no %s access entry in cluster %s", found.Role, linuxNodeEntry, cl.Name)
	}
	return nil
}
