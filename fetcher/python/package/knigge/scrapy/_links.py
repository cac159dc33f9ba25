"""The spider middleware: which of a spider's requests are scheduled."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from knigge.scrapy._crawl import Crawl, logger
from knigge.scrapy._download import outcome_of


class Links(BaseSpiderMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._crawl = Crawl.of(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        # Before the spider's own, which need never end.
        if self.crawler.settings.getbool("KNIGGE_RESUME"):
            for url in await self._crawl.run(self._crawl.gate.pending):
                yield Request(url)
        async for output in start:
            yield output

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        outcome = None if response is None else outcome_of(response)
        if outcome is None or (view := outcome.view) is None:
            return request
        url = view.follow(request.url)
        if url is None:
            self._crawl.count("links_refused")
            logger.debug("Not following %s from %s", request, response)
            return None
        return request if url == request.url else request.replace(url=url)
