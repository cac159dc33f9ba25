from collections.abc import Iterable
from datetime import datetime
from os import PathLike
from typing import Any, Literal, TypeAlias, final

from knigge._types import Decision, Reason

_Path: TypeAlias = str | PathLike[str]
_Data: TypeAlias = bytes | bytearray | str
_Headers: TypeAlias = Iterable[tuple[str | bytes, str | bytes]]
_Purpose: TypeAlias = Literal["search", "ai-input", "ai-train"]
_Fault: TypeAlias = Literal["failed", "unreached", "outage", "outage_in_flight", "private_address"]

__all__ = [
    "VERSION",
    "Fetches",
    "Gate",
    "Judgement",
    "Match",
    "No",
    "Offline",
    "Outcome",
    "Permit",
    "Robots",
    "View",
    "Wait",
    "load_offline",
    "run_audit",
    "run_knigge",
]

VERSION: str

def run_knigge(args: list[str]) -> int: ...
def run_audit(args: list[str], library: _Path) -> int: ...
def load_offline(profile: str) -> Offline: ...

@final
class Fetches:
    def __new__(cls, patience: float) -> Fetches: ...
    def start(self, number: int, gate: Gate, url: str, proxy: str | None) -> None: ...
    def wait(self) -> None: ...
    def take(self) -> list[tuple[int, Outcome | Wait | No | Exception]]: ...

@final
class Robots:
    """What one robots.txt says to one crawler. It can be pickled.

    It knows no status, so it cannot keep RFC 9309 alone.
    """

    def __new__(
        cls, data: _Data, agent: str, reading: Literal["cautious", "standard"] = "cautious"
    ) -> Robots: ...
    def allows(self, url: str) -> bool:
        """Whether the crawler may fetch this URL, or this path with its query."""
    def check(self, url: str) -> Match:
        """The same, with the rule that decides."""
    @property
    def crawl_delay(self) -> float | None: ...
    @property
    def sitemaps(self) -> list[str]: ...

@final
class Match:
    @property
    def allowed(self) -> bool: ...
    @property
    def code(self) -> str: ...
    @property
    def line(self) -> int | None: ...
    @property
    def pattern(self) -> str | None: ...
    def __bool__(self) -> bool: ...

@final
class Offline:
    """Judges stored responses by a preset or a profile file. It can be pickled."""

    def __new__(cls, profile: _Path, *, agent: str | None = None) -> Offline: ...
    def judge(
        self,
        url: str,
        *,
        status: int,
        headers: _Headers,
        body: _Data,
        robots: tuple[int, _Data] | None = None,
        tdmrep: tuple[int, _Data] | None = None,
        at: datetime | None = None,
    ) -> Judgement:
        """Weighs the stored response for a URL by the control files of its origin.

        Each file is its status and its body. `at` is the time of use, with a time zone.
        """

@final
class Judgement:
    def may(self, purpose: _Purpose) -> bool | None:
        """Whether the whole page may be used for this, or None if evidence is missing."""
    def reasons(self, purpose: _Purpose) -> list[Reason]:
        """The statements that refuse it."""
    def explain(self, purpose: _Purpose) -> str:
        """The answer in English, with its reasons or with what is missing."""

