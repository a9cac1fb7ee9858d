"""Finds a model's files: in a folder, in the hub's cache, or on the hub the first time."""

import io
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Read once, when the hub's client is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RemoteEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from pentad.judges.entailment.deberta import unsupported_feature
from pentad.judges.entailment.models import REVISIONS
from pentad.model.errors import VerifierUnavailable
from pentad.model.progress import Progress

CHECKPOINT = "model.safetensors"
_EXPORTS = ("model.onnx", "onnx/model.onnx")
_NEEDED = (
    "A model needs config.json, tokenizer.json, and either model.onnx or, for DeBERTa-v2 and v3, "
    "model.safetensors."
)
_MEGABYTE = 1_000_000
# OSError, and the HTTPError of httpx or httpx2, whichever this release of the hub's client uses.
_NOT_FETCHED: Any = HfHubHTTPError.__bases__


def find_model(model: str, progress: Progress) -> tuple[Path, Path]:
    """The model's folder and its weights. The network is used only for what is not cached."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        if weights := _weights_in(folder):
            return folder, weights
        raise VerifierUnavailable(f"The folder {model} holds no usable model. {_advice(folder)}")
    try:
        config = hub.try_to_load_from_cache(model, "config.json", revision=REVISIONS.get(model))
        if isinstance(config, str) and (weights := _weights_in(Path(config).parent)):
            return Path(config).parent, weights
        return _download(model, progress)
    except HFValidationError:
        raise VerifierUnavailable(
            f"The verifier's model '{model}' is neither a folder nor a hub name like owner/model."
        ) from None
    except _NOT_FETCHED as error:
        raise VerifierUnavailable(_why_not_downloaded(model, error)) from error


def conversions_folder() -> Path:
    return hub.cached_assets_path("pentad", "verifier", "onnx")


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / "config.json"
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise VerifierUnavailable(f"{path} cannot be read: {error}. Fetch it again.") from error
    if not isinstance(config, dict):
        raise VerifierUnavailable(f"{path} is not a model's configuration. Fetch it again.")
    return config


def _candidates(folder: Path) -> tuple[str, ...]:
    return _EXPORTS if unsupported_feature(read_config(folder)) else (CHECKPOINT, *_EXPORTS)


def _weights_in(folder: Path) -> Path | None:
    if not all((folder / name).is_file() for name in ("config.json", "tokenizer.json")):
        return None
    return next((folder / name for name in _candidates(folder) if (folder / name).is_file()), None)


def _advice(folder: Path) -> str:
    if (folder / "config.json").is_file() and (setting := unsupported_feature(read_config(folder))):
        return f"{_NEEDED} Because of its {setting}, this one has to be exported to ONNX."
    return _NEEDED


def _download(model: str, progress: Progress) -> tuple[Path, Path]:
    revision = REVISIONS.get(model)
    # Asked once with no retries, so that being offline is known at once.
    hub.get_hf_file_metadata(hub.hf_hub_url(model, "config.json", revision=revision))
    folder = _fetch(model, "config.json", revision, lambda size: None).parent
    commit = folder.name
    listed = {file.rfilename for file in hub.model_info(model, revision=commit).siblings or ()}
    weights = next((name for name in _candidates(folder) if name in listed), None)
    if weights is None or "tokenizer.json" not in listed:
        raise VerifierUnavailable(f"{model} on the hub is not a usable model. {_advice(folder)}")
    # The weights come last, so a folder that has them is complete.
    names = ["tokenizer.json", *sorted(listed & {f"{weights}_data", f"{weights}.data"}), weights]
    urls = (hub.hf_hub_url(model, name, revision=commit) for name in names)
    total = sum(hub.get_hf_file_metadata(url).size or 0 for url in urls)
    progress.say(
        f"Downloading the verifier's model, {model} ({total / _MEGABYTE:,.0f} MB). "
        "This happens once; afterwards it works offline."
    )
    with progress.task("Downloading (MB)", total // _MEGABYTE) as advance:
        received = 0

        def count(size: int) -> None:
            nonlocal received
            advance((received + size) // _MEGABYTE - received // _MEGABYTE)
            received += size

        for name in names:
            _fetch(model, name, commit, count)
    return folder, folder / weights


def _fetch(model: str, name: str, revision: str | None, count: Callable[[int], None]) -> Path:
    """The hub's client locks the file, and gives it its name only when it is whole."""

    class Counter(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True, "file": io.StringIO()})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            count(int(n or 0))

    return Path(hub.hf_hub_download(model, name, revision=revision, tqdm_class=Counter))


def _why_not_downloaded(model: str, error: Exception) -> str:
    status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
    if isinstance(error, RemoteEntryNotFoundError) or status in (401, 403, 404):
        return (
            f"The verifier's model '{model}' is not a folder, and the hub does not give a model of "
            f"that name (HTTP {status}). Check the name; for a private model, set HF_TOKEN."
        )
    cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return (
        f"The verifier's model, {model}, is not on this machine and could not be downloaded "
        f"({cause}). Run this once with a network, or copy HF_HOME from a machine that has "
        "it, or go without entailment figures with --verifier none."
    )
