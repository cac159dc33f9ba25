"""The spider middleware: which of a spider's requests are scheduled."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from html import escape
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.spiders import CrawlSpider

from knigge._errors import InvalidError
from knigge.scrapy._crawl import Crawl, logger
from knigge.scrapy._download import outcome_of


class Links(BaseSpiderMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._crawl = Crawl.of(crawler)
        self._files_field = crawler.settings.get("FILES_URLS_FIELD", "file_urls")

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        # Before the spider's own, which need never end.
        if self.crawler.settings.getbool("KNIGGE_RESUME"):
            for request in self._resumed(await self._crawl.run(self._crawl.gate.pending)):
                yield request
        async for output in start:
            yield output

    def _resumed(self, urls: list[str]) -> Iterator[Request]:
        spider = self.crawler.spider
        for url in urls:
            if isinstance(spider, CrawlSpider):
                # Its default callback yields no items. Only its rules know the right one.
                page = HtmlResponse(url, body=f'<a href="{escape(url)}"></a>', encoding="utf-8")
                yield from filter(None, spider._requests_to_follow(page))
            else:
                yield Request(url)

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        url = self._follow(request.url, response)
        return None if url is None else request if url == request.url else request.replace(url=url)

    def get_processed_item(self, item: Any, response: Response | None) -> Any:
        """The files pipeline sends its requests past the spider middlewares."""
        fields = ItemAdapter(item) if is_item(item) else None
        if fields is not None and isinstance(urls := fields.get(self._files_field), list):
            followed = (self._follow(url, response) for url in urls)
            fields[self._files_field] = [url for url in followed if url is not None]
        return item

    def _follow(self, url: str, response: Response | None) -> str | None:
        outcome = None if response is None else outcome_of(response)
        if outcome is None or (view := outcome.view) is None:
            return url
        try:
            followed = view.follow(url)
        except (InvalidError, TypeError):
            # Its request fails with the reason, and the spider's other output is kept.
            return url
        if followed is None:
            self._crawl.count("links_refused")
            logger.debug("Not following %s from %s", url, response)
        return followed
