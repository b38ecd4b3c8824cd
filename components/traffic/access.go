package traffic

import (
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Login has the load balancer sign users in before it passes their requests on. Give one of OIDC, Cognito and Off.
// The provider must allow https://<host>/oauth2/idpresponse as a redirect for each host.
type Login struct {
	// OIDC is any OpenID Connect provider. Omitted, Cognito is required.
	OIDC *OIDC
	// Cognito is a user pool of Amazon Cognito. Omitted, OIDC is required.
	Cognito *Cognito
	// Scopes are asked for beside "openid". Omitted, there are no others.
	Scopes []string
	// Parameters, at most 10, go into the request to the provider, as "prompt": "login" does. Omitted, there are none.
	Parameters map[string]string
	// Strangers says what becomes of a request without a session. Omitted, it is [SignIn].
	Strangers Strangers
	// SessionTimeout is in whole seconds, up to a week. Omitted, it is a week.
	SessionTimeout time.Duration
	// Cookie names the session's cookie. Two logins on one load balancer each need their own. Omitted, it is
	// "AWSELBAuthSessionCookie", to which a gateway's route or a member of a Group adds a suffix of its own.
	Cookie string
	// Off lets everyone in where the last update had a login, and excludes the other fields. Omitted, the login is on.
	Off bool
}

// OIDC is a client of an OpenID Connect provider. Give ClientID and ClientSecret, or SecretName.
type OIDC struct {
	// Issuer, AuthorizationEndpoint, TokenEndpoint and UserInfoEndpoint are the https:// addresses that the provider
	// lists at /.well-known/openid-configuration. Required.
	Issuer, AuthorizationEndpoint, TokenEndpoint, UserInfoEndpoint pulumi.StringInput
	// ClientID and ClientSecret go into a Secret that the component makes, and are secret in the state. Omitted,
	// SecretName is required.
	ClientID, ClientSecret pulumi.StringInput `ekskit:"secret"`
	// SecretName is a Secret in the same namespace that has the keys clientID and clientSecret. Omitted, one is made.
	SecretName pulumi.StringInput
}

// Cognito is an app client of a user pool. The client needs a secret and the code grant.
type Cognito struct {
	// UserPoolARN is the pool's. Required.
	UserPoolARN pulumi.StringInput
	// ClientID is the app client's. Required.
	ClientID pulumi.StringInput
	// Domain is the prefix of the pool's domain at amazoncognito.com, or the whole of a custom domain. Required.
	Domain pulumi.StringInput
}

// Strangers says what becomes of a request without a session.
type Strangers string

const (
	// SignIn sends it to the provider.
	SignIn Strangers = "authenticate"
	// Deny answers 401, which suits a script.
	Deny Strangers = "deny"
	// Allow passes it on without a user's claims, so the app must decide.
	Allow Strangers = "allow"
)

// ClientCertificates has the load balancer ask every client, on all of its hosts, for a certificate.
// Give one of CABundle, TrustStoreARN, Passthrough and Off.
type ClientCertificates struct {
	// CABundle is the PEM text of the authorities whose certificates are admitted. The component makes a trust store
	// of it, and a bucket to hold it. Omitted, none is made.
	CABundle pulumi.StringInput
	// TrustStoreARN is a trust store of Elastic Load Balancing that has those authorities. Omitted, it is the one that is made.
	TrustStoreARN pulumi.StringInput
	// AllowExpired admits a certificate that has expired. Omitted, its client is turned away.
	AllowExpired bool
	// AdvertiseCAs tells clients the authorities' names, by which they choose a certificate. Omitted, they are not told.
	AdvertiseCAs bool
	// Passthrough admits every client, and hands the app any chain in the header X-Amzn-Mtls-Clientcert to judge.
	// Omitted, the load balancer verifies it.
	Passthrough bool
	// Off stops asking where the last update did. Omitted, clients are asked.
	Off bool
}

// AccessLogs has the load balancer record each request in S3. The zero value keeps 90 days in a bucket of its own.
type AccessLogs struct {
	// Bucket is the name of a bucket in the cluster's region, encrypted with S3's own keys. It excludes RetentionDays and
	// Disposable. Omitted, one is made, with its policy.
	Bucket pulumi.StringInput
	// WritePolicy gives Bucket the policy that lets the account's load balancers write, which stays when the component goes.
	// It is refused if Bucket has any other policy. Omitted, the bucket's policy is yours to write.
	WritePolicy bool
	// Prefix is the folder that holds AWSLogs/. Omitted, that is at the bucket's top.
	Prefix string
	// RetentionDays is how long a log is kept. Omitted, it is 90, which is refused if the last update had more.
	RetentionDays int
	// Disposable deletes the bucket, with its logs, when the component goes or gets Off or a Bucket, once that has been deployed.
	// Omitted, it stays unless the cluster is Disposable, and its logs expire in their time.
	Disposable bool
	// Off stops the logging that the last update had, and excludes the other fields. Omitted, it is on.
	Off bool
}
