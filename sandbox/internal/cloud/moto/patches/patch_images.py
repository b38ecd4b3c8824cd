"""SSM: the public parameters that name the images of EKS's nodes. Every release that is well formed exists."""

import re
from collections.abc import Callable
from hashlib import sha256

from moto.core.utils import utcnow
from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami
from moto.ssm.models import Parameter, SimpleSystemManagerBackend

from patching import wrap

IMAGE_PARAMETERS = (
    re.compile(
        r"/aws/service/eks/optimized-ami/(1\.\d+)/amazon-linux-2023/(?P<architecture>x86_64|arm64)/(standard|nvidia|neuron)/"
        r"(recommended|amazon-eks-node-al2023-\2-\3-\1-v\d{8})/image_id"
    ),
    re.compile(r"/aws/service/bottlerocket/aws-k8s-1\.\d+(-nvidia)?/(?P<architecture>x86_64|arm64)/(latest|\d+\.\d+\.\d+)/image_id"),
)


@wrap(SimpleSystemManagerBackend)
def get_parameter(
    original: Callable[[SimpleSystemManagerBackend, str], Parameter | None], self: SimpleSystemManagerBackend, name: str
) -> Parameter | None:
    match = next(filter(None, (pattern.fullmatch(name) for pattern in IMAGE_PARAMETERS)), None)
    if match is None:
        return original(self, name)
    ec2, image = ec2_backends[self.account_id][self.region_name], "ami-" + sha256(name.encode()).hexdigest()[:17]
    if image not in ec2.amis:
        ec2.amis[image] = Ami(
            ec2,
            image,
            name=name.removeprefix("/aws/service/").removesuffix("/image_id"),
            owner_alias="amazon",
            public=True,
            virtualization_type="hvm",
            architecture=match["architecture"],
            root_device_type="ebs",
            root_device_name="/dev/xvda",
        )
    return Parameter(self.account_id, name, image, "String", None, None, None, utcnow(), 1, "text")
