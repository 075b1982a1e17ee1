"""Steps a hook through its rounds."""

from collections.abc import Callable, Generator
from typing import Any


def drive(rounds: Generator[Any, Any, Any], serve: Callable[[Any], Any]) -> Any:
    """Send the generator the reply to each request that it yields, and give what it returns."""
    reply = None
    while True:
        try:
            request = rounds.send(reply)
        except StopIteration as stop:
            return stop.value
        reply = serve(request)
