"""Training a two-layer GraphSAGE with PyTorch Geometric's layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import spmm

from sinktrace.models.detectors.encoding import Encoder
from sinktrace.models.detectors.sage import DIRECTED, UNDIRECTED, Sage
from sinktrace.models.graph import Array, Graph
from sinktrace.models.graph.adjacency import Adjacency, Neighbours, Relation
from sinktrace.models.graph.blocks import row_blocks
from sinktrace.models.measures.table import View
from sinktrace.training.fit import large
from sinktrace.training.fit.folds import Folds
from sinktrace.training.fit.views import Views
from sinktrace.training.metrics import average_precision
from sinktrace.training.settings import Progress, no_progress


@dataclass(frozen=True)
class NetworkSettings:
    name: str
    relations: tuple[Relation, ...]
    hidden: int = 64
    dropout: float = 0.5
    learning_rate: float = 0.001
    weight_decay: float = 5e-4
    epochs: int = 100
    patience: int = 20
    stops_on_last_period: bool = False


PAPER_NETWORK = NetworkSettings("the paper's network", UNDIRECTED, stops_on_last_period=True)
DIRECTED_NETWORK = NetworkSettings(
    "the directed network", DIRECTED, learning_rate=0.01, epochs=150, patience=40
)


class Hop(NamedTuple):
    """What one layer reads: for each relation a sparse (targets, sources) matrix of neighbours.

    Every target is a source too, and `targets` gives its row among them.
    """

    targets: Tensor
    neighbours: list[Tensor]

    @classmethod
    def into(cls, nodes: Tensor, around: Sequence[Neighbours]) -> tuple[Self, Tensor]:
        """The hop whose targets are these nodes, with these rows of neighbours, and its sources."""
        sources = torch.cat([nodes, *(each.nodes for each in around)]).unique()
        matrices = []
        for each in around:
            local = Neighbours(each.offsets, torch.searchsorted(sources, each.nodes), len(sources))
            matrices.append(local.matrix(torch.ones_like(local.nodes, dtype=torch.float32)))
        return cls(torch.searchsorted(sources, nodes), matrices), sources


def _with_means(
    adjacency: Adjacency, x: Tensor, relations: Sequence[Relation], nodes: Tensor
) -> Tensor:
    """(nodes, 1 + relations, inputs): their own rows of `x`, and the means of their neighbours'."""
    hop, sources = Hop.into(nodes, [adjacency[relation].take(nodes) for relation in relations])
    around = x[sources]
    return torch.stack([x[nodes], *(spmm(each, around, "mean") for each in hop.neighbours)], 1)


def _a_few_of_each(neighbours: Neighbours, random: np.random.Generator) -> Neighbours:
    owners = neighbours.owners
    shuffled = np.argsort(owners.cpu().numpy() + random.random(len(owners)) / 2)
    place = owners.new_tensor(shuffled) - neighbours.offsets[owners]
    return neighbours.keep(place < large.MOST_NEIGHBOURS)


@dataclass(frozen=True)
class Subgraph:
    """All that reaches the loss.

    `inputs` has the rows of the nodes within one step of a labelled one, and then the means of
    their neighbours' rows for each relation, which no epoch changes. `second` leads from those
    nodes to the labelled ones.
    """

    inputs: list[Tensor]
    second: Hop

    @classmethod
    def around(
        cls, adjacency: Adjacency, x: Tensor, relations: Sequence[Relation], labelled: Tensor
    ) -> Self:
        second, near = Hop.into(labelled, [adjacency[each].take(labelled) for each in relations])
        return cls._of(_with_means(adjacency, x, relations, near), second)

    @classmethod
    def within(
        cls, views: Views, encoder: Encoder, relations: Sequence[Relation], nodes: Array, seed: int
    ) -> Self:
        """In a large graph the second layer reads a sample of each node's neighbours, as GraphSAGE
        first did. One labelled hub would otherwise bring the whole graph into every epoch."""
        graph, is_labelled = views.graph, np.zeros(views.node_count, bool)
        is_labelled[nodes] = True
        own = is_labelled[graph.source] | is_labelled[graph.target]
        links = Graph(graph.ids, graph.source[own], graph.target[own])
        adjacency = Adjacency(links, views.fill.device)
        labelled = adjacency.tensor(nodes)
        around = [adjacency[relation].take(labelled) for relation in relations]
        if large.is_large(graph):
            around = [_a_few_of_each(each, np.random.default_rng(seed)) for each in around]
        second, near = Hop.into(labelled, around)
        inputs = views.of_nodes(
            near.cpu().numpy(),
            lambda view, its: _with_means(
                view.adjacency, encode_all(view, encoder), relations, its
            ),
        )
        return cls._of(inputs, second)

    @classmethod
    def _of(cls, inputs: Tensor, second: Hop) -> Self:
        return cls([each.contiguous() for each in inputs.unbind(1)], second)


