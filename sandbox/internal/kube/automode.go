package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"example.com/ekskit/sandbox/internal/kube/automode"
	"example.com/ekskit/sandbox/internal/proc"
	"example.com/ekskit/sandbox/internal/programs"
)

const (
	loadBalancing = "auto-mode-load-balancing-stand-in"
	restartAfter  = 5 * time.Second
	// gatesAddress is never dialled: the egress proxy takes it for the stand-in's port, which changes at a restart.
	gatesAddress = "127.0.0.1:1"
)

// prepareAutoMode installs the CRDs and the webhook for readiness gates, and serves the stand-in's proxy to holders of the cluster's own certificates.
func (c *cluster) prepareAutoMode(ctx context.Context, client dynamic.Interface) error {
	if err := installCRDs(ctx, client, automode.CRDs); err != nil {
		return err
	}
	gates := c.podHook("mpod.eks.amazonaws.com", "https://"+gatesAddress+"/mutate-v1-pod")
	ignore := admissionregistrationv1.Ignore
	gates.FailurePolicy = &ignore
	gates.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"eks.amazonaws.com/pod-readiness-gate-inject": "enabled"}}
	if err := c.registerHook(ctx, "eks-load-balancing-webhook", gates); err != nil {
		return err
	}
	proxy, err := automode.Proxy(c.admin)
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(c.keys.server.cert, c.keys.server.key)
	if err != nil {
		return err
	}
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM(c.keys.authority)
	listener, err := tls.Listen("tcp", proc.Loopback(0), &tls.Config{
		Certificates: []tls.Certificate{certificate}, ClientCAs: authority, ClientAuth: tls.RequireAndVerifyClientCert,
	})
	if err != nil {
		return err
	}
	c.serve(listener, proxy)
	return c.writeKubeconfig(loadBalancing+".kubeconfig", "https://"+listener.Addr().String())
}

// balanceLoad keeps the stand-in running until ctx ends.
func (c *cluster) balanceLoad(ctx context.Context) {
	for {
		err := c.runLoadBalancing(ctx)
		if ctx.Err() != nil {
			return
		}
		c.config.Log.Error(loadBalancing+" is not running", "cluster", c.spec.Name, "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartAfter):
		}
	}
}

func (c *cluster) runLoadBalancing(ctx context.Context) error {
	binary, _, imageErr := c.config.Images(ctx, programs.LoadBalancerController.Newest())
	credentials, credentialsErr := c.spec.AutoMode.Credentials(ctx)
	webhookPort, portErr := proc.FreePort()
	if err := errors.Join(imageErr, credentialsErr, portErr); err != nil {
		return err
	}
	c.gatesPort.Store(int32(webhookPort))
	process, err := proc.Start(proc.Spec{
		Name: loadBalancing, Path: binary, Dir: c.stateFile(""), LogFile: filepath.Join(c.dir, loadBalancing+".log"),
		// The sandbox's build serves the webhooks on loopback.
		Args: append(automode.Flags(c.spec.Name, c.spec.Region, c.spec.VPCID),
			"--kubeconfig="+loadBalancing+".kubeconfig", "--metrics-bind-addr=0", "--health-probe-bind-addr=0",
			"--webhook-bind-port="+strconv.Itoa(webhookPort), "--webhook-cert-dir="+c.stateFile(""), "--webhook-cert-file=server.crt", "--webhook-key-file=server.key"),
		Env: slices.Concat(c.config.PodEnv, []string{
			"AWS_EC2_METADATA_DISABLED=true", "HOME=" + c.stateFile(""),
			"AWS_ACCESS_KEY_ID=" + credentials.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + credentials.SecretAccessKey, "AWS_SESSION_TOKEN=" + credentials.SessionToken,
		}),
	})
	if err != nil {
		return err
	}
	defer process.Kill()
	select {
	case <-ctx.Done():
		return nil
	case <-process.Done():
		return errors.Join(process.Err(), errors.New(process.LogTail()))
	}
}
