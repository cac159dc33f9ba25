"""Transports that put the gate before each request of an httpx client.

    import httpx, knigge.httpx

    with knigge.Gate("knigge-state", "bot.toml") as gate:
        with httpx.Client(transport=knigge.httpx.Transport(gate)) as client:
            client.get("https://example.com/")

A client's `proxy=` and `mounts=` lead past its transport, so give a proxy to the gate.
"""

from __future__ import annotations

import asyncio
import logging
import threading
import time
import weakref

import httpx

from knigge._errors import Error, InvalidError
from knigge._native import Gate, No, Outcome, Wait
from knigge._types import Reason, has_code, is_from_network, summary
from knigge.asyncio import AsyncGate

__all__ = ["AsyncTransport", "Postponed", "Refused", "Transport"]

_RECHECK_SECONDS = 60


class Refused(httpx.TransportError):
    """The request may not be sent, or nothing of its answer may be seen."""

    def __init__(self, message: str, reasons: list[Reason] | None = None) -> None:
        super().__init__(message)
        self.reasons = reasons or []


class Postponed(Refused):
    """The request may not be sent within `max_wait`, but perhaps after `seconds`."""

    seconds: float


class Transport(httpx.BaseTransport):
    """Sends each request and redirect through the gate, and sits out waits up to `max_wait`.

    A response holds only what may be kept. `extensions["knigge"]` is its `knigge.Outcome`, whose
    `view.follow` takes each link as an absolute URL in a `str`.

    Knigge's client sends a GET with the profile's headers and timeout, not the request's. No page
    is retried: `httpx.NetworkError` says that no answer came. While the transport is open, it
    reads control files again under `robots.recheck`. Closing it leaves the gate open.
    """

    def __init__(self, gate: Gate, *, max_wait: float = 60) -> None:
        self._gate = gate
        self._max_wait = max_wait
        self._rechecks = _Rechecks(gate)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = _address(request)
        while True:
            step = _conclude(self._gate.fetch(url), self._max_wait)
            if isinstance(step, httpx.Response):
                return step
            time.sleep(step)

    def close(self) -> None:
        self._rechecks.close()


class AsyncTransport(httpx.AsyncBaseTransport):
    """As `Transport`, for asyncio, with at most `workers` requests under way."""

    def __init__(self, gate: Gate, *, max_wait: float = 60, workers: int = 64) -> None:
        self._gate = AsyncGate(gate, workers=workers)
        self._max_wait = max_wait
        self._rechecks = _Rechecks(gate)
        self._turns: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = _address(request)
        turn = self._turns.setdefault(request.url.host, asyncio.Lock())
        # Otherwise every task that waits for a host would ask again after each of its gaps.
        while True:
            async with turn:
                verdict = await self._gate.fetch(url)
                step = _conclude(verdict, self._max_wait)
                if isinstance(step, httpx.Response):
                    return step
                if isinstance(verdict, Wait) and verdict.holds_origin:
                    await asyncio.sleep(step)
                    continue
            await asyncio.sleep(step)

    async def aclose(self) -> None:
        await asyncio.to_thread(self._rechecks.close)


def _address(request: httpx.Request) -> str:
    if request.method != "GET":
        raise Refused(f"Only GET is permitted, not {request.method}.")
    return str(request.url)


def _conclude(step: Outcome | Wait | No, max_wait: float) -> httpx.Response | float:
    """Returns the response, or the seconds until the next question."""
    reasons = step.reasons
    if isinstance(step, Wait):
        if step.seconds <= max_wait:
            return step.seconds
        postponed = Postponed(summary(reasons), reasons)
        postponed.seconds = step.seconds
        raise postponed
    if isinstance(step, Outcome):
        # While our own network is down, the gate would hand out permits without end.
        if step.control_file and not has_code(reasons, "own_outage"):
            return 0
        if view := step.view:
            body = httpx.ByteStream(view.body)
            extensions = {"knigge": step}
            return httpx.Response(
                view.status, headers=view.headers, stream=body, extensions=extensions
            )
        if is_from_network(reasons):
            raise httpx.NetworkError(summary(reasons))
    raise Refused(summary(reasons), reasons)


class _Rechecks:
    """Reads the control files that fall due between visits, while a transport is open."""

    def __init__(self, gate: Gate) -> None:
        self._stop = threading.Event()
        self._thread = threading.Thread(target=_recheck, args=(gate, self._stop), daemon=True)
        self._thread.start()
        weakref.finalize(self, self._stop.set)

    def close(self) -> None:
        self._stop.set()
        self._thread.join()


def _recheck(gate: Gate, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            if permit := gate.recheck():
                permit.send()
                continue
        except InvalidError:
            # The gate is closed.
            return
        except Error as error:
            logging.getLogger("knigge").warning("Control files are not read again: %s", error)
        stop.wait(_RECHECK_SECONDS)
