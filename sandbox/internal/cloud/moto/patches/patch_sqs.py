"""SQS: a long poll lets other calls through."""

from collections.abc import Callable

from moto.sqs.models import Queue

from patching import one_at_a_time, wrap


@wrap(Queue)
def wait_for_messages(original: Callable[[Queue, int], None], self: Queue, timeout: int) -> None:
    one_at_a_time.release()
    try:
        original(self, timeout)
    finally:
        one_at_a_time.acquire()
