"""Made-up prices that grow with an instance's size, for the Price List API, which moto lacks, and for Spot."""

import json

from moto.ec2.models.instance_types import INSTANCE_TYPES

SPOT_SHARE = 0.4


def hourly(instance_type: str) -> float:
    facts = INSTANCE_TYPES[instance_type]
    gpus = sum(kind.get("Count", 1) for kind in facts.get("GpuInfo", {}).get("Gpus", []))
    return round(0.03 * facts["VCpuInfo"]["DefaultVCpus"] + 0.005 * facts["MemoryInfo"]["SizeInMiB"] / 1024 + 0.5 * gpus, 4)


def products() -> bytes:
    """The answer to GetProducts, whatever its filters."""
    listed = []
    for name in INSTANCE_TYPES:
        price = {"pricePerUnit": dict.fromkeys(("USD", "CNY"), str(hourly(name)))}
        terms = {"OnDemand": {"term": {"priceDimensions": {"hour": price}}}}
        listed.append(json.dumps({"product": {"attributes": {"instanceType": name}}, "terms": terms}))
    return json.dumps({"PriceList": listed}).encode()
