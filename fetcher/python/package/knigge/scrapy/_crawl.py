"""What the parts of the add-on share during one crawl."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import is_asyncio_available, sleep
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred

from knigge._native import Fetches, Gate, No, Outcome, Wait

if TYPE_CHECKING:
    from knigge.scrapy._queue import Queue

logger = logging.getLogger("knigge")

_T = TypeVar("_T")

# For the rechecks, and one that collects the fetches.
_THREADS = 8


class Crawl:
    def __init__(self, crawler: Crawler, gate: Gate) -> None:
        self.crawler = crawler
        self.gate = gate
        self.max_wait = crawler.settings.getfloat("KNIGGE_MAX_WAIT", 60)
        self.queues: list[Queue] = []
        self.sleepers: set[Request] = set()
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="knigge")
        self._fetches = Fetches(self.max_wait)
        self._waiting: dict[int, Deferred[Outcome | Wait | No]] = {}
        self._is_collecting = False
        self._troubles: dict[str, float] = {}
        self._is_given_up = False
        crawler.signals.connect(self._close, signals.engine_stopped)

    @staticmethod
    def of(crawler: Crawler) -> Crawl:
        parts = (getattr(addon, "_crawl", None) for addon in crawler.addons.addons)
        return next(part for part in parts if isinstance(part, Crawl))

    async def run(self, call: Callable[[], _T]) -> _T:
        """Runs a call of the gate off the reactor."""
        future = self._threads.submit(call)
        if is_asyncio_available():
            return await asyncio.wrap_future(future)
        from twisted.internet import reactor

        done: Deferred[None] = Deferred()
        future.add_done_callback(lambda _: reactor.callFromThread(done.callback, None))
        await done
        return future.result()

    async def fetch(self, url: str, proxy: str | None) -> Outcome | Wait | No:
        result: Deferred[Outcome | Wait | No] = Deferred()
        self._fetches.start(id(result), self.gate, url, proxy)
        self._waiting[id(result)] = result
        if not self._is_collecting:
            self._is_collecting = True
            deferred_from_coro(self._collect())
        return await maybe_deferred_to_future(result)

    async def _collect(self) -> None:
        while self._waiting:
            await self.run(self._fetches.wait)
            for number, result in self._fetches.take():
                waiting = self._waiting.pop(number)
                if isinstance(result, Exception):
                    waiting.errback(result)
                else:
                    waiting.callback(result)
        self._is_collecting = False

    async def sleep(self, request: Request, seconds: float) -> None:
        """Waits in place, but not beyond the spider's close."""
        end = time.monotonic() + seconds
        self.sleepers.add(request)
        self.wake()
        try:
            while (left := end - time.monotonic()) > 0 and not self.is_closing():
                await sleep(min(left, 1))
        finally:
            self.sleepers.remove(request)

    def count(self, name: str, number: int = 1) -> None:
        self.crawler.stats.inc_value(f"knigge/{name}", number)

    # Scrapy has no public way to these three, and would look at its queue only every five seconds.

    def wake(self) -> None:
        if (slot := self.crawler.engine._slot) and not slot.closing:
            slot.nextcall.schedule()

    def is_closing(self) -> bool:
        slot = self.crawler.engine._slot
        return slot is None or slot.closing is not None

    def is_shell(self) -> bool:
        slot = self.crawler.engine._slot
        return slot is not None and not slot.close_if_idle

    def on_trouble(self, name: str, message: str, since: float) -> None:
        """Sits out a trouble of our own for up to `max_wait`."""
        if name not in self._troubles:
            logger.warning("Nothing is fetched until this ends: %s", message)
        since = self._troubles.setdefault(name, since)
        if time.monotonic() - since >= self.max_wait:
            self.give_up(name, message)

    def on_recovery(self, name: str) -> None:
        if self._troubles.pop(name, None) is not None:
            logger.warning("The crawl goes on.")

    def give_up(self, name: str, message: str) -> None:
        if not self._is_given_up and not self.is_closing():
            self._is_given_up = True
            logger.error("The crawl ends: %s", message)
            deferred_from_coro(self.crawler.engine.close_spider_async(reason=f"knigge_{name}"))

    async def _close(self) -> None:
        await self.run(self.gate.close)
        self._threads.shutdown(wait=False)
