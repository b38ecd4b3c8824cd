"""Decorators that change the method of the decorated function's name on a moto class.

Where a patch gives a class an attribute that moto does not declare, each use has a `ty: ignore`.
"""

import threading
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, Protocol, cast

from moto.core.responses import ActionResult
from moto.elbv2.models import FakeLoadBalancer, elbv2_backends

# A part of a request or an answer, as moto passes it around.
type Fields = dict[str, Any]

# moto's backends are not thread-safe, and Pulumi calls them in parallel.
one_at_a_time = threading.Lock()


class Function(Protocol):
    __name__: str

    def __call__(self, *args: Any, **kwargs: Any) -> object: ...  # noqa: ANN401


class Regional(Protocol):
    account_id: str
    region_name: str


def wrap(owner: type | ModuleType, name: str = "") -> Callable[[Function], None]:
    """The function gets moto's own method as its first argument. With a name, it wraps that method."""

    def install(function: Function) -> None:
        original = getattr(owner, name or function.__name__)
        setattr(owner, name or function.__name__, lambda *args, **kwargs: function(original, *args, **kwargs))

    return install


def define(cls: type) -> Callable[[Function], None]:
    """The function replaces moto's method, or adds one that moto lacks."""
    return lambda function: setattr(cls, function.__name__, function)


def derive(cls: type) -> Callable[[Function], None]:
    """The function computes an attribute that moto stores and lets go stale."""
    return lambda function: setattr(cls, function.__name__, property(function, lambda *_: None))


def fields_of(answer: ActionResult) -> Fields:
    """The content of an answer, which can still be changed."""
    return cast(Fields, answer.result)


def load_balancers(backend: Regional) -> Iterable[FakeLoadBalancer]:
    """The load balancers in the account and region of any backend."""
    return elbv2_backends[backend.account_id][backend.region_name].load_balancers.values()
