"""Fitting the encoders that standardise a network's inputs."""

import torch
from torch import Tensor

from sinktrace.models.detectors.encoding import Encoder
from sinktrace.models.measures.catalogue import SINK_DISTANCE
from sinktrace.training.fit import large
from sinktrace.training.fit.inputs import COLUMNS_PER_BLOCK
from sinktrace.training.fit.views import Views


def _table(views: Views, columns: list[int]) -> Tensor:
    if not columns:
        return views.fill.new_zeros(0, 0)
    most = large.MOST_IN_CLUSTERS if large.is_large(views.graph) else views.node_count
    names = [views.measures[column].name for column in columns]
    nodes = large.drawn(views.node_count, most, 0)
    return views.of_nodes(nodes, lambda view, own: view.columns(names, own))


def _fit_encoder(views: Views, columns: list[int], compress: bool) -> Encoder:
    table, statistics = _table(views, columns), []
    for start in range(0, len(columns), COLUMNS_PER_BLOCK):
        values = table[:, start : start + COLUMNS_PER_BLOCK].T.contiguous().double()
        unit = values.abs().masked_fill(values == 0, torch.nan).nanmedian(1).values.nan_to_num(1)
        if compress:
            values = (values / unit[:, None]).asinh()
        mean = values.nanmean(1).nan_to_num()
        spread = (values - mean[:, None]).square().nanmean(1).sqrt()
        gain = torch.where(spread > 1e-12 * mean.abs(), 1 / spread, 0)
        statistics.append(torch.stack([mean, gain, unit]))
    mean, gain, unit = torch.cat([views.fill.new_zeros(3, 0).double(), *statistics], 1)
    positions = torch.tensor(columns, dtype=torch.int64, device=table.device)
    return Encoder(positions, mean, gain, unit if compress else None)


def paper_encoder(views: Views) -> Encoder:
    given = [column for column, measure in enumerate(views.measures) if measure.given]
    return _fit_encoder(views, given, compress=False)


def flow_encoder(views: Views) -> Encoder:
    columns = [column for column in range(len(views.measures)) if column != SINK_DISTANCE]
    return _fit_encoder(views, columns, compress=True)