class SageLayer(nn.Module):
    """The sum of a SAGEConv for each relation. The first holds the root weight and the bias."""

    def __init__(self, size_in: int, size_out: int, relations: int) -> None:
        super().__init__()
        self.convs: Sequence[SAGEConv] = nn.ModuleList(  # type: ignore[assignment]
            SAGEConv(size_in, size_out, root_weight=not slot, bias=not slot)
            for slot in range(relations)
        )

    def forward(self, x: tuple[Tensor, Tensor], hop: Hop) -> Tensor:
        """(sources, in) and (targets, in) -> (targets, out)."""
        # Given a sparse matrix, SAGEConv takes the means in one product, with no row for each edge.
        parts = (conv(x, matrix) for conv, matrix in zip(self.convs, hop.neighbours, strict=True))
        total: Tensor = reduce(Tensor.add_, parts)
        return total

    def combine(self, inputs: Sequence[Tensor]) -> Tensor:
        """The same from the targets' own rows, followed by each relation's means."""
        own, *means = inputs
        first, *others = (conv.lin_l(mean) for conv, mean in zip(self.convs, means, strict=True))
        total: Tensor = reduce(Tensor.add_, others, first + self.convs[0].lin_r(own))
        return total

    def export(self) -> tuple[Tensor, Tensor]:
        """float64 copies of the (1 + relations, out, in) weights, root first, and of the bias."""
        root = self.convs[0]
        weight = torch.stack([root.lin_r.weight, *(conv.lin_l.weight for conv in self.convs)])
        return weight.detach().double(), root.lin_l.bias.detach().double()


