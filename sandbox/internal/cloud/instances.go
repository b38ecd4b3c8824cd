package cloud

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"

	"example.com/ekskit/sandbox/internal/cloud/awsapi"
	"example.com/ekskit/sandbox/internal/cloud/moto"
)

// followInstances has a fleet's instances join their cluster, and terminated ones leave. The answer is moto's to a call that succeeded.
func (c *Cloud) followInstances(ctx context.Context, call *call, scope awsapi.Scope, answer []byte) error {
	if call.signer.Service != moto.EC2 || call.action != "CreateFleet" && call.action != "TerminateInstances" {
		return nil
	}
	var ids struct {
		Launched   []string `xml:"fleetInstanceSet>item>instanceIds>item"`
		Terminated []string `xml:"instancesSet>item>instanceId"`
	}
	if err := xml.Unmarshal(answer, &ids); err != nil {
		return fmt.Errorf("reading moto's answer to %s: %w", call.action, err)
	}
	for _, id := range ids.Launched {
		c.eks.Boot(ctx, scope, id, func(err error) { c.log.Warn("an instance joins no cluster", "instance", id, "error", err) })
	}
	return c.eks.Halt(ctx, scope, ids.Terminated)
}

// WarnOfSpotInterruption raises EC2's two-minute warning for an instance on the default event bus.
func (c *Cloud) WarnOfSpotInterruption(ctx context.Context, scope awsapi.Scope, id string) error {
	if err := c.moto.Query(ctx, scope, moto.EC2, "DescribeInstances", moto.Params{"InstanceId.1": id}, nil); err != nil {
		return err
	}
	detail, err := json.Marshal(map[string]string{"instance-id": id, "instance-action": "terminate"})
	if err != nil {
		return err
	}
	return c.JSON(ctx, scope, "events", "PutEvents", map[string]any{"Entries": []map[string]any{{
		"Source": "aws.ec2", "DetailType": "EC2 Spot Instance Interruption Warning", "Detail": string(detail),
		"Resources": []string{scope.ARN(moto.EC2, "instance/"+id)},
	}}}, nil)
}
