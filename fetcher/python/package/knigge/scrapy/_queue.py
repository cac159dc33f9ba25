"""A priority queue for Scrapy's scheduler, in which a request waits without taking a place among
CONCURRENT_REQUESTS. It only saves questions: the gate decides on each request anyway."""

from __future__ import annotations

from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any

from scrapy import Request, signals
from scrapy.pqueues import DownloaderAwarePriorityQueue
from scrapy.utils.asyncio import CallLaterResult, call_later
from scrapy.utils.httpobj import urlparse_cached

from knigge.scrapy._crawl import Crawl, logger


class Queue(DownloaderAwarePriorityQueue):
    """Gives out one request of an origin at a time, and none while the origin rests.

    What waits for longer than KNIGGE_MAX_WAIT is dormant: it is not counted, so the spider can
    close, and a JOBDIR keeps it for the next run.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._crawl = Crawl.of(self.crawler)
        self._crawl.queues.append(self)
        self._awake = super().__len__()
        self._ready = OrderedDict.fromkeys(self.pqueues)
        # The origin of each request that is with the downloader.
        self._out: dict[Request, str] = {}
        self._busy: set[str] = set()
        self._resting: dict[str, CallLaterResult] = {}
        self._dormant: set[str] = set()
        # Requests with a wait of their own.
        self._aside: dict[Request, CallLaterResult] = {}
        # The scheduler closes only a queue that is on disk.
        self.crawler.signals.connect(self._leave, signals.spider_closed)

    def __len__(self) -> int:
        return self._awake

    def push(self, request: Request) -> None:
        url = urlparse_cached(request)
        origin = f"{url.scheme}://{url.netloc}"
        # It may belong to a visit whose budget holds all other pages.
        if "redirect_times" in request.meta and origin in self._dormant:
            self._end_rest(origin)
        self._add(origin, request)

    def pop(self) -> Request | None:
        active = self.crawler.engine.downloader.active
        for ended in [request for request in self._out if request not in active]:
            origin = self._out.pop(ended)
            self._busy.remove(origin)
            self._offer(origin)
        while self._ready:
            origin, _ = self._ready.popitem(last=False)
            queue = self.pqueues[origin]
            request = queue.pop()
            if not queue:
                self.pqueues.pop(origin).close()
                with suppress(OSError):
                    if self.key:
                        Path(queue.key).rmdir()
            if request is not None:
                self._awake -= 1
                self._out[request] = origin
                self._busy.add(origin)
                return request
        return None

    def gave_out(self, request: Request) -> bool:
        return request in self._out

    def rest(self, request: Request, seconds: float) -> None:
        """Holds the origin of a request that is out."""
        origin = self._out[request]
        self._resting[origin] = call_later(seconds, self._end_rest, origin)
        if seconds > self._crawl.max_wait:
            self._dormant.add(origin)
            self._awake -= len(self.pqueues.get(origin, ()))

    def take_back(self, request: Request, seconds: float, holds_origin: bool) -> None:
        if holds_origin:
            self._add(self._out[request], request)
            self.rest(request, seconds)
            return
        is_awake = seconds <= self._crawl.max_wait
        self._awake += is_awake
        self._aside[request] = call_later(seconds, self._end_wait, request, is_awake)

    def close(self) -> dict[str, list[int]]:
        aside = list(self._aside)
        self._leave()
        for request in aside:
            self.push(request)
        return super().close()

    def _leave(self) -> None:
        for timer in [*self._resting.values(), *self._aside.values()]:
            timer.cancel()
        if waiting := sum(len(self.pqueues.get(origin, ())) for origin in self._dormant):
            self._crawl.count("left/waiting", waiting)
            logger.warning("Requests left, since their sites rest: %d. %s", waiting, _ADVICE)
        if self._aside:
            self._crawl.count("left/not_due", len(self._aside))
            logger.info("Requests left, since they are not due: %d. %s", len(self._aside), _ADVICE)
        self._resting.clear()
        self._dormant.clear()
        self._aside.clear()

    def _add(self, origin: str, request: Request) -> None:
        if origin not in self.pqueues:
            self.pqueues[origin] = self.pqfactory(origin)
        self.pqueues[origin].push(request)
        self._awake += origin not in self._dormant
        self._offer(origin)

    def _offer(self, origin: str) -> None:
        if origin in self.pqueues and origin not in self._busy and origin not in self._resting:
            self._ready[origin] = None

    def _end_rest(self, origin: str) -> None:
        self._resting.pop(origin).cancel()
        if origin in self._dormant:
            self._dormant.remove(origin)
            self._awake += len(self.pqueues.get(origin, ()))
        self._offer(origin)
        self._crawl.wake()

    def _end_wait(self, request: Request, was_awake: bool) -> None:
        del self._aside[request]
        self._awake -= was_awake
        self.push(request)
        self._crawl.wake()


_ADVICE = "`knigge why URL` explains one, and JOBDIR or KNIGGE_RESUME takes them up in a later run."
