package externaldns

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/running"
)

// The running instance is stopped, not imported: a Deployment's selector cannot change, and its installer would
// still delete it. Records stay as they are while nobody writes them.

const (
	// stoppedAnnotation holds the generation that was stopped, so that one which has been started again is stopped again.
	stoppedAnnotation = "ekskit.io/stopped-generation"
	stopTimeout       = maxShutdownWait + time.Minute
	stopPoll          = time.Second
)

// restarters are the field managers of Argo CD, Flux and EKS's add-ons, which would undo a stop.
var restarters = regexp.MustCompile(`^(argocd-.*|helm-controller|kustomize-controller|eks)$`)

type deployment struct {
	Metadata running.Metadata
	Spec     struct {
		Replicas int
		Selector struct{ MatchLabels map[string]string }
		Template struct {
			Spec struct {
				ServiceAccountName string
				Containers         []container
			}
		}
	}
}

// externalDNS returns the container that runs it.
func (d deployment) externalDNS() (container, bool) {
	for _, c := range d.Spec.Template.Spec.Containers {
		if strings.Contains(c.Image+" "+c.Name, appName) && !strings.Contains(c.Image, "webhook") {
			return c, true
		}
	}
	return container{}, false
}

func (s *spec) checkAdoption(f *check.Faults) {
	const field = "RunningDeployment"
	s.RunningDeployment = strings.TrimSpace(s.RunningDeployment)
	namespace, name, whole := strings.Cut(s.RunningDeployment, "/")
	switch {
	case !s.Adopt && s.RunningDeployment != "":
		f.Add(field, "is set but Adopt is not, so both instances would write; set Adopt, or remove it")
	case !s.Adopt:
	case s.RolesOnly:
		f.Add("Adopt", "is set with RolesOnly, which does not reach Kubernetes; remove one of them")
	case !whole:
		f.Add(field, `is %q; give the running ExternalDNS as "namespace/name", from `+"`kubectl get deployments -A`", s.RunningDeployment)
	case name == s.objectName:
		f.Add("the name", "makes objects called %q, as the running instance's are; give the component another", name)
	default:
		check.Value(f, field+"'s namespace", namespace, check.DNSLabel)
		check.Value(f, field, name, check.ObjectName)
	}
}

// takeOver holds the Deployment back until the running instance has been compared, and its last pod has gone.
// That one is patched only while it exists, since a patch of a deleted Deployment would fail every later update.
func (s spec) takeOver(f *check.Faults, component pulumi.Resource, inOrder pulumi.ResourceOption) pulumi.ResourceOption {
	if !s.Adopt {
		return pulumi.Composite()
	}
	return output.Hold(func() error {
		world, open := running.Open(f, s.cluster)
		if !open {
			return nil
		}
		old, err := s.predecessor(f, component, world)
		if old == nil || err != nil {
			return err
		}
		if err := s.stop(f, *old, inOrder); err != nil || f.Context().DryRun() {
			return err
		}
		return s.awaitEnd(f, world, *old)
	})
}

// predecessor returns the instance to stop, or nil if it has been deleted since.
func (s spec) predecessor(f *check.Faults, component pulumi.Resource, world running.World) (*deployment, error) {
	const api = "/apis/apps/v1/"
	var old deployment
	namespace, name, _ := strings.Cut(s.RunningDeployment, "/")
	exists, err := running.Get(f, world, &old, "the Deployment "+s.RunningDeployment, api+"namespaces/"+namespace+"/deployments/"+name)
	if err != nil {
		return nil, err
	}
	started, err := running.Get(f, world, &deployment{}, "its own Deployment", api+"namespaces/"+s.app.Namespace+"/deployments/"+s.objectName)
	if err != nil {
		return nil, err
	}
	program, isExternalDNS := old.externalDNS()
	if !isExternalDNS {
		var all struct{ Items []deployment }
		_, _ = running.Get(f, world, &all, "", api+"deployments") // It only improves the messages.
		var others []string
		for _, d := range all.Items {
			other, is := d.externalDNS()
			if !is || d.Metadata.ID() == s.app.Namespace+"/"+s.objectName {
				continue
			}
			others = append(others, d.Metadata.ID())
			if started && d.Spec.Replicas > 0 && other.settings().owner() == check.Peek(f.Context().Context(), s.OwnerID) {
				f.Warn(component, "has the owner of the ExternalDNS %s, which still runs; if they share a zone, give that as RunningDeployment", d.Metadata.ID())
			}
		}
		if started && !exists {
			return nil, nil
		}
		return nil, f.Errorf("RunningDeployment", "is %q, and the cluster has no such ExternalDNS%s; correct it, or remove it and Adopt", s.RunningDeployment, check.Instead(s.RunningDeployment, others))
	}

	d := running.Compare(f, "instance")
	if manager := old.restarter(); manager != "" && old.Spec.Replicas > 0 {
		d.Refuse("RunningDeployment", "is kept running by %s, so both instances would write; give it 0 replicas there first. Its records stay meanwhile", manager)
	}
	if !started || old.Metadata.Annotations[stoppedAnnotation] == "" {
		s.compare(f, d, component, program)
	}
	if release := old.Metadata.HelmRelease(); release != "" && namespace == s.app.Namespace && old.Spec.Template.Spec.ServiceAccountName == s.app.ServiceAccount {
		f.Warn(component, "runs as the service account of the Helm release %q, which `helm uninstall` would delete if the chart made it; "+
			"after this update, run `kubectl -n %[2]s delete deployment %[3]s` and `kubectl -n %[2]s delete secret -l owner=helm,name=%[1]s` instead", release, namespace, name)
	}
	return &old, d.Err()
}

