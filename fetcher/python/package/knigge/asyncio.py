"""The gate for asyncio. Each call that commits or sends runs in a thread of its own pool."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from knigge._native import Gate, No, Outcome, Permit, Wait

if TYPE_CHECKING:
    from knigge._native import _Data, _Fault, _Headers

__all__ = ["AsyncGate", "AsyncPermit"]

_T = TypeVar("_T")


class AsyncGate:
    """A `knigge.Gate` with at most `workers` calls under way. Closing it closes that gate.

    A call that is cancelled once it has begun still ends and is logged, and its result is lost.
    """

    def __init__(self, gate: Gate, *, workers: int = 64) -> None:
        self._gate = gate
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix="knigge")

    async def ask(self, url: str) -> AsyncPermit | Wait | No:
        verdict = await self._run(lambda: self._gate.ask(url))
        return AsyncPermit(verdict, self) if isinstance(verdict, Permit) else verdict

    async def fetch(self, url: str, *, proxy: str | None = None) -> Outcome | Wait | No:
        return await self._run(lambda: self._gate.fetch(url, proxy=proxy))

    async def recheck(self) -> AsyncPermit | None:
        permit = await self._run(self._gate.recheck)
        return permit and AsyncPermit(permit, self)

    async def pending(self) -> list[str]:
        return await self._run(self._gate.pending)

    async def opt_out(self, host: str, *, subdomains: bool = False) -> dict[str, Any]:
        return await self._run(lambda: self._gate.opt_out(host, subdomains=subdomains))

    async def close(self) -> None:
        await self._run(self._gate.close)

    async def __aenter__(self) -> AsyncGate:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    async def _run(self, call: Callable[[], _T]) -> _T:
        return await asyncio.wrap_future(self._threads.submit(call))


class AsyncPermit:
    """A `knigge.Permit` whose ends are awaited."""

    def __init__(self, permit: Permit, gate: AsyncGate) -> None:
        self._permit = permit
        self._run = gate._run
        self.url = permit.url
        self.headers = permit.headers

    @property
    def timeout(self) -> float:
        return self._permit.timeout

    def body_limit(self, status: int, headers: _Headers) -> int:
        return self._permit.body_limit(status, headers)

    async def send(self, *, proxy: str | None = None) -> Outcome:
        return await self._run(lambda: self._permit.send(proxy=proxy))

    async def finish(
        self,
        url: str,
        status: int,
        headers: _Headers,
        body: _Data,
        *,
        decoded: bool,
        cut: str | None = None,
        connection: tuple[str, str] | None = None,
        proxied: bool = False,
    ) -> Outcome:
        def finish() -> Outcome:
            return self._permit.finish(
                url,
                status,
                headers,
                body,
                decoded=decoded,
                cut=cut,
                connection=connection,
                proxied=proxied,
            )

        # A cancelled task must not lose a 429 that waits for a free thread.
        return await asyncio.shield(self._run(finish))

    async def fail(
        self,
        cause: str,
        *,
        kind: _Fault = "failed",
        connection: tuple[str, str] | None = None,
        proxied: bool = False,
    ) -> Outcome:
        return await self._run(
            lambda: self._permit.fail(cause, kind=kind, connection=connection, proxied=proxied)
        )
