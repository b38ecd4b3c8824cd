"""EC2: instant fleets, whose instances get all that their launch template says, and what chooses their types."""

from collections.abc import Callable
from uuid import uuid4

from moto.core.responses import ActionResult
from moto.ec2.models import EC2Backend
from moto.ec2.models.instance_types import INSTANCE_TYPES
from moto.ec2.models.instances import Instance
from moto.ec2.responses import EC2Response
from moto.ec2.utils import random_fleet_id

import prices
from patching import Fields, define, wrap


@wrap(EC2Response)
def create_fleet(original: Callable[[EC2Response], ActionResult], self: EC2Response) -> ActionResult:
    """Every type is in stock, so the cheapest wins."""
    if self._get_param("Type") != "instant":
        return original(self)
    choices = [
        {"LaunchTemplateSpecification": config["LaunchTemplateSpecification"], "Overrides": override}
        for config in self._get_param("LaunchTemplateConfigs")
        for override in config.get("Overrides") or [{}]
    ]
    for choice in choices:
        template = self.ec2_backend._get_template_from_args(choice["LaunchTemplateSpecification"])
        choice["Overrides"].setdefault("InstanceType", template.data.get("InstanceType"))
    self.error_on_dryrun()
    choice = min(choices, key=lambda c: prices.hourly(c["Overrides"]["InstanceType"]))
    target = self._get_param("TargetCapacitySpecification")
    lifecycle, tags = target.get("DefaultTargetCapacityType", "on-demand"), self._parse_tag_specification()
    ids = [launch(self.ec2_backend, choice, tags, lifecycle == "spot").id for _ in range(int(target["TotalTargetCapacity"]))]
    launched = {"InstanceIds": ids, "InstanceType": choice["Overrides"]["InstanceType"], "Lifecycle": lifecycle}
    return ActionResult({"FleetId": random_fleet_id(), "Instances": [launched | {"LaunchTemplateAndOverrides": choice}]})


def launch(ec2: EC2Backend, choice: Fields, tags: dict[str, dict[str, str]], spot: bool) -> Instance:
    template = choice["LaunchTemplateSpecification"]
    data = ec2._get_template_from_args(template).data | choice["Overrides"]
    interface = (data.get("NetworkInterfaces") or [{}])[0]
    (instance,) = ec2.run_instances(
        data["ImageId"],
        1,
        data.get("UserData"),
        [],
        instance_type=data["InstanceType"],
        is_instance_type_default=False,
        region_name=ec2.region_name,
        launch_template=template,
        subnet_id=data.get("SubnetId") or interface.get("SubnetId"),
        security_group_ids=data.get("SecurityGroupIds") or interface.get("Groups", []),
        associate_public_ip=interface.get("AssociatePublicIpAddress"),
        metadata_options=data.get("MetadataOptions", {}),
        instance_market_options=spot,
        tags=tags,
    ).instances
    if spot:
        instance.spot_instance_request_id = "sir-" + uuid4().hex[:8]
    if profile := data.get("IamInstanceProfile"):
        ec2.associate_iam_instance_profile(instance.id, profile.get("Name"), profile.get("Arn"))
    return instance


@wrap(EC2Response)
def describe_instance_types(original: Callable[[EC2Response], ActionResult], self: EC2Response) -> ActionResult:
    self.error_on_dryrun()
    return original(self)


@define(EC2Response)
def describe_spot_price_history(self: EC2Response) -> ActionResult:
    """moto asks the same for every type."""
    offerings = self.ec2_backend.describe_spot_price_history(self._get_param("InstanceTypes", []), self._filters_from_querystring())
    history = [
        {
            "InstanceType": offering["InstanceType"],
            "AvailabilityZone": offering["Location"],
            "SpotPrice": f"{prices.SPOT_SHARE * prices.hourly(offering['InstanceType']):.4f}",
            "Timestamp": "2026-01-01T00:00:00Z",
        }
        for offering in offerings
        if offering["InstanceType"] in INSTANCE_TYPES
    ]
    return ActionResult({"SpotPriceHistory": history})
