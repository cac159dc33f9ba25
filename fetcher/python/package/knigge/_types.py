"""The dicts that the package returns. They have the fields of the JSON outputs."""

from typing import Literal, TypedDict


class _Reason(TypedDict):
    code: str
    text: str


class Reason(_Reason, total=False):
    """One ground for a decision. `code` is stable, and `text` is safe to print.

    `quote` is the site's own text, so escape it before you show it.
    """

    source: str
    line: int
    quote: str
    until: str
    overruled: bool


class Terms(TypedDict):
    """What binds the use of a page that is kept."""

    decision: str
    index: bool
    refused: list[str]
    tdm_reserved: bool
    max_snippet: int | None
    use_level: str | None
    expires: str


class _Decision(TypedDict):
    store: Literal["full", "metadata", "none"]
    whole: bool
    reasons: list[Reason]


class Decision(_Decision, total=False):
    """How much of a response may be kept, whether its body is the server's own, and why."""

    terms: Terms


def unanswered(reasons: list[Reason]) -> Decision:
    return {"store": "none", "whole": False, "reasons": reasons}


def summary(reasons: list[Reason]) -> str:
    return " ".join(reason["text"] for reason in reasons)


def has_code(reasons: list[Reason], code: str) -> bool:
    return any(reason["code"] == code for reason in reasons)


def is_from_network(reasons: list[Reason]) -> bool:
    return any(reason.get("source") == "network" for reason in reasons)
