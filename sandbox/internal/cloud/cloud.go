// Package cloud is the sandbox's AWS endpoint. It serves EKS and STS itself, checks IAM
// policies, and forwards everything else to moto.
package cloud

import (
	"cmp"
	"context"
	"crypto/rsa"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"

	"example.com/ekskit/sandbox/internal/cloud/awsapi"
	"example.com/ekskit/sandbox/internal/cloud/eks"
	"example.com/ekskit/sandbox/internal/cloud/identity"
	"example.com/ekskit/sandbox/internal/cloud/moto"
	"example.com/ekskit/sandbox/internal/cloud/policy"
	"example.com/ekskit/sandbox/internal/edge"
	"example.com/ekskit/sandbox/internal/plane"
)

// Account is the ID of the account that the deployer belongs to.
const Account = identity.Account

type (
	// Credentials sign requests as one principal.
	Credentials = identity.Credentials
	// Denial is a call that was refused for lack of permission.
	Denial = identity.Denial
)

// Config is what a Cloud is built from.
type Config struct {
	// MotoURL is the loopback address of a moto started with MotoCommand.
	MotoURL  string
	Launcher plane.Launcher
	// Log gets one line for each call. Nil discards them.
	Log *slog.Logger
}

// Cloud answers AWS API calls.
type Cloud struct {
	moto     *moto.Client
	identity *identity.Service
	eks      *eks.Service
	logs     *logDelivery
	catalog  catalog
	log      *slog.Logger

	edge        atomic.Pointer[edge.Edge]
	chooseFault atomic.Pointer[func(Call) Fault]
}

// MotoCommand writes moto's patches under dir, and returns the command line and the extra
// environment that serve moto on a loopback port. python must be able to import moto.
func MotoCommand(python, dir string, port int) (argv, env []string, err error) {
	return moto.Command(python, dir, port)
}

// New returns a Cloud. It does not call moto until the first request.
func New(config Config) *Cloud {
	c := &Cloud{moto: moto.NewClient(config.MotoURL), log: cmp.Or(config.Log, slog.New(slog.DiscardHandler))}
	c.logs, c.catalog.answers = &logDelivery{moto: c.moto}, map[string]moto.Response{}
	c.identity = identity.New(c.moto, func(issuer string) *rsa.PublicKey { return c.eks.TokenKey(issuer) })
	c.eks = eks.New(c.moto, c.identity, config.Launcher)
	return c
}

// Close stops every control plane.
func (c *Cloud) Close() error { return c.eks.Close() }

// DeployerARN is the role that the default credentials are a session of, in the region's partition.
func DeployerARN(region string) string { return identity.DeployerARN(region) }

// Deployer returns the default credentials. They may do anything, in every partition.
func (c *Cloud) Deployer() Credentials { return c.identity.Deployer() }

// Credentials returns credentials that may do anything as an IAM role or user of any account.
// The role or user is created if it is absent.
func (c *Cloud) Credentials(ctx context.Context, arn string) (Credentials, error) {
	return c.identity.Credentials(ctx, arn, false)
}

// PolicedCredentials is like Credentials, but each call is checked against the principal's policies.
func (c *Cloud) PolicedCredentials(ctx context.Context, arn string) (Credentials, error) {
	return c.identity.Credentials(ctx, arn, true)
}

// Denied lists the calls refused for lack of permission, oldest first.
func (c *Cloud) Denied() []Denial { return c.identity.Denied() }

// JSON makes a call that no policy judges, to a service with the JSON protocol. It decodes the answer into out, unless that is nil.
func (c *Cloud) JSON(ctx context.Context, scope awsapi.Scope, service, action string, in, out any) error {
	if err := c.moto.JSON(ctx, scope, service, action, in, out); err != nil {
		return fmt.Errorf("%s %s: %w", service, action, err)
	}
	return nil
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call, err := readCall(r)
	if err == nil {
		err = c.serve(w, call)
	}
	if err != nil {
		call.refusal = call.writeError(w, err)
	}
	attributes := []any{"service", call.signer.Service, "action", call.action, "region", call.signer.Region, "caller", call.callerARN}
	if call.refusal != nil {
		attributes = append(attributes, "error", call.refusal)
	}
	c.log.Info("aws call", attributes...)
}

func (c *Cloud) serve(w http.ResponseWriter, call *call) error {
	ctx := call.Context()
	// EKS's action is known only once the call is routed.
	if call.signer.Service != "eks" {
		if err := c.fault(call); err != nil {
			return err
		}
	}
	if call.action == identity.WebIdentityAction {
		return c.serveSTS(w, call, identity.Principal{})
	}
	if call.signer.AccessKeyID == "" {
		return awsapi.Errorf(http.StatusForbidden, "MissingAuthenticationToken", "Request is missing Authentication Token")
	}
	caller, err := c.identity.Identify(ctx, call.signer.AccessKeyID, call.signer.Region)
	if err != nil {
		return err
	}
	call.callerARN = caller.ARN()
	scope := awsapi.Scope{Account: caller.Entity.ARN.AccountID, Region: call.signer.Region}
	switch call.signer.Service {
	case "sts":
		return c.serveSTS(w, call, caller)
	case "eks":
		return c.eks.Serve(w, call.Request, eks.Caller{Principal: caller, Scope: scope, Authorize: func(action string) error {
			call.action = action
			if err := c.fault(call); err != nil {
				return err
			}
			return c.identity.Authorize(ctx, caller, policy.Request{Action: "eks:" + action})
		}})
	}
	if err := c.authorize(call, caller, scope); err != nil {
		return err
	}
	if carrier := c.edge.Load(); carrier != nil && call.signer.Service == moto.ELB && call.action == "DescribeTargetHealth" {
		return serveTargetHealth(w, call, scope, carrier)
	}
	if call.signer.Service == moto.ELB && call.action == "ModifyLoadBalancerAttributes" {
		if err := c.logs.check(call, scope); err != nil {
			return err
		}
	}
	return c.forward(w, call, scope)
}

func (c *Cloud) serveSTS(w http.ResponseWriter, call *call, caller identity.Principal) error {
	body, err := c.identity.STS(call.Context(), caller, call.form)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/xml")
	_, err = w.Write(body)
	return err
}
