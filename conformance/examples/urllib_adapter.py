"""Lets `knigge-audit suite --parser` test urllib.robotparser: FILE AGENT URL, exit 0 if allowed."""

import sys
from pathlib import Path
from urllib.robotparser import RobotFileParser


def is_allowed(file: str, agent: str, url: str) -> bool:
    # Through `read`, so that decoding and splitting into lines are the library's own.
    parser = RobotFileParser(Path(file).resolve().as_uri())
    parser.read()
    return parser.can_fetch(agent, url)


try:
    allowed = is_allowed(*sys.argv[1:])
except Exception as error:
    # Python's own status for an exception is 1, which would be read as "disallowed".
    print(f"{type(error).__name__}: {error}", file=sys.stderr)
    sys.exit(2)
sys.exit(0 if allowed else 1)
