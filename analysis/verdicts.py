"""The words for what is concluded. `comparisons.py` and `claims/verdicts.py` do the concluding."""

#: The verdict of a comparison, as the column `advice` gives it.
OFFLOAD, KEEP, UNCLEAR = "offload", "keep on host", "no clear difference"
#: The three reasons for which a comparison can show no clear difference.
EQUIVALENT, UNDECIDED, WITHHELD = "equivalent", "undecided", "withheld"
#: Said of a workload whose verdict changes with its size or load.
DEPENDS = "depends"
#: The heading over each part of the answer, in order.
HEADINGS = {OFFLOAD: "Offload", DEPENDS: "It depends", KEEP: "Keep on the host"}

#: The verdict on a published claim.
HOLDS, DIFFERS, INCONCLUSIVE, NOT_MEASURED = "holds", "differs", "inconclusive", "not measured"
CLAIM_VERDICTS = (HOLDS, DIFFERS, INCONCLUSIVE, NOT_MEASURED)
