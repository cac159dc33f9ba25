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

_RESTING = "Requests left, since their sites rest: %d. JOBDIR or KNIGGE_RESUME takes them up later."
_NOT_DUE = "Requests left, since their pages are not due: %d. `knigge recrawl` makes them due."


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
        # By origin, the request that has had to wait and keeps its turn.
        self._first: dict[str, Request] = {}
        # The requests with a wait of their own, and whether they count. A dormant one goes by URL.
        self._aside: dict[object, tuple[Request, CallLaterResult, bool]] = {}
        # The scheduler closes only a queue that is on disk.
        self.crawler.signals.connect(self._leave, signals.spider_closed)

    def __len__(self) -> int:
        return self._awake

    def push(self, request: Request) -> None:
        url = urlparse_cached(request)
        origin = f"{url.scheme}://{url.netloc}"
        # It may belong to a visit whose budget holds all other pages.
        if "redirect_times" in request.meta and origin in self._dormant:
            if first := self._first.pop(origin, None):
                self._store(origin, first)
            self._end_rest(origin)
        self._store(origin, request)
        self._awake += origin not in self._dormant
        self._offer(origin)

    def pop(self) -> Request | None:
        active = self.crawler.engine.downloader.active
        for ended in [request for request in self._out if request not in active]:
            origin = self._out.pop(ended)
            self._busy.remove(origin)
            self._offer(origin)
        while self._ready:
            origin, _ = self._ready.popitem(last=False)
            if request := self._first.pop(origin, None) or self._load(origin):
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
            self._awake -= self._size(origin)

    def take_back(self, request: Request, seconds: float, holds_origin: bool) -> None:
        if holds_origin:
            self._first[self._out[request]] = request
            self._awake += 1
            self.rest(request, seconds)
            return
        is_awake = seconds <= self._crawl.max_wait
        # Only one of them will get the page, and a JOBDIR would gain the seeds with each run.
        key = request if is_awake else request.url
        if key not in self._aside:
            self._awake += is_awake
            self._aside[key] = request, call_later(seconds, self._end_wait, key), is_awake

    def close(self) -> dict[str, list[int]]:
        held = [*self._first.values(), *(request for request, _, _ in self._aside.values())]
        self._leave()
        for request in held:
            self.push(request)
        return super().close()

    def _leave(self) -> None:
        for timer in [*self._resting.values(), *(timer for _, timer, _ in self._aside.values())]:
            timer.cancel()
        if waiting := sum(map(self._size, self._dormant)):
            self._crawl.count("left/waiting", waiting)
            logger.warning(_RESTING, waiting)
        if self._aside:
            self._crawl.count("left/not_due", len(self._aside))
            logger.info(_NOT_DUE, len(self._aside))
        for part in (self._resting, self._dormant, self._first, self._aside):
            part.clear()

    def _store(self, origin: str, request: Request) -> None:
        if origin not in self.pqueues:
            self.pqueues[origin] = self.pqfactory(origin)
        self.pqueues[origin].push(request)

    def _load(self, origin: str) -> Request | None:
        queue = self.pqueues[origin]
        request = queue.pop()
        if not queue:
            self.pqueues.pop(origin).close()
            if self.key:
                with suppress(OSError):
                    Path(queue.key).rmdir()
        return request

    def _size(self, origin: str) -> int:
        return len(self.pqueues.get(origin, ())) + (origin in self._first)

    def _offer(self, origin: str) -> None:
        if origin not in self._busy and origin not in self._resting and self._size(origin):
            self._ready[origin] = None

    def _end_rest(self, origin: str) -> None:
        self._resting.pop(origin).cancel()
        if origin in self._dormant:
            self._dormant.remove(origin)
            self._awake += self._size(origin)
        self._offer(origin)
        self._crawl.wake()

    def _end_wait(self, key: object) -> None:
        request, _, was_awake = self._aside.pop(key)
        self._awake -= was_awake
        self.push(request)
        self._crawl.wake()