func (d deployment) restarter() string {
	for _, entry := range d.Metadata.ManagedFields {
		if restarters.MatchString(entry.Manager) {
			return entry.Manager
		}
	}
	return ""
}

// stop is retained, or to remove Adopt would give the Deployment its replica back.
func (s spec) stop(f *check.Faults, old deployment, inOrder pulumi.ResourceOption) error {
	generation := strconv.Itoa(old.Metadata.Generation)
	if old.Spec.Replicas == 0 {
		generation = cmp.Or(old.Metadata.Annotations[stoppedAnnotation], generation)
	}
	var patch pulumi.CustomResourceState
	err := kube.Register(f.Context(), "kubernetes:apps/v1:DeploymentPatch", f.Name()+"-stopped", pulumi.Map{
		"apiVersion": pulumi.String("apps/v1"),
		"kind":       pulumi.String("Deployment"),
		"metadata": pulumi.Map{
			"namespace": pulumi.String(old.Metadata.Namespace), "name": pulumi.String(old.Metadata.Name),
			"annotations": pulumi.ToStringMap(map[string]string{stoppedAnnotation: generation, "pulumi.com/patchForce": "true", "pulumi.com/skipAwait": "true"}),
		},
		"spec": pulumi.Map{"replicas": pulumi.Int(0)},
	}, &patch, inOrder, pulumi.RetainOnDelete(true), pulumi.Protect(false))
	if err == nil {
		_, err = output.Await[pulumi.URN](f.Context().Context(), patch.URN())
	}
	return err
}

// awaitEnd waits for the pods themselves, which write until they are gone. The provider would not.
func (s spec) awaitEnd(f *check.Faults, world running.World, old deployment) error {
	run := f.Context().Context()
	query := url.Values{"labelSelector": {check.LabelSelector(old.Spec.Selector.MatchLabels)}}
	for giveUp := time.Now().Add(stopTimeout); ; {
		var pods struct{ Items []pod }
		_, err := running.Get(f, world, &pods, "the pods of "+s.RunningDeployment, "/api/v1/namespaces/"+old.Metadata.Namespace+"/pods?"+query.Encode())
		left := slices.IndexFunc(pods.Items, func(p pod) bool { return p.runsFor(old) })
		if err != nil || left < 0 {
			return err
		}
		if time.Now().After(giveUp) {
			return f.Errorf("RunningDeployment", "still has the pod %s after %s, so this instance was not started; end that pod, and run the update again", pods.Items[left].Metadata.ID(), stopTimeout)
		}
		select {
		case <-time.After(stopPoll):
		case <-run.Done():
			return run.Err()
		}
	}
}

type pod struct {
	Metadata struct {
		running.Metadata
		OwnerReferences []struct{ Name string }
	}
	Status struct{ Phase string }
}

// runsFor goes by the name of the pod's ReplicaSet, since a loose selector can match another instance's pods too.
func (p pod) runsFor(d deployment) bool {
	owners := p.Metadata.OwnerReferences
	return len(owners) > 0 && owners[0].Name == d.Metadata.Name+"-"+p.Metadata.Labels["pod-template-hash"] && p.Status.Phase != "Succeeded" && p.Status.Phase != "Failed"
}
