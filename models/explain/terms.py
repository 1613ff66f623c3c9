"""What each term on a page means, for a reader with no manual. Needs no PyTorch."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class Term(NamedTuple):
    name: str
    meaning: str


TERMS = {
    "score": "From 0 to 1: how closely the model finds an account to resemble those that it "
    "learned to find. It orders the queue, and is no proof of a crime.",
    "transfer score": "From 0 to 1: how closely one transfer resembles those that the model "
    "learned to find.",
    "role": "By the account's own transfers. It collects if it has five or more payers and at "
    "least twice as many as payees, and distributes if the reverse holds.",
    "rank": "The place in its batch, with 1 for the highest score.",
    "queue": "The highest-scoring accounts of a batch, as many as there is room to review.",
    "cut-off": "The score of the last account in the queue.",
    "overflow": "Accounts that missed the queue, but reach the threshold from which the model "
    "counts a score as risky.",
    "look-back": "The period of a ledger's transfers that a batch was scored on.",
    "tracing": "Money is followed in order of time. Each payment carries the same mix of origins "
    "as the account's balance then had. It is not followed through a known exchange.",
    "hop": "One transfer on a path.",
    "exposure": "Money traced from listed parties, or to them. It is direct where a listed party "
    "is the payer or payee, and otherwise indirect.",
    "payer, payee": "An account that pays it, and one that it pays.",
    "typical": "The middle value of the same figure among the ordinary accounts that the model "
    "was trained on. “None” means that there is nothing to measure.",
    "weight": "A reason's bar. It shows how far the measure moved the score, counting the account "
    "and all those around it.",
    "key counterparties": "Those behind its reasons, and then those with the highest scores.",
    "cluster": "A group that the model formed in training, by numbers of payers and payees and "
    "place in the network. What it held then need not be true of an account that is in it now.",
}

PATTERNS = {
    "sink": "It received money, and paid nobody in the transfers that were scored.",
    "fan-in": "Five or more accounts pay it, and at least twice as many as it pays.",
    "fan-out": "It pays five or more accounts, and at least twice as many as pay it.",
    "round trip": "It both pays and is paid by the same account.",
    "cycle": "Its payments lead through other accounts and back to it.",
    "scatter-gather": "One account reaches another by way of three or more others, and this is "
    "one of the ends or one of those between.",
    "peel chain": "It is in a run of four or more accounts that each have one payer and one or two "
    "payees, as when a sum is passed along and a little is taken off at each step.",
    "pass-through": "It pays out 90% or more of what it receives soon after a receipt.",
}

_PAGERANK = "1 for an account that {}, and higher the more accounts {}, directly or through others."
# A measure that is not here is plain from its label, as "number of payers" is.
_MEASURE_TERMS = {
    ("pagerank",): Term("PageRank", _PAGERANK.format("nobody pays", "send money towards it")),
    ("reverse_pagerank",): Term(
        "Reverse PageRank", _PAGERANK.format("pays nobody", "its money can reach")
    ),
    ("clustering", "bounded_clustering"): Term(
        "Counterparty pairs", "Any two of the accounts that an account pays or is paid by."
    ),
    ("degree_ratio",): Term("Ratio", "The number of payers, divided by one more than of payees."),
    ("sink_distance",): Term(
        "Distance",
        "How unlike the model's riskiest cluster (its “sink cluster”) an account is, in payers, "
        "payees and place in the network. 0 is the most alike. It does not mean that money stays.",
    ),
    ("depth_before", "depth_after"): Term(
        "Chain",
        "Accounts of which each pays the next. Its length is the number of those steps. Accounts "
        "that can all reach each other count as one, so steps among them add nothing.",
    ),
    ("origin_distance",): Term("Origin", "An account that nobody pays. A step is one payment."),
    ("end_distance",): Term(
        "Steps", "Payments in a row, from one account to the next, up to one that pays nobody."
    ),
    ("coreness",): Term(
        "Depth in the core",
        "A depth of 3 means that an account is in a group whose members each deal with at least "
        "3 of the others.",
    ),
    ("ring_size",): Term("Ring", "Accounts that can all reach each other by following payments."),
    ("peel_length", "peel_position"): Term(
        "Peel chain", "A run of accounts that each have one payer and one or two payees."
    ),
    ("reach_in", "reach_out"): Term(
        "Two steps",
        "Upstream are its payers' payers, and downstream its payees' payees. Those beyond an "
        "exchange or other hub are not counted.",
    ),
    ("scatter", "gather"): Term(
        "Parallel routes", "The different accounts through which one account pays another."
    ),
    ("scattered_via",): Term(
        "Scatter-gather route",
        "One account pays another through this one, and through at least two more.",
    ),
    ("cycles_3", "cycles_4", "timed_cycles", "bounded_timed_cycles"): Term(
        "Cycle", "Accounts of which each pays the next, and the last pays the first."
    ),
    ("median_in", "median_out"): Term("Median", "The middle one, in order of size."),
    ("variation_in", "variation_out"): Term(
        "Variation",
        "The standard deviation of the amounts, over their average. 0% means that all are equal.",
    ),
    ("round_in", "round_out"): Term(
        "Round sum", "An amount with at most two significant digits, such as 0.5 or 9,500."
    ),
    ("repeated_in", "repeated_out"): Term(
        "Repeated sum", "An amount that the account receives, or pays, more than once."
    ),
    ("passed_on",): Term(
        "Passed on", "All that an account paid, over all that it received. It can exceed 100%."
    ),
    ("irregularity_in", "irregularity_out"): Term(
        "Irregularity",
        "The standard deviation of the gaps between them, over the average gap. 0% is clockwork.",
    ),
    ("lifetime",): Term("Active", "From an account's first transfer to its last: 0 if it has one."),
    ("span_in", "span_out"): Term("First to last", "It is 0 for an account that has only one."),
    ("first_delay", "last_delay"): Term(
        "Time from receipt to payment", "It is negative where the payment came first."
    ),
    ("time_held", "quickest_held", "forwarded_share"): Term(
        "Holding and forwarding",
        "Timed from a receipt to the payment that spends it. A payment spends the latest receipts "
        "first.",
    ),
    ("relayed_share", "relay_chain"): Term(
        "Relay",
        "An account receives money, and soon pays most or all of it on. In a chain of relays, "
        "one account after another does so with the same money. One that pays less of it on "
        "counts in part, and the length is an average over money, so it need not be whole.",
    ),
    ("payment_wait", "quickest_wait"): Term(
        "Pair", "A payment, and the latest receipt before it that is not yet in a pair."
    ),
    ("holding_time", "shortest_hold", "forwarded_soon"): Term(
        "Time since a receipt",
        "Counted from the account's last receipt before a payment, whatever the size of either.",
    ),
    ("relayed", "relay_length"): Term(
        "Relay",
        "A payment of 80-100% of the account's last receipt. Relays are in a row where each is "
        "the receipt for the next.",
    ),
}
_TERM_OF_MEASURE = {name: term for names, term in _MEASURE_TERMS.items() for name in names}
_ONE_OFF = Term("One-off", "A transfer that is the only one from its payer to its payee.")
_DENSE_CORE = Term(
    "Dense core",
    "A group of accounts that each deal with at least 256 of the others. Three of its members that "
    "deal with each other are not counted. Most graphs have no such group.",
)
_TRANSFER_SCORE = Term("Transfer score", TERMS["transfer score"])
_TWO_STEPS = Term(
    "Two steps away",
    "Its payers' payees, for one, are all whom its payers pay, itself included. An average is "
    "taken for each payer or payee, and then over those.",
)


def terms_of(reasons: Iterable[Mapping[str, Any]]) -> list[Term]:
    """Those that the reasons use, each once. One that 0.1.0 stored has only its `factor`."""
    found = []
    for reason in reasons:
        scope, _, measure = reason["factor"].partition(":")
        found += [_TRANSFER_SCORE] * (measure == "transfers")
        measures = reason.get("measures") or [measure]
        found += filter(None, map(_TERM_OF_MEASURE.get, measures))
        found += [_DENSE_CORE] * any(name.startswith("bounded_") for name in measures)
        found += [_ONE_OFF] * (measure == "transfers" and "one-off" in reason["text"])
        parties = reason.get("parties") or ()
        found += [_TWO_STEPS] * (scope.count(".") == 2 or any(each["via"] for each in parties))
    return list(dict.fromkeys(found))


def cluster_text(archetype: str) -> str:
    """An archetype as what it is, a description of a group: "mostly accounts that only receive"."""
    names = [_MEMBERS.get(name, name) for name in archetype.split(" or ")]
    return f"{'mostly' if len(names) == 1 else 'many'} accounts that {', or '.join(names)}"


_MEMBERS = {
    "isolated": "have no transfers",
    "collecting sink": "only receive, from many",
    "sink": "only receive",
    "distributing source": "only pay, to many",
    "source": "only pay",
    "hub": "deal with very many",
    "close-knit": "deal in close-knit groups",
    "fan-in": "collect from many",
    "fan-out": "pay out to many",
    "mixer": "have many payers and payees",
    "pass-through": "receive and pay",
}