@final
class Gate:
    """A crawl's pace, budgets, log and pages, in a folder or at a `postgres://` URL.

    Any number of threads may share it. Without a profile, a state keeps its own. The keywords are
    the options of `knigge crawl` and `knigge gate`. An answer waits up to a minute for a store
    that is out of reach.
    """

    def __new__(
        cls,
        state: _Path,
        profile: _Path | None = None,
        *,
        agent: str | None = None,
        contact: str | None = None,
        key_file: _Path | None = None,
        discard_pages: bool = False,
        allow_private: bool = False,
        proxy: str | None = None,
        direct: bool = False,
        ca_file: _Path | None = None,
        bind: str | None = None,
    ) -> Gate: ...
    def ask(self, url: str) -> Permit | Wait | No:
        """Says whether a URL may be requested now. It sits out no wait."""
    def fetch(self, url: str, *, proxy: str | None = None) -> Outcome | Wait | No:
        """Asks, and sends the one request that is permitted with Knigge's client."""
    def recheck(self) -> Permit | None:
        """The permit for a control file that is due to be read again. Call it once a minute."""
    def pending(self) -> list[str]:
        """The URLs that were asked about or found and are not done with, or are due again."""
    def opt_out(self, host: str, *, subdomains: bool = False) -> dict[str, Any]:
        """Blocks a host for good, erases its pages, and returns the receipt."""
    def close(self) -> None:
        """Signs the end of the log, once the last permit is finished."""
    def __enter__(self) -> Gate: ...
    def __exit__(self, *_error: object) -> None: ...

@final
class Permit:
    """Leave to send one GET request. One that is dropped counts as a request that failed."""

    @property
    def url(self) -> str:
        """It may be a control file's, and on another host."""
    @property
    def headers(self) -> list[tuple[str, str]]: ...
    @property
    def timeout(self) -> float:
        """The seconds that are left for the whole request, with its body."""
    def body_limit(self, status: int, headers: _Headers) -> int:
        """How many bytes of the body to read before hanging up, given the head."""
    def send(self, *, proxy: str | None = None) -> Outcome:
        """Sends the request with Knigge's client, and finishes the permit."""
    def finish(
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
        """Commits the answer that your own client got.

        `url` is the response's own. `decoded` says whether the client has undone the
        Content-Encoding, and `cut` why the body broke off. `connection` has the socket's local
        and peer address for the log, and `proxied` says that the peer is a proxy.
        """
    def fail(
        self,
        cause: str,
        *,
        kind: _Fault = "failed",
        connection: tuple[str, str] | None = None,
        proxied: bool = False,
    ) -> Outcome:
        """Commits that no head arrived."""

@final
class Wait:
    """Ask again later. It is false."""

    @property
    def seconds(self) -> float: ...
    @property
    def holds_origin(self) -> bool:
        """Whether the other pages of the same scheme, host and port must wait as long."""
    @property
    def reasons(self) -> list[Reason]: ...
    def __bool__(self) -> Literal[False]: ...

@final
class No:
    """Do not request the URL. It is false."""

    @property
    def reasons(self) -> list[Reason]: ...
    def __bool__(self) -> Literal[False]: ...

@final
class Outcome:
    """What a finished request comes to. All of it has been committed."""

    @property
    def done(self) -> bool:
        """If false, ask about the same URL again."""
    @property
    def control_file(self) -> bool:
        """Whether the request was for robots.txt or tdmrep.json."""
    @property
    def rest(self) -> float:
        """For how many seconds it is no use to ask about the host that has answered."""
    @property
    def reasons(self) -> list[Reason]: ...
    @property
    def decision(self) -> Decision: ...
    @property
    def page(self) -> dict[str, Any] | None:
        """What may be kept, as `knigge export pages` has it."""
    @property
    def view(self) -> View | None:
        """The response as far as your own parser may see it."""
    @property
    def removal(self) -> dict[str, Any] | None:
        """What an index must be told, if less may be kept than before."""
    @property
    def found(self) -> list[str]:
        """What a crawl within the seed's host would ask about next."""
    @property
    def links(self) -> list[str]:
        """Every link that may be followed, wherever it leads."""

@final
class View:
    """A response without what may not be kept."""

    @property
    def status(self) -> int: ...
    @property
    def headers(self) -> list[tuple[bytes, bytes]]: ...
    @property
    def body(self) -> bytes: ...
    @property
    def whole(self) -> bool:
        """Whether the body is the server's own, apart from masks."""
    def follow(self, url: str) -> str | None:
        """What to ask about in place of an absolute URL from the body, unless it is refused."""
