"""Choosing where the arithmetic runs."""

import torch

from sinktrace.models.errors import DeviceError


def resolve_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise DeviceError(f"The device must be auto, cpu or cuda, not {name!r}.")
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise DeviceError(
            "The device cuda was asked for, but PyTorch finds no GPU. Use auto or cpu."
        )
    return torch.device("cpu")
