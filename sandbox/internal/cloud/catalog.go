package cloud

import (
	"net/http"
	"sync"

	"example.com/ekskit/sandbox/internal/cloud/moto"
)

// catalog remembers moto's answers about instance types, which never change. The whole list takes moto seconds,
// during which it serves nobody else, and each pod of Karpenter asks for it before it answers its probes.
type catalog struct {
	mu      sync.Mutex
	answers map[string]moto.Response
}

// do has moto answer a call's request, unless it has answered the same before.
func (c *catalog) do(client *moto.Client, call *call, request *http.Request) (moto.Response, error) {
	if call.signer.Service != moto.EC2 || call.action != "DescribeInstanceTypes" && call.action != "DescribeInstanceTypeOfferings" {
		return client.Do(request)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	key := call.signer.Region + " " + call.form.Encode()
	if answer, known := c.answers[key]; known {
		return answer, nil
	}
	answer, err := client.Do(request)
	if err == nil {
		c.answers[key] = answer
	}
	return answer, err
}
