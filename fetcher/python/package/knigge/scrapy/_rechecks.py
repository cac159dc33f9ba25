"""Reads the control files that fall due between visits, as `robots.recheck` promises."""

from __future__ import annotations

from scrapy import Request, signals
from scrapy.exceptions import DontCloseSpider
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import create_looping_call, sleep
from scrapy.utils.defer import deferred_from_coro

from knigge._native import Permit
from knigge.scrapy._crawl import Crawl, logger
from knigge.scrapy._download import PERMIT

_SECONDS = 60

# So that one silent host does not hold up the files of all others.
_READERS = 4


class Rechecks:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._readers = 0
        crawl.crawler.signals.connect(self._on_opened, signals.spider_opened)
        crawl.crawler.signals.connect(self._on_idle, signals.spider_idle)
        crawl.crawler.signals.connect(self._on_closed, signals.spider_closed)

    def _on_opened(self) -> None:
        self._timer = create_looping_call(self._start)
        self._timer.start(_SECONDS)

    def _on_idle(self) -> None:
        if self._readers:
            raise DontCloseSpider

    async def _on_closed(self) -> None:
        self._timer.stop()
        while self._readers:
            await sleep(0.01)

    def _start(self) -> None:
        if self._readers < _READERS and not self._crawl.is_closing():
            self._readers += 1
            deferred_from_coro(self._read())

    async def _read(self) -> None:
        crawl = self._crawl
        try:
            while not crawl.is_closing() and (permit := await crawl.run(crawl.gate.recheck)):
                self._start()
                await self._send(permit)
        except Exception as error:
            logger.warning("Control files are not read again for now: %r", error)
        finally:
            self._readers -= 1
            crawl.wake()

    async def _send(self, permit: Permit) -> None:
        if self._crawl.is_closing():
            await self._crawl.run(lambda: permit.fail("the spider is closing", kind="outage"))
            return
        # Through the middlewares, since they may choose a proxy.
        request = Request(permit.url, NO_CALLBACK, meta={PERMIT: permit}, dont_filter=True)
        await self._crawl.crawler.engine.download_async(request)
