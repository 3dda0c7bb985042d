"""Every kind of caveat that nicbench gives: its title, what it means, and what it does to a verdict.

The reference's table of warnings is generated from here.
"""

import math
from dataclasses import dataclass

TOO_GOOD, TOO_POOR = 1, -1

#: The usual effects on a verdict, as the reference words them.
HELD_BACK = "A verdict against the side is withheld."
FLATTERED = "A verdict for the side is withheld."
VOID = "No verdict is given."
HARMLESS = "None."


@dataclass(frozen=True)
class Kind:
    """What is known of all caveats with one id.

    The last three fields are applied to the caveats that trials carry. A check in the analysis sets
    them on its own caveats, since they may depend on what it found.
    """

    title: str
    #: When it is given, in whole sentences.
    meaning: str = ""
    #: What it does to the verdict of a comparison that it touches.
    effect: str = VOID
    bias: int = 0
    max_factor: float = math.inf
    remedy: str = ""


def _held_back(title: str, meaning: str, remedy: str = "") -> Kind:
    return Kind(title, meaning, HELD_BACK, TOO_POOR, remedy=remedy)


def _harmless(title: str, meaning: str, effect: str = HARMLESS) -> Kind:
    return Kind(title, meaning, effect, max_factor=1.0)


#: Found in a single trial or log.
OF_TRIALS = {
    "accelerator-share": _held_back(
        "An accelerator did only part of the work",
        "The accelerator's counter shows fewer operations than the trial made.",
    ),
    "offload": _held_back(
        "The card counted only part of the traffic",
        "The card's counter of IPsec offload shows less traffic than the tunnel carried.",
    ),
    "software": Kind(
        "A software trial may have used an accelerator",
        "In a trial that was meant to run in software, the kernel may have used an accelerator's "
        "driver.",
        "When nicbench compares a device's results with and without its accelerator, it does not "
        "report that the accelerator hurts.",
        TOO_GOOD,
    ),
    "limit": _held_back(
        "The generator or the link was the limit",
        "The load generator or the link could not carry the rate that was asked for.",
        "Lower the rate.",
    ),
    "pacing": _held_back(
        "The load came in bursts",
        "iperf3 before 3.2 sends in bursts, which add loss and latency.",
        "Install a newer iperf3.",
    ),
    "cpu-choice": _held_back(
        "DPDK had no well-placed CPU",
        "The measured CPU shared a core with DPDK's main thread, or was on another NUMA node than "
        "the accelerator.",
    ),
    "queue-wait": _held_back(
        "A latency may be the wait in a full queue",
        "The log is from DPDK's usual latency test, which keeps the accelerator's queue full.",
    ),
    "replay-window": _held_back(
        "The tunnel dropped packets that came out of order",
        "The kernel dropped packets that arrived too late for IPsec's replay window.",
    ),
    "one-queue": _held_back(
        "The tunnels could not spread over the cores",
        "One core may have served all tunnels, because ESP ran in user space or the tunnels shared "
        "their outer addresses.",
    ),
    "idle-tunnels": Kind(
        "A flow was too short for its tunnels",
        "The flow had so few packets that some tunnels carried none.",
    ),
    "mix": Kind(
        "Loss changed the mix of sizes",
        "With `imix`, the mean size of the packets that arrived differs from that of the packets "
        "sent.",
    ),
    "littles-law": Kind(
        "Latency and rate do not agree",
        "By Little's law, the rate times the mean latency equals the number of requests in "
        "flight. Here the two differ, so the latencies are either too short or too long.",
    ),
    "doubtful-log": Kind(
        "A tool’s output shows trouble",
        "The tool reported errors, or printed a number that cannot be true.",
    ),
    "log": Kind(
        "A trial has a warning",
        "This id stands for any warning that has no id of its own.",
    ),
    "cpu-time": Kind(
        "An accelerator may have been timed in CPU time",
        "An imported log of `openssl speed` does not show `-elapsed`. Without that option, the time "
        "spent waiting for the accelerator is left out.",
        remedy="Time it with -elapsed.",
    ),
    "at-least": _held_back(
        "A capacity is only a lower bound",
        "A search ended before the device reached its limit. The clients, the link or the search's "
        "`high` gave out first, or the steps at higher loads were invalid.",
    ),
    "one-client": _harmless(
        "A value comes from only one client",
        "The workload file sets `combine: max` or `min` for a metric that is a goal or a "
        "percentile. So the value does not describe the whole load.",
        "None, since both sides have the same clients.",
    ),
    "whole-level": _harmless(
        "A factor was not divided among the clients",
        "The workload file has no key `spread`, which lists the factors to divide among the "
        "clients. So every client ran with the full value.",
        "None, since both sides have the same clients.",
    ),
    "short-steps": _harmless(
        "A search’s steps were short",
        "Under a slight overload, requests queue up and latency rises slowly. The steps were too "
        "short for the latency to reach its bound, so the capacity may be a little too high.",
        "None, since both sides gain alike.",
    ),
}

