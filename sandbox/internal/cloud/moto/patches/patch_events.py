"""EventBridge: a disabled rule sends nothing, and an event goes as it is unless a target transforms it."""

from collections.abc import Callable

from moto.events.models import Rule
from moto.events.utils import EventMessageType

from patching import wrap


@wrap(Rule)
def send_to_targets(
    original: Callable[[Rule, EventMessageType, bool], None], self: Rule, event: EventMessageType, transform_input: bool = True
) -> None:
    """moto's transformer needs a package that the sandbox lacks."""
    if self.state != "DISABLED":
        original(self, event, transform_input and any("InputTransformer" in target for target in self.targets))
