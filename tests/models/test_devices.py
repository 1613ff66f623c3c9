"""The GPU tests, which need only the method: `python -m benchmarks.gpu` runs them."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import xgboost

from sinktrace.models import device
from sinktrace.models.bundle import load_bundle
from sinktrace.models.detectors import forest
from sinktrace.models.errors import DeviceError
from sinktrace.models.graph import blocks
from sinktrace.models.manifest import InputSchema
from sinktrace.models.measures.catalogue import FAMILY_OF
from sinktrace.models.measures.table import Measured
from sinktrace.models.scoring.scores import gpu_shard_size, score
from sinktrace.training.settings import TrainSettings
from sinktrace.training.train import train
from tests.graphs import assert_same_scores, by_node, measured, random_graph
from tests.models.conftest import simulated_with_features
from tests.models.detectors.test_forest import grown

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")
needs_gpu_trees = pytest.mark.skipif(
    not (torch.cuda.is_available() and xgboost.build_info()["USE_CUDA"]),
    reason="there is no GPU, or this is XGBoost's CPU build",
)
CUDA = torch.device("cuda")

# As c10/cuda/CUDAException.cpp and ATen/cuda/Exceptions.h word them.
ADVICE = "For debugging consider passing CUDA_LAUNCH_BLOCKING=1"
NO_KERNEL = "no kernel image is available for execution on the device"
ILLEGAL = "CUDA error: an illegal memory access was encountered"
CUBLAS = "CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(handle)`"
OUT_OF_MEMORY = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
    torch.AcceleratorError(f"CUDA error: out of memory\n{ADVICE}"),
    RuntimeError("CUDA driver error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    RuntimeError("CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`"),
    RuntimeError("CUDA error: out of memory when calling `cusparseCreate(handle)`"),
]
OTHER_ERRORS = {
    torch.AcceleratorError(f"{ILLEGAL}\n{ADVICE}"): ILLEGAL,
    RuntimeError(CUBLAS): CUBLAS,
    RuntimeError("The id 'CUDA error: out of memory' is unknown"): None,
    ValueError("CUDA error: out of memory"): None,
}


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_an_error(paper_bundle_dir):
    with pytest.raises(DeviceError, match="finds no GPU"):
        load_bundle(paper_bundle_dir, "cuda")
    assert load_bundle(paper_bundle_dir, "auto").model.device.type == "cpu"


@pytest.fixture
def old_card(monkeypatch):
    """It is there, but no kernel runs on it."""

    def ones(*sizes, device):
        raise torch.AcceleratorError(f"CUDA error: {NO_KERNEL}\n{ADVICE}")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    device._try_gpu.cache_clear()
    yield
    device._try_gpu.cache_clear()


def test_a_card_without_kernels_is_not_used(old_card, caplog):
    assert [device.resolve_device("auto").type for _ in range(2)] == ["cpu", "cpu"]
    [logged] = caplog.messages
    assert NO_KERNEL in logged and ADVICE not in logged
    with pytest.raises(DeviceError, match=NO_KERNEL):
        device.resolve_device("cuda")


def scales_tried(monkeypatch, error):
    """The block sizes with which work is done, when it fails once with this error."""
    monkeypatch.setitem(blocks.SCALES, "cpu", (4, 1))
    tried = []

    def work():
        tried.append(blocks.scaled(1))
        if len(tried) == 1:
            raise error

    blocks.in_blocks_that_fit(torch.device("cpu"), work)
    return tried


@pytest.mark.parametrize("error", OUT_OF_MEMORY, ids=str)
def test_each_way_of_running_out_of_memory_is_retried(monkeypatch, error):
    assert scales_tried(monkeypatch, error) == [4, 1]


@pytest.mark.parametrize(("error", "cause"), OTHER_ERRORS.items(), ids=str)
def test_other_errors_are_not_and_only_cudas_words_are_quoted(monkeypatch, error, cause):
    with pytest.raises(type(error)):
        scales_tried(monkeypatch, error)
    assert device.gpu_fault(error) == cause


@pytest.mark.parametrize(
    ("words", "cause", "is_retried"),
    [
        # As src/common/device_vector.cu and common.cu word them.
        (
            "[12:00:00] device_vector.cu:23: Memory allocation error on worker 0: std::bad_alloc: "
            "cudaErrorMemoryAllocation: out of memory\n- Free memory: 1MB\n- Requested memory: 2GB",
            "CUDA error: out of memory",
            True,
        ),
        (
            "[12:00:00] common.cu:16: gpu_predictor.cu: 724: cudaErrorIllegalAddress: an illegal "
            "memory access was encountered\nStack trace:",
            ILLEGAL,
            False,
        ),
        ("[12:00:00] learner.cc:1: Number of columns does not match", None, False),
    ],
)
def test_xgboosts_cuda_errors_count_as_pytorchs_do(monkeypatch, words, cause, is_retried):
    def predict(*arguments, **options):
        raise xgboost.core.XGBoostError(words)

    booster, rows = grown(1)
    monkeypatch.setattr(forest, "runs_on_gpu", lambda _: True)
    monkeypatch.setattr(xgboost.Booster, "predict", predict)
    with xgboost.config_context(verbosity=0), pytest.raises((RuntimeError, ValueError)) as caught:
        forest.Forest.of(booster).shares(rows, CUDA)
    assert device.gpu_fault(caught.value) == cause
    assert device.is_out_of_gpu_memory(caught.value) == is_retried


@pytest.mark.skipif(xgboost.build_info()["USE_CUDA"], reason="this is XGBoost's CUDA build")
def test_xgboosts_cpu_build_keeps_the_trees_on_the_cpu_and_says_so_once(caplog):
    booster, rows = grown(3)
    forest._has_cuda_build.cache_clear()
    for _ in range(2):
        margins = forest.Forest.of(booster).margins(lambda at: rows[at].T, len(rows), CUDA)
    np.testing.assert_array_equal(margins, booster.inplace_predict(rows, predict_type="margin"))
    [logged] = caplog.messages
    assert f"xgboost-cu13=={xgboost.__version__}" in logged


@needs_gpu_trees
def test_cuda_runs_the_trees_as_the_cpu_does():
    booster, rows = grown(5)
    trees = forest.Forest.of(booster)
    found, expected = (
        (trees.margins(lambda at: rows[at].T, len(rows), each), trees.shares(rows, each))
        for each in (CUDA, torch.device("cpu"))
    )
    assert '"device":"cuda' in trees._on_gpu.save_config()
    for each, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(each, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("gigabytes", "features", "size"),
    [(5, 0, 4000), (5, 165, 4000), (5, 660, 1000), (80, 165, 10_000), (0.625, 0, 500), (0, 0, 100)],
)
def test_shards_are_sized_to_the_free_memory(gigabytes, features, size):
    assert gpu_shard_size(1000, gigabytes * 1e9, features) == size


@needs_gpu
def test_cuda_runs_out_of_memory_as_expected_and_recovers():
    assert device.resolve_device("auto").type == "cuda"
    total = torch.cuda.mem_get_info()[1]
    assert 0 < device.free_gpu_bytes() <= total
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2 * total, dtype=torch.uint8, device="cuda")
    assert device.is_out_of_gpu_memory(caught.value)
    assert torch.ones(3, device="cuda").sum().item() == 3


@needs_gpu
def test_a_lasting_cuda_error_is_known_for_one():
    program = """if True:
        import torch
        from sinktrace.models.device import gpu_fault, is_out_of_gpu_memory
        for index in (9, 0):
            try:
                torch.ones(1, device="cuda")[torch.tensor([index], device="cuda")].item()
            except RuntimeError as error:
                print(gpu_fault(error), is_out_of_gpu_memory(error))
    """
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.splitlines()[-2:] == ["CUDA error: device-side assert triggered False"] * 2


def test_scoring_makes_no_tensor_on_the_default_device(detector, batch):
    """Such a tensor would stay on the CPU while the rest were on a GPU. Here it holds no data."""
    expected = score(detector, batch).table
    with torch.device("meta"):
        table = score(detector, batch).table
    assert_same_scores(table, expected)


@needs_gpu
@pytest.mark.parametrize("seed", range(5))
def test_cuda_measures_as_the_cpu_does(seed):
    graph = random_graph(seed, nodes=400, edges=1500)
    inputs = InputSchema(uses_amounts=True, uses_times=True, soon=1.0)
    on_gpu, on_cpu = Measured(graph, inputs, CUDA), measured(graph)
    for name in FAMILY_OF.keys() - {"sink_distance"}:
        assert on_gpu[name].is_cuda
        torch.testing.assert_close(on_gpu[name].cpu(), on_cpu[name], equal_nan=True)


def assert_devices_agree(folder, graph):
    on_gpu, on_cpu = (score(load_bundle(folder, name), graph) for name in ("cuda", "cpu"))
    assert (on_gpu.summary.device, on_cpu.summary.device) == ("cuda", "cpu")
    for column, tolerance in (("score", 1e-4), ("cluster", 0)):
        found, expected = (by_node(each.table, graph, column) for each in (on_gpu, on_cpu))
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
    assert all(len(reasons) >= 3 for reasons in on_gpu.queue["reasons"].to_pylist())


@needs_gpu
def test_cuda_scores_as_the_cpu_does(detector_dir, batch):
    assert_devices_agree(detector_dir, batch)


@needs_gpu
@pytest.mark.parametrize("method", ["paper", "auto"])
def test_a_bundle_trained_on_cuda_serves_on_both(method, batch, tmp_path):
    trained = train(*simulated_with_features(4), TrainSettings(method=method), "cuda")
    assert trained.fitted.model.device.type == "cuda"
    trained.save(tmp_path)
    assert_devices_agree(tmp_path, batch)
