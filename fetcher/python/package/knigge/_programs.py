"""The programs `knigge` and `knigge-audit`, which the native module holds."""

import signal
import sys

from knigge import _native


def knigge() -> int:
    _take_over_signals()
    return _native.run_knigge(["knigge", *sys.argv[1:]])


def audit() -> int:
    _take_over_signals()
    return _native.run_audit(["knigge-audit", *sys.argv[1:]], _native.__file__)


def _take_over_signals() -> None:
    # Python's handler only sets a flag, which native code never looks at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
