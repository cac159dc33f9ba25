"""The download handler. It comes after all middlewares and download slots, so nothing can pass it
or come between a permit and its request."""

from __future__ import annotations

import base64
import time
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary, WeakSet

from scrapy import Request, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError, IgnoreRequest
from scrapy.http import Headers, Response, TextResponse
from scrapy.responsetypes import responsetypes
from scrapy.utils.asyncio import sleep
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.request import request_httprepr

from knigge._errors import Error, InvalidError
from knigge._native import No, Outcome, Permit, Wait
from knigge._types import has_code, is_from_network, summary, unanswered
from knigge.scrapy._crawl import Crawl, logger
from knigge.scrapy._queue import Queue

# The key in `meta` of the permit for a control file that is read again.
PERMIT = "_knigge_permit"

_STORE_POLL_SECONDS = 1

_OUTCOMES: WeakKeyDictionary[Request, Outcome] = WeakKeyDictionary()


class Refused(IgnoreRequest):
    """The request may not be sent, or nothing of its answer may be seen."""


class _Parked(IgnoreRequest):
    """The queue has taken the request back."""


def outcome_of(response: Response) -> Outcome | None:
    """The outcome behind a response, with the page as the gate keeps it."""
    return None if response.request is None else _OUTCOMES.get(response.request)


class Handler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._crawl = Crawl.of(crawler)

    async def download_request(self, request: Request) -> Response:
        crawl, proxy = self._crawl, _proxy_of(request)
        if isinstance(permit := request.meta.pop(PERMIT, None), Permit):
            self._count(await crawl.run(lambda: permit.send(proxy=proxy)))
            return Response(request.url, status=204)
        request.meta["knigge"] = unanswered([])
        if request.method != "GET":
            crawl.count("refused/not_get")
            logger.warning("Only GET is permitted, so %s is not sent.", request)
            raise Refused(f"Only GET is permitted, not {request.method}.")
        while True:
            started = time.monotonic()
            step = await self._fetch(request, proxy)
            if isinstance(step, Outcome):
                request.meta["download_latency"] = time.monotonic() - started
                self._count(step)
                if step.done:
                    return self._respond(request, step)
                continue
            reasons = step.reasons
            request.meta["knigge"] = unanswered(reasons)
            if isinstance(step, No):
                crawl.count(f"refused/{reasons[0]['code']}")
                logger.debug("Refused %s: %s", request, summary(reasons))
                raise Refused(summary(reasons))
            crawl.count(f"waited/{reasons[0]['code']}")
            if step.seconds > crawl.max_wait and step.holds_origin:
                logger.info("%s waits with its whole site: %s", request, summary(reasons))
            await self._wait(request, step.seconds, step.holds_origin, summary(reasons))

    async def _fetch(self, request: Request, proxy: str | None) -> Outcome | Wait | No:
        crawl = self._crawl
        while True:
            try:
                step = await crawl.fetch(request.url, proxy)
            except InvalidError:
                raise
            except Error as error:
                (crawl.on_trouble if error.transient else crawl.give_up)("error", str(error))
                await self._wait(request, _STORE_POLL_SECONDS, True, str(error))
            else:
                crawl.on_recovery("error")
                return step

    async def _wait(self, request: Request, seconds: float, holds_origin: bool, why: str) -> None:
        if (queue := self._queue_of(request)) is not None:
            queue.take_back(request, seconds, holds_origin)
            raise _Parked
        # Whoever has asked the engine directly is waiting for an answer.
        if seconds > self._crawl.max_wait or self._crawl.is_closing():
            raise Refused(why)
        await sleep(seconds)

    def _queue_of(self, request: Request) -> Queue | None:
        queues = [] if self._crawl.is_shell() else self._crawl.queues
        return next((queue for queue in queues if queue.gave_out(request)), None)

    def _count(self, outcome: Outcome) -> None:
        crawl, reasons = self._crawl, outcome.reasons
        crawl.count("control_files" if outcome.control_file else "requests")
        crawl.count(f"answered/{reasons[0]['code']}")
        if has_code(reasons, "own_outage"):
            crawl.on_trouble("outage", summary(reasons))
        else:
            crawl.on_recovery("outage")

    def _respond(self, request: Request, outcome: Outcome) -> Response:
        # A long rest is left to the next question, whose answer says why.
        queue = self._queue_of(request)
        if queue is not None and 0 < outcome.rest <= self._crawl.max_wait:
            queue.rest(request, outcome.rest)
        decision = request.meta["knigge"] = outcome.decision
        _OUTCOMES[request] = outcome
        self._crawl.count(f"kept/{decision['store']}")
        if view := outcome.view:
            headers = Headers()
            for name, value in view.headers:
                headers.appendlist(name, value)
            kind = responsetypes.from_args(headers=headers, url=request.url, body=view.body)
            return kind(request.url, status=view.status, headers=headers, body=view.body)
        reasons = decision["reasons"]
        if urlparse_cached(request).path == "/robots.txt" and has_code(reasons, "excluded_type"):
            # A SitemapSpider asks for it to learn these.
            lines = "".join(f"Sitemap: {url}\n" for url in outcome.found)
            return TextResponse(request.url, body=lines, encoding="utf-8")
        raise (DownloadFailedError if is_from_network(reasons) else Refused)(summary(reasons))


def _proxy_of(request: Request) -> str | None:
    """Scrapy's middleware has moved the login from the proxy's URL into a header."""
    proxy: str | None = request.meta.get("proxy")
    scheme, _, login = (request.headers.get("Proxy-Authorization") or b"").partition(b" ")
    if not proxy or scheme.lower() != b"basic":
        return proxy or None
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    return f"{parts.scheme}://{base64.b64decode(login).decode('latin-1')}@{parts.netloc}"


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
        if not isinstance(exception, _Parked):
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