#: Found by holding a run's results against each other.
OF_RESULTS = {
    "signing-rate": Kind(
        "The connection rate is higher than the device's signing rate allows",
        "The device's rate of TLS connections was over 1.25 times its rate of signatures in the "
        "experiment `speed`.",
        "A verdict for the side is withheld, unless its sessions were meant to be resumed.",
    ),
    "link-rate": Kind(
        "More traffic than the link carries",
        "A throughput is more than 1% above the link's rate, so the traffic may have taken another path.",
        FLATTERED,
    ),
    "cipher-speed": Kind(
        "More traffic than the cipher can encrypt",
        "Without an accelerator, a device carried over 1.25 times as much traffic as its cipher "
        "should allow. That ceiling is the cipher's rate in the experiment `speed`, multiplied by "
        "the number of workers.",
        FLATTERED,
    ),
    "timeout": Kind(
        "Slow replies were cut off",
        "A request timed out, or took 95% of the time-out. Slower replies are missing from the latency.",
        "A verdict for the side is withheld, if it is about latency.",
    ),
    "client-limit": Kind(
        "The client may have been the limit",
        "The load generator used over 90% of a core, or the device's workers were under 80% busy.",
        HELD_BACK,
    ),
    "equal-shortfall": Kind(
        "Both sides fell short alike",
        "Both sides served less than they were offered, and their results are within 2% of each "
        "other. So the limit was probably the client or the network.",
    ),
    "gcm-version": Kind(
        "The two sides timed different work",
        "In newer versions of OpenSSL, the AES-GCM benchmark also times setting the IV and "
        "computing the tag for each message. Only one of the two sides has such a version.",
        "A verdict for the side that did less work is withheld.",
    ),
    "unlike-setup": Kind(
        "The two sides were set up differently",
        "The sides differ in a label such as `esp`, in the path's MTU, or in whether the kernel "
        "batches ESP packets. When two runs are compared, their factors and the length of their "
        "trials are checked too.",
    ),
    "no-scaling": Kind(
        "More workers did not help one side",
        "Each doubling of the workers, up to the number of cores, raised the throughput by less "
        "than 20%.",
        "A verdict against the side is withheld, unless its own cores or accelerator were the limit.",
    ),
    "drift": Kind(
        "Results drifted during the run",
        "The measured values rose or fell steadily from one repetition to the next. The change is "
        "5% or more in all, and more than chance explains.",
        "A side can win only if its lead is larger than the drift.",
    ),
    "outlier": Kind(
        "Some repetitions lie far from the others",
        "A repetition lies 10% or more from the median, and beyond what chance explains. The mean "
        "includes it.",
        "A side can win only if its lead is larger than the outliers' effect on the mean.",
    ),
    "busy-host": Kind(
        "Other work was running",
        "At least half a core of a host was busy before the first trial, and nothing shows that "
        "this work had ended.",
        "The side can lose only if the gap is larger than the other work could have caused.",
    ),
    "survivors": Kind(
        "Many trials of one side were not valid",
        "A fifth or more of a point's trials were invalid or failed, for reasons other than the "
        "load generator or the link. The valid trials may be only the lucky ones.",
        FLATTERED,
    ),
    "lost-setting": Kind(
        "A setting of one side has no valid trial",
        "At one choice of settings, such as 4 workers, all of a side's trials were invalid or "
        "failed. That choice might have given its best result.",
        HELD_BACK,
    ),
    "offered-only": Kind(
        "A capacity counts load that may not have been served",
        "The search reports an offered load as the capacity, but nothing shows that the device "
        "served that much. Either the served load was not recorded, or it was clearly lower in "
        "every step. So the capacity may be too high.",
    ),
    "fruitless-searches": Kind(
        "Some searches found no load that the device could carry",
        "In a fifth or more of a side's searches, even the lowest load broke the bounds.",
    ),
    "smoke": Kind(
        "The run was only a smoke test",
        "The effort was `smoke`, which only shows that the testbed works.",
    ),
}

#: The reasons for which one comparison can be unfair, or say nothing.
OF_COMPARISONS = {
    "baseline": Kind(
        "The load does no security work",
        "The point is a baseline, such as a VPN's `plaintext`. It shows only what the path costs.",
    ),
    "masked": Kind(
        "One side’s crypto instructions were hidden",
        "In all of a side's valid trials, its CPU's crypto instructions were hidden from OpenSSL.",
    ),
    "shortfall": Kind(
        "The leading side dropped load",
        "A side served under 98% of its load, which may be why its latency or cost is lower.",
        "A verdict for the side is withheld, if it is about a metric where lower is better.",
    ),
    "at least": Kind(
        "A side was not driven to its own limit",
        "Something else limited a side, such as the client or the link, so it may be able to do more.",
        HELD_BACK,
    ),
    "all-served": Kind(
        "Both sides served all of the offered load",
        "Neither side reached its limit, so the load does not show which can do more.",
    ),
    "resolution": Kind(
        "A lead is within a search’s resolution",
        "The two capacities are so close that the search cannot tell which is higher. Its "
        "`resolution` sets how small a gap it can find.",
    ),
    "fewer-cores": Kind(
        "One side was given fewer cores",
        "A side was measured on fewer cores than the other side, and never on all of its own cores.",
        HELD_BACK,
    ),
    "single run": Kind(
        "A side was measured only once",
        "A side has only one valid trial, so its noise is unknown.",
    ),
}

#: Only `nicbench compare` gives these.
BETWEEN_RUNS = {
    "emulated": _harmless(
        "A run is emulated", "A run is from an emulated testbed, and says nothing about real cards."
    ),
    "imported": _harmless(
        "One run was imported, and the other was measured",
        "The two runs differ in their method as well as in their machines.",
    ),
    "other-quantity": Kind(
        "The runs measured different things",
        "The two runs define a metric differently. For example, one run's latency includes the "
        "artificial samples that wrk adds after a stall, and the other's does not.",
        "Those results are not compared.",
    ),
    "unpaired": Kind(
        "Some results have no counterpart",
        "The other run has no valid result at the same levels.",
        "Those results are not compared.",
    ),
}

KINDS = OF_TRIALS | OF_RESULTS | OF_COMPARISONS | BETWEEN_RUNS
