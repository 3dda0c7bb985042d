"""The words for what is concluded. `comparisons.py` and `claims/verdicts.py` do the concluding."""

#: The verdict of a comparison, as the column `advice` gives it.
OFFLOAD, KEEP, UNCLEAR = "offload", "keep on host", "no clear difference"
#: The three reasons for which a comparison can show no clear difference.
EQUIVALENT, UNDECIDED, WITHHELD = "equivalent", "undecided", "withheld"
#: Said of a workload whose verdict changes with its size or load.
DEPENDS = "depends"
#: Said of a workload for which one side wins one goal, and the other side another.
TRADE_OFF = "trade-off"
#: Said of a workload whose whole load both sides served. It is also the id of that caveat.
ALL_SERVED = "all-served"
NO_VERDICT = "no verdict"
#: The advice of an entry of the answer, and the words that end its headline.
ADVICE = {
    OFFLOAD: "offload it",
    KEEP: "keep it on the host",
    DEPENDS: "it depends",
    TRADE_OFF: "a trade-off",
    EQUIVALENT: "either will do",
    ALL_SERVED: "both keep up",
    NO_VERDICT: "no verdict",
}

#: The verdict on a published claim.
HOLDS, DIFFERS, INCONCLUSIVE, NOT_MEASURED = "holds", "differs", "inconclusive", "not measured"
CLAIM_VERDICTS = (HOLDS, DIFFERS, INCONCLUSIVE, NOT_MEASURED)
