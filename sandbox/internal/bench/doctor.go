package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/ekskit/sandbox"
)

const (
	doctorRounds = 15
	// The other Ingresses are of a class that nothing serves, so that the sandbox makes no thousand load balancers.
	idleClass = "idle"
)

// patient is the root stack, with as many other Ingresses and roles as have been added.
type patient struct {
	box             *sandbox.Sandbox
	kube            *kubernetes.Clientset
	binary, cluster string
	app             networkingv1.Ingress
	size            int
}

// measureDoctor times eksdoctor on the healthy root stack, where it walks each chain to its end.
func measureDoctor(ctx context.Context) (figures []figure, err error) {
	box, err := sandbox.Start(ctx, sandbox.Options{BuildControllers: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	p, err := newPatient(ctx, box)
	if err != nil {
		return nil, err
	}
	commands := [][]string{{"irsa", "kube-system/aws-load-balancer-controller"}, {"ingress", "default/" + p.app.Name}, {"dns", "app." + domain}, {"access"}, {"leftovers"}}
	var times [2][]float64
	for i, size := range []int{10, 1000} {
		progress.Printf("timing eksdoctor among %d Ingresses and roles", size)
		if err := p.growTo(ctx, size); err != nil {
			return nil, err
		}
		if times[i], err = p.time(ctx, commands); err != nil {
			return nil, err
		}
	}
	for i, command := range commands {
		figures = append(figures, figure{"eksdoctor " + command[0] + ": 1,000 Ingresses and roles against 10", "ms", times[1][i], times[0][i], 2})
	}
	return figures, nil
}

func newPatient(ctx context.Context, box *sandbox.Sandbox) (*patient, error) {
	p := &patient{box: box, binary: filepath.Join(box.Dir(), "eksdoctor"), size: 1}
	build := exec.CommandContext(ctx, "go", "build", "-C", filepath.Join(repository, "doctor"), "-o", p.binary, "./cmd/eksdoctor")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("build eksdoctor: %w", err)
	}
	progress.Print("deploying the ready-made program")
	_, up, err := deployRoot(ctx, box)
	if err != nil {
		return nil, err
	}
	p.cluster = fmt.Sprint(up.Outputs["clusterName"])
	config, err := box.AdminConfig(p.cluster, box.Region())
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	p.kube = kubernetes.NewForConfigOrDie(config)
	ingresses, err := p.kube.NetworkingV1().Ingresses("default").List(ctx, meta.ListOptions{})
	if err != nil {
		return nil, err
	}
	p.app = ingresses.Items[0]
	_, err = p.kube.NetworkingV1().IngressClasses().Create(ctx, &networkingv1.IngressClass{
		ObjectMeta: meta.ObjectMeta{Name: idleClass}, Spec: networkingv1.IngressClassSpec{Controller: "example.com/idle"},
	}, meta.CreateOptions{})
	return p, err
}

func (p *patient) growTo(ctx context.Context, size int) error {
	roles := iam.NewFromConfig(p.box.AWSConfig())
	trust := `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for ; p.size < size; p.size++ {
		name := fmt.Sprint("app-", p.size)
		group.Go(func() error {
			role, err := roles.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust})
			if err != nil {
				return err
			}
			account := &corev1.ServiceAccount{ObjectMeta: meta.ObjectMeta{Name: name, Annotations: map[string]string{"eks.amazonaws.com/role-arn": *role.Role.Arn}}}
			if _, err := p.kube.CoreV1().ServiceAccounts("default").Create(ctx, account, meta.CreateOptions{}); err != nil {
				return err
			}
			ingress := &networkingv1.Ingress{ObjectMeta: meta.ObjectMeta{Name: name, Annotations: p.app.Annotations}, Spec: *p.app.Spec.DeepCopy()}
			*ingress.Spec.IngressClassName, ingress.Spec.Rules[0].Host = idleClass, name+"."+domain
			_, err = p.kube.NetworkingV1().Ingresses("default").Create(ctx, ingress, meta.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}

// time returns each command's median, once all of them find nothing.
func (p *patient) time(ctx context.Context, commands [][]string) ([]float64, error) {
	rounds, deadline := make([][]float64, len(commands)), time.Now().Add(4*time.Minute)
	for len(rounds[len(commands)-1]) < doctorRounds {
		for i, command := range commands {
			started := time.Now()
			out, err := p.box.Command(ctx, p.binary, append(command, "--cluster", p.cluster)...).CombinedOutput()
			if err == nil {
				rounds[i] = append(rounds[i], time.Since(started).Seconds()*1000)
				continue
			}
			// The record comes a little after the deployment ends.
			if ctx.Err() != nil || time.Now().After(deadline) {
				return nil, fmt.Errorf("eksdoctor %s: %w\n%s", command[0], err, out)
			}
			rounds = make([][]float64, len(commands))
			break
		}
	}
	medians := make([]float64, len(commands))
	for i := range commands {
		medians[i] = median(rounds[i])
	}
	return medians, nil
}
