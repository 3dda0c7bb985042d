"""The readers' name for the caveats of a tool's log."""

from parsers.values import log_caveats

doubts = log_caveats
