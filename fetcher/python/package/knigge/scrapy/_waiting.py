"""Keeps a request that waits from taking one of the CONCURRENT_REQUESTS."""

from __future__ import annotations

from weakref import WeakSet

from scrapy import Request, signals
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.utils.request import request_httprepr

from knigge.scrapy._crawl import Crawl

# Or a scheduler of another kind would be emptied into the downloader.
_MOST_WAITING = 1000


class Parked(IgnoreRequest):
    """The queue has taken the request back."""


class Parking:
    """Ends the download of a request that has to wait, without a callback or an errback.

    Only a request that is returned does that. The queue has it already, so it is not scheduled.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._returned: WeakSet[Request] = WeakSet()
        crawler.signals.connect(self._on_scheduled, signals.request_scheduled)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Parking:
        return cls(crawler)

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if not isinstance(exception, Parked):
            return None
        # It is counted again when its turn comes.
        counted = {"count": 1, "method_count/GET": 1, "bytes": len(request_httprepr(request))}
        for name, number in counted.items():
            if self._crawler.stats.get_value(f"downloader/request_{name}"):
                self._crawler.stats.inc_value(f"downloader/request_{name}", -number)
        self._returned.add(request)
        return request

    def _on_scheduled(self, request: Request) -> None:
        if request in self._returned:
            self._returned.remove(request)
            raise IgnoreRequest


class Downloader(downloader.Downloader):
    """Does not count the download slots in which a request waits that no queue can take back."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._sleepers = Crawl.of(crawler).sleepers

    def needs_backout(self) -> bool:
        if not super().needs_backout():
            return False
        if len(self.active) >= self.total_concurrency + _MOST_WAITING:
            return True
        keys = {self.get_slot_key(request) for request in self._sleepers}
        waiting = sum(len(self.slots[key].active) for key in keys if key in self.slots)
        return len(self.active) - waiting >= self.total_concurrency
