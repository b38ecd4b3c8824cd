package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components/internal/policy"
)

func document(statements string) string {
	return `{"Version":"2012-10-17","Statement":[` + statements + `]}`
}

func TestWhatOneDocumentCoversOfAnother(t *testing.T) {
	const (
		get   = `{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::a/*"}`
		put   = `{"Effect":"Allow","Action":"s3:PutObject","Resource":"arn:aws:s3:::a/*"}`
		trust = `{"Effect":"Allow","Principal":{"Federated":"oidc"},"Action":"sts:AssumeRoleWithWebIdentity","Condition":`
	)
	for name, c := range map[string]struct {
		wide, narrow string
		same         bool
	}{
		"spelling":     {`{"Sid":"X","Resource":["arn:aws:s3:::a/*"],"Action":["S3:getobject"],"Effect":"Allow"}`, get, true},
		"merged":       {`{"Effect":"Allow","Action":["s3:PutObject","s3:GetObject"],"Resource":"arn:aws:s3:::a/*"}`, get + "," + put, true},
		"split":        {trust + `{"StringLike":{"i:sub":["a","b"]}}}`, trust + `{"StringEquals":{"i:sub":"a"}}},` + trust + `{"StringEquals":{"i:sub":"b"}}}`, true},
		"more actions": {get + "," + put, get, false},
		"a pattern":    {`{"Effect":"Allow","Action":"s3:Get*","Resource":"*"}`, get, false},
		"no audience":  {trust + `{"StringEquals":{"i:sub":"a"}}}`, trust + `{"StringEquals":{"i:sub":"a","i:aud":"sts"}}}`, false},
		"like":         {trust + `{"StringLike":{"i:sub":"a*"}}}`, trust + `{"StringEquals":{"i:sub":"a*"}}}`, false},
		"a denial":     {get + `,{"Effect":"Deny","Action":"s3:GetObject","Resource":"arn:aws:s3:::a/*"}`, get, false},
	} {
		assert.Empty(t, policy.Uncovered(document(c.narrow), document(c.wide)), name)
		assert.Equal(t, c.same, policy.Same(document(c.narrow), document(c.wide)), name)
	}
	for _, pair := range [][2]string{
		{`{"Effect":"Allow","NotAction":["a:b","a:c"],"Resource":"*"}`, `{"Effect":"Allow","NotAction":"a:b","Resource":"*"}`},
		{trust + `{"StringNotEquals":{"i:sub":["a","b"]}}}`, trust + `{"StringNotEquals":{"i:sub":"a"}}}`},
		{trust + `{"StringNotEquals":{"i:sub":"a"}}}`, trust + `{"StringEquals":{"i:sub":"a"}}}`},
	} {
		assert.JSONEq(t, document(pair[1]), policy.Uncovered(document(pair[1]), document(pair[0])))
	}
}

func TestAUnionLeavesOutWhatTheExtraStatementsCover(t *testing.T) {
	own := policy.TrustAssociations(policy.Association{ClusterARN: "c", Namespace: "n", ServiceAccount: "a"})
	anyPod := document(`{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}`)
	assert.JSONEq(t, anyPod, policy.Union(own, anyPod))

	lambda := policy.TrustService("lambda.amazonaws.com")
	both := policy.Union(own, lambda)
	assert.JSONEq(t, own, policy.Uncovered(both, lambda))
	assert.JSONEq(t, lambda, policy.Uncovered(both, own))
}
