"""The one path from users' files to scores, for the command line and the service alike."""

from sinktrace.ingest.options import Limits, ReadOptions
from sinktrace.ingest.reader import Reading, read_graph
from sinktrace.ingest.sources import Source
from sinktrace.models.bundle import Bundle
from sinktrace.models.manifest import Manifest
from sinktrace.models.ranking import ScoreOptions, Scores
from sinktrace.models.scoring import score


def options_for(manifest: Manifest, options: ReadOptions | None) -> ReadOptions:
    """The bundle alone decides which node columns are features."""
    return (options or ReadOptions()).model_copy(update={"features": manifest.inputs.features})


def score_files(
    bundle: Bundle,
    edges: Source,
    nodes: Source | None = None,
    read_options: ReadOptions | None = None,
    score_options: ScoreOptions | None = None,
    limits: Limits | None = None,
) -> tuple[Reading, Scores]:
    reading = read_graph(edges, nodes, None, options_for(bundle.manifest, read_options), limits)
    return reading, score(bundle, reading.graph, score_options)