class Network(nn.Module):
    """logits = second(dropout(relu(first(x)))). `Sage` scores with the same weights."""

    def __init__(self, width: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.first = SageLayer(width, settings.hidden, len(settings.relations))
        self.second = SageLayer(settings.hidden, 2, len(settings.relations))

    def hidden(self, subgraph: Subgraph) -> Tensor:
        """The first layer's output, before its relu."""
        return self.first.combine(subgraph.inputs)

    def logits(self, subgraph: Subgraph, active: Tensor) -> Tensor:
        """(labelled, 2), from the hidden units after their relu."""
        hop = subgraph.second
        logits: Tensor = self.second((active, active.index_select(0, hop.targets)), hop)
        return logits

    @torch.no_grad()
    def log_odds(self, subgraph: Subgraph, hidden: Tensor | None = None) -> Array:
        active = (self.hidden(subgraph) if hidden is None else hidden).relu()
        return self.logits(subgraph, active).diff(dim=1)[:, 0].cpu().numpy()

    def export(self, encoder: Encoder) -> Sage:
        weight, bias = self.second.export()
        # Softmax over two classes depends only on the difference of the logits.
        return Sage(encoder, *self.first.export(), weight[:, 1] - weight[:, 0], bias[1] - bias[0])


def _dropout_mask(hidden: Tensor, share: float, random: torch.Generator) -> Tensor:
    """PyTorch's own dropout takes no generator, and each fold needs its own seeded one."""
    # One 64-bit draw serves eight units. A draw for each would cost more than the layer does.
    words = hidden.new_empty(len(hidden), hidden.shape[1] // 8, dtype=torch.int64)
    noise = words.random_(-(2**63), None, generator=random).view(torch.uint8)
    return (noise >= round(256 * share)).view(torch.uint8).float().div_(1 - share)


class Run:
    """One network learning from those of the subgraph's labelled nodes that `fitted` marks."""

    def __init__(
        self,
        subgraph: Subgraph,
        label: Tensor,
        fitted: Tensor,
        settings: NetworkSettings,
        seed: int,
    ) -> None:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            self.network = Network(subgraph.inputs[0].shape[1], settings).to(label.device)
        self.subgraph, self.dropout = subgraph, settings.dropout
        self.random = torch.Generator(label.device).manual_seed(seed)
        self.label = label.masked_fill(~fitted, -1)
        counts = torch.bincount(label[fitted], minlength=2)
        self.class_weight = counts.sum() / (2 * counts)
        self.optimiser = torch.optim.Adam(
            self.network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay
        )
        # No dropout comes before the first layer, so one pass serves to validate and to train.
        self._hidden = self.network.hidden(subgraph)

    def step(self) -> None:
        self.optimiser.zero_grad()
        mask = _dropout_mask(self._hidden, self.dropout, self.random)
        logits = self.network.logits(self.subgraph, self._hidden.mul_(mask).relu_())
        cross_entropy(logits, self.label, self.class_weight, ignore_index=-1).backward()
        self.optimiser.step()
        self._hidden = self.network.hidden(self.subgraph)

    def log_odds(self) -> Array:
        return self.network.log_odds(self.subgraph, self._hidden)


def encode_all(view: View, encoder: Encoder) -> Tensor:
    blocks = row_blocks(view.node_count)
    return torch.cat([encoder(view.values(block), view.clusters).float() for block in blocks])


def stop_early(
    subgraph: Subgraph,
    encoder: Encoder,
    label: Tensor,
    folds: Folds,
    settings: NetworkSettings,
    seed: int,
    progress: Progress = no_progress,
) -> tuple[list[Sage], int]:
    """Trains a network for each fold in step, watching PR-AUC over the held-out labels.

    `folds` is over the labelled nodes. Returns the networks at the best epoch, and that epoch.
    """
    runs = [
        Run(subgraph, label, label.new_tensor(folds.learned_by(fold)).bool(), settings, seed)
        for fold in range(folds.count)
    ]
    watched = [(run, folds.held_out_in == fold) for fold, run in enumerate(runs)]
    if folds.after is not None and settings.stops_on_last_period:
        watched = watched[-1:]
    truth = np.concatenate([label.cpu().numpy()[held_out] for _, held_out in watched])
    best, best_epoch, networks = -1.0, 0, []
    for epoch in range(1, settings.epochs + 1):
        for run in runs:
            run.step()
        log_odds = np.concatenate([run.log_odds()[held_out] for run, held_out in watched])
        quality = average_precision(truth, log_odds)
        # A tie goes to the later epoch: a small validation set can be perfect by luck at once.
        if quality >= best:
            best, best_epoch = quality, epoch
            networks = [run.network.export(encoder) for run in runs]
        progress(f"Validating {settings.name}", epoch, settings.epochs)
        if epoch - best_epoch >= settings.patience:
            break
    progress(f"Validating {settings.name}", settings.epochs, settings.epochs)
    return networks, best_epoch


def fit_network(
    subgraph: Subgraph,
    encoder: Encoder,
    label: Tensor,
    epochs: int,
    settings: NetworkSettings,
    seed: int,
    progress: Progress = no_progress,
) -> Sage:
    run = Run(subgraph, label, torch.ones_like(label, dtype=torch.bool), settings, seed)
    for epoch in range(1, epochs + 1):
        run.step()
        progress(f"Fitting {settings.name}", epoch, epochs)
    return run.network.export(encoder)
