package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"example.com/ekskit/sandbox/internal/cloud/awsapi"
	"example.com/ekskit/sandbox/internal/cloud/identity"
	"example.com/ekskit/sandbox/internal/cloud/moto"
)

// call is one request to an AWS API.
type call struct {
	*http.Request
	body   []byte
	form   url.Values
	signer identity.Signer
	// action is empty for a REST service other than Route 53, EFS and EKS.
	action string

	callerARN string
	refusal   *awsapi.Error
}

var credentialField = regexp.MustCompile(`Credential=([^,\s]+)`)

func readCall(r *http.Request) (*call, error) {
	c := &call{Request: r, form: r.URL.Query()}
	credential := c.form.Get("X-Amz-Credential")
	if match := credentialField.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		credential = match[1]
	}
	c.signer, _ = identity.ParseSigner(credential)
	var err error
	if c.body, err = io.ReadAll(r.Body); err != nil {
		return c, err
	}
	r.Body = io.NopCloser(bytes.NewReader(c.body))
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		// A body that is not a form after all is the service's to refuse.
		posted, _ := url.ParseQuery(string(c.body))
		maps.Copy(c.form, posted)
	}
	switch target := r.Header.Get("X-Amz-Target"); {
	case target != "":
		c.action = target[strings.LastIndex(target, ".")+1:]
	case c.signer.Service == "route53":
		c.action, _ = route53Operation(r)
	case c.signer.Service == "elasticfilesystem":
		c.action = efsAction(r)
	default:
		c.action = c.form.Get("Action")
	}
	if c.action == identity.WebIdentityAction {
		c.signer.Service = "sts"
	}
	return c, nil
}

// forward has moto answer the call.
func (c *Cloud) forward(w http.ResponseWriter, call *call, scope awsapi.Scope) error {
	// Waiting for moto even if the client gives up keeps IAMChanged after the change.
	ctx := context.WithoutCancel(call.Context())
	request, err := http.NewRequestWithContext(ctx, call.Method, c.moto.URL+call.URL.RequestURI(), bytes.NewReader(call.body))
	if err != nil {
		return err
	}
	request.Header = call.Header.Clone()
	request.Header.Set(moto.AccountHeader, scope.Account)
	response, err := c.catalog.do(c.moto, call, request)
	c.moto.Called(call.signer.Service, call.action)
	if call.signer.Service == moto.IAM && !strings.HasPrefix(call.action, "Get") && !strings.HasPrefix(call.action, "List") {
		c.identity.IAMChanged()
	}
	if err != nil {
		return err
	}
	if response.StatusCode == http.StatusNotImplemented {
		return fmt.Errorf("moto could not answer %s %s: %s", call.signer.Service, call.action, response.Body)
	}
	if response.StatusCode >= http.StatusBadRequest {
		call.refusal = moto.ParseError(response.StatusCode, response.Body)
	} else if err := c.followInstances(ctx, call, scope, response.Body); err != nil {
		return err
	}
	maps.Copy(w.Header(), response.Header)
	w.Header().Del("Connection")
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(response.Body) // A client that has gone needs no answer.
	return nil
}

// Services spell the identity package's refusals in their own ways.
var (
	ec2Codes = map[string]string{
		identity.AccessDenied: "UnauthorizedOperation", "InvalidClientTokenId": "AuthFailure", "ExpiredToken": "RequestExpired",
	}
	jsonCodes = map[string]string{
		identity.AccessDenied: "AccessDeniedException", "InvalidClientTokenId": "UnrecognizedClientException", "ExpiredToken": "ExpiredTokenException",
	}
)

// writeError answers in the service's protocol, and returns what it wrote.
func (c *call) writeError(w http.ResponseWriter, err error) *awsapi.Error {
	// A fault of the sandbox's own is a 400, because SDKs retry a 500 for many minutes.
	refusal := awsapi.Error{Status: http.StatusBadRequest, Code: "SandboxFailure", Message: err.Error()}
	if known := new(awsapi.Error); errors.As(err, &known) && known.Status < http.StatusInternalServerError {
		refusal = *known
	} else if fault := new(injected); errors.As(err, fault) {
		refusal = fault.refusal
	}
	respell := func(codes map[string]string) {
		if code, differs := codes[refusal.Code]; differs {
			refusal.Code = code
		}
	}
	contentType, body := "text/xml", []byte(nil)
	switch isRPC := c.Header.Get("X-Amz-Target") != ""; {
	case isRPC, c.signer.Service == "eks", strings.Contains(c.Header.Get("Content-Type"), "json"):
		respell(jsonCodes)
		if isRPC && refusal.Status < http.StatusInternalServerError {
			refusal.Status = http.StatusBadRequest
		}
		contentType = "application/json"
		w.Header().Set("X-Amzn-Errortype", refusal.Code)
		body, _ = json.Marshal(map[string]string{"__type": refusal.Code, "message": refusal.Message})
	case c.signer.Service == moto.EC2:
		if refusal.Code == identity.AccessDenied {
			refusal.Message = "You are not authorized to perform this operation. " + refusal.Message
		}
		respell(ec2Codes)
		body = fmt.Appendf(nil, "<Response><Errors><Error>%s</Error></Errors></Response>", errorFields(refusal))
	default:
		body = fmt.Appendf(nil, "<ErrorResponse><Error><Type>Sender</Type>%s</Error></ErrorResponse>", errorFields(refusal))
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(refusal.Status)
	_, _ = w.Write(body)
	return &refusal
}

func errorFields(refusal awsapi.Error) string {
	var message strings.Builder
	_ = xml.EscapeText(&message, []byte(refusal.Message)) // A Builder never fails.
	return fmt.Sprintf("<Code>%s</Code><Message>%s</Message>", refusal.Code, &message)
}
