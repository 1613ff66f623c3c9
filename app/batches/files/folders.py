"""Where a batch's files lie in storage."""

from collections import Counter
from collections.abc import Iterable

from sinktrace.app.batches.tables import Batch


def batch_folder(batch_id: str) -> str:
    return f"batches/{batch_id}"


def stored_names(kinds: Iterable[str]) -> list[str]:
    """What a batch's inputs are called in its input folder: edges, edges-2, nodes."""
    seen, names = Counter[str](), []
    for kind in kinds:
        seen[kind] += 1
        names.append(kind if seen[kind] == 1 else f"{kind}-{seen[kind]}")
    return names


def result_folder(batch_id: str) -> str:
    return f"{batch_folder(batch_id)}/result"


def kept_folder(batch_id: str) -> str:
    """What is left of the results of a thinned batch."""
    return f"{batch_folder(batch_id)}/kept"


def restored_folder(batch_id: str) -> str:
    return f"{batch_folder(batch_id)}/restored"


def workings_folder(batch_id: str) -> str:
    return f"{batch_folder(batch_id)}/workings"


def current_folder(batch: Batch) -> str:
    """Where a done batch's results are now."""
    if batch.thinned_at:
        return kept_folder(batch.id)
    return restored_folder(batch.id) if batch.restored_at else result_folder(batch.id)
