"""Writing a fitted model to a folder, and loading it back. Nothing in the folder is a pickle."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from sinktrace.models.bundle.format_1 import with_amount_scale
from sinktrace.models.bundle.self_check import passes_self_check, record_self_check
from sinktrace.models.detectors.base import BundleParts
from sinktrace.models.detectors.catalogue import BASELINE, DETECTOR_TYPES
from sinktrace.models.detectors.model import RiskModel
from sinktrace.models.device import resolve_device
from sinktrace.models.errors import BundleError
from sinktrace.models.manifest import (
    DOCUMENTS,
    FORMAT_VERSION,
    MANIFEST_FILE,
    Manifest,
    ModelSpec,
    derive_version,
    read_verified,
    sha256,
    stamp_version,
    unstamped_hashes,
)
from sinktrace.models.measures.catalogue import MEASURES
from sinktrace.models.measures.clusters import Clusters

ARRAYS_FILE = "arrays.safetensors"
SELF_CHECK_FILE = "self_check.safetensors"
LIBRARIES = ("sinktrace", "numpy", "scikit-learn", "scipy", "torch", "torch-geometric")


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    model: RiskModel


def _model_files(model: RiskModel) -> dict[str, bytes]:
    parts = BundleParts(files={SELF_CHECK_FILE: record_self_check(model)})
    parts.put_arrays("clusters", vars(model.clusters))
    parts.put_arrays("features", {"fill": model.fill})
    parts.put_arrays("typical", model.typical)
    for name, detector in model.detectors.items():
        detector.save(name, parts)
    arrays = {
        f"{group}/{name}": value.cpu().clone(memory_format=torch.contiguous_format)
        for group, members in parts.arrays.items()
        for name, value in members.items()
    }
    return parts.files | {ARRAYS_FILE: safetensors.torch.save(arrays)}


def _read_parts(files: Mapping[str, bytes], device: torch.device) -> BundleParts:
    parts = BundleParts(files={name: files[name] for name in files if name not in DOCUMENTS})
    for key, value in safetensors.torch.load(parts.files.pop(ARRAYS_FILE)).items():
        group, name = key.split("/")
        parts.arrays.setdefault(group, {})[name] = value.to(device)
    return parts


def _refuse_unknown(folder: Path | str, kind: str, names: Iterable[str]) -> None:
    if listed := ", ".join(map(repr, sorted(names))):
        raise BundleError(
            f"The bundle {folder} has {kind} that this release does not know: {listed}. "
            "Upgrade sinktrace."
        )


def _take_model(folder: Path | str, manifest: Manifest, parts: BundleParts) -> RiskModel:
    names = dict.fromkeys((BASELINE, *manifest.calibration.weights))
    _refuse_unknown(folder, "detectors", names.keys() - DETECTOR_TYPES.keys())
    _refuse_unknown(folder, "measures", set(manifest.measures) - MEASURES.keys())
    return RiskModel(
        spec=manifest,
        clusters=Clusters(**parts.arrays.pop("clusters")),
        fill=parts.arrays.pop("features")["fill"],
        typical=parts.arrays.pop("typical"),
        detectors={name: DETECTOR_TYPES[name].load(name, parts) for name in names},
    )


def check_destination(folder: Path) -> None:
    """Refuses a path that holds anything, so it can be called before the work of training."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BundleError(
            f"{folder} already exists, and a bundle never overwrites. Name a new one."
        )


def _write_atomically(folder: Path, files: Mapping[str, bytes]) -> None:
    check_destination(folder)
    folder = folder.resolve()
    staging = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    staging.mkdir(parents=True)
    try:
        for name, content in files.items():
            with (staging / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        # Renaming onto a folder fails unless it is empty, so a race cannot overwrite either.
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: sha256(content) for name, content in sorted(files.items())}


def save_bundle(
    folder: Path, model: RiskModel, provenance: Mapping[str, Any], documents: Mapping[str, bytes]
) -> Manifest:
    """`provenance` gives the manifest's seed, settings, training_data and metrics."""
    import xgboost  # slow to import, and scoring needs none of it

    files = _model_files(model) | dict(documents)
    draft = Manifest(
        **{name: getattr(model.spec, name) for name in ModelSpec.model_fields},
        **provenance,
        format_version=FORMAT_VERSION,
        version="",
        libraries={name: version(name) for name in LIBRARIES} | {"xgboost": xgboost.__version__},
        files=_hashes(files),
        unstamped=unstamped_hashes(files),
    )
    fields = draft.model_dump(mode="json")
    fields["version"] = derive_version(fields)
    files = stamp_version(files, fields["version"])
    fields["files"] = _hashes(files)
    _write_atomically(folder, files | {MANIFEST_FILE: json.dumps(fields, indent=1).encode()})
    return Manifest.model_validate(fields)


def load_bundle(folder: Path | str, device: str = "auto") -> Bundle:
    chosen = resolve_device(device)
    manifest, files = read_verified(folder)
    try:
        if manifest.format_version == 1:
            manifest = with_amount_scale(manifest, files)
        parts = _read_parts(files, chosen)
        model, record = _take_model(folder, manifest, parts), parts.files.pop(SELF_CHECK_FILE)
        _refuse_unknown(folder, "parts", [*parts.arrays, *parts.files])
        sound = passes_self_check(model, record)
    except (KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise BundleError(f"The bundle {folder} is damaged: its parts do not fit.") from error
    if not sound:
        raise BundleError(
            f"The bundle {folder} fails its self-check: here its built-in graph does not get the "
            "scores that it got in training. Compare the library versions in its manifest."
        )
    return Bundle(manifest, model)
