"""The readers' names for Little's law."""

from parsers import littles_law

CHECK, MOST, LEAST = littles_law.CHECK, littles_law.MAX_SHARE, littles_law.MIN_SHARE
share, problems, inflated = littles_law.timed_share, littles_law.problems, littles_law.inflated
too_long, too_short = littles_law.too_long, littles_law.too_short
