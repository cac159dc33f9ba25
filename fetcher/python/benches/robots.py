"""`knigge.Robots` beside Protego, from Python: python robots.py [FOLDER of robots.txt files]

Both get the same text, and five typical URLs a file. They take turns, and the fastest pass counts.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from protego import Protego

import knigge

AGENT = "ExampleBot"
PATHS = ["/", "/about", "/news/2026/03/tides.html", "/search?q=tea&page=2", "/wp-admin/edit.php"]
URLS = [f"https://example.com{path}" for path in PATHS]


def texts() -> list[str]:
    if sys.argv[1:]:
        files = sorted(Path(sys.argv[1]).iterdir())
        return [file.read_text("utf-8", errors="replace") for file in files]
    rules = [f"Disallow: /section-{number}/*/print$\n" for number in range(100)]
    return ["User-agent: *\n" + "".join(rules[:count]) for count in range(100)] * 10


def compare(
    name: str, count: int, ours: Callable[[], object], theirs: Callable[[], object]
) -> None:
    def micros(work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) / count * 1e6

    passes = [(micros(ours), micros(theirs)) for _ in range(7)]
    own, other = (min(times) for times in zip(*passes, strict=True))
    print(f"{name}: knigge {own:.2f} µs, Protego {other:.2f} µs, ratio {other / own:.1f}")


def main() -> None:
    files = texts()
    compare(
        "parse",
        len(files),
        lambda: [knigge.Robots(text, AGENT) for text in files],
        lambda: [Protego.parse(text) for text in files],
    )
    ours = [knigge.Robots(text, AGENT) for text in files]
    theirs = [Protego.parse(text) for text in files]
    compare(
        "check",
        len(files) * len(URLS),
        lambda: [robots.allows(url) for robots in ours for url in URLS],
        lambda: [robots.can_fetch(url, AGENT) for robots in theirs for url in URLS],
    )


main()
