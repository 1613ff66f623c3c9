"""Random graphs of unlike shapes, each of 30 days. Speed on one says little of another."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

START, DAY = 1_769_904_000, 86400
THIRTY_DAYS = 30 * DAY


def _transfers(
    random: np.random.Generator, source: np.ndarray, target: np.ndarray, accounts: int
) -> pa.Table:
    number = 10**11 + random.permutation(accounts)
    seconds = START + random.integers(THIRTY_DAYS, size=len(source))
    columns = {
        "source": number[source],
        "target": number[target],
        "amount": random.lognormal(5, 2, len(source)).round(2),
        "time": pa.array(seconds, pa.timestamp("s")),
    }
    return pa.table(columns).take(np.argsort(seconds))


def ledger(transfers: int, seed: int = 0) -> pa.Table:
    """One connected graph. A tenth of the transfers touch one hub, and the others' ends are drawn
    so that busy accounts are far busier than the rest."""
    random, accounts = np.random.default_rng(seed), transfers // 5
    source, target = (accounts * random.random((2, transfers)) ** 2).astype(np.int64)
    # Every account deals with an earlier one, which joins them all.
    source[:accounts] = np.arange(accounts)
    target[:accounts] = source[:accounts] * random.random(accounts)
    hub = np.arange(transfers - transfers // 10, transfers)
    source[hub], target[hub] = random.integers(accounts, size=len(hub)), 0
    source[hub[::2]], target[hub[::2]] = 0, source[hub[::2]]
    return _transfers(random, source, target, accounts)


def dense(transfers: int) -> pa.Table:
    """Banks that nearly all deal with each other: 1,050 of them at a million transfers."""
    random, accounts = np.random.default_rng(0), round(1.05 * transfers**0.5)
    return _transfers(random, *random.integers(accounts, size=(2, transfers)), accounts)


def chains(transfers: int) -> pa.Table:
    """Peel chains of 5,000 links, each link paying the next and one account that pays nobody."""
    links = np.arange(transfers // 2)
    onward = np.where((links + 1) % 5000, links + 1, 2 * len(links))
    source, target = np.tile(links, 2), np.concatenate([onward, len(links) + links])
    return _transfers(np.random.default_rng(0), source, target, 2 * len(links) + 1)


def islands(transfers: int) -> pa.Table:
    """Groups of eight accounts that deal only among themselves."""
    random, groups = np.random.default_rng(0), transfers // 16
    ends = 8 * random.integers(groups, size=transfers) + random.integers(8, size=(2, transfers))
    return _transfers(random, *ends, 8 * groups)


def retail(transfers: int) -> pa.Table:
    """A bank's export: customers pay the same few shops and friends, often in round sums. Ids are
    text, times are days, and the rows are in no order."""
    random, customers = np.random.default_rng(0), max(transfers // 20, 50)
    shops = max(customers // 50, 5)
    usual = np.hstack(
        [
            customers + (shops * random.random((customers, 6)) ** 3).astype(np.int64),
            (np.arange(customers)[:, None] + random.integers(1, 40, (customers, 4))) % customers,
        ]
    )
    source = random.integers(customers, size=transfers)
    target = usual[source, random.integers(usual.shape[1], size=transfers)]
    is_wage = random.random(transfers) < 0.05
    source, target = np.where(is_wage, [usual[source, 0], source], [source, target])
    amount = random.lognormal(5, 1.5, transfers).round(2)
    ids = pa.array(f"XX{each:020}" for each in random.permutation(customers + shops))
    days = START // DAY + random.integers(30, size=transfers, dtype=np.int32)
    return pa.table(
        {
            "source": ids.take(source),
            "target": ids.take(target),
            "amount": np.where(random.random(transfers) < 0.3, amount.round(-1) + 10, amount),
            "time": pa.array(days, pa.date32()),
        }
    )


SHAPES: dict[str, Callable[[int], pa.Table]] = {
    each.__name__: each for each in (ledger, dense, chains, islands, retail)
}
