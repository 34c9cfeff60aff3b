"""Loads pretrained models from a local directory, the cache or the Hugging Face Hub."""

import io
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import shorten
from typing import Any

from tqdm import tqdm

from nca_viewer.errors import NcaError, format_error

CONFIG_FILE, WEIGHTS_FILE = MODEL_FILES = "config.json", "model.safetensors"
DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS = 20, 60


def fetch_model(model_name: str, log: Callable[[str], None]) -> Path:
    """Return the directory of a model, after downloading any missing or truncated files.

    `model_name` is a Hub repository ID or a local directory. `log` receives progress messages.
    """
    from huggingface_hub import try_to_load_from_cache

    if Path(model_name).is_dir():
        return Path(model_name)
    try:
        remove_partial_downloads(model_name)
        paths = [try_to_load_from_cache(model_name, filename) for filename in MODEL_FILES]
        if not all(isinstance(path, str) and _is_file_complete(path) for path in paths):
            return _download_model(model_name, log)
        return Path(str(paths[0])).parent
    except Exception as error:  # The Hub client, HTTP and file I/O raise unrelated types.
        raise NcaError(f"{model_name} could not be fetched ({_format_cause(error)})") from error


def remove_partial_downloads(model_name: str) -> None:
    """Delete the temporary files of `model_name`, except those locked by a running process."""
    from filelock import FileLock
    from huggingface_hub import constants

    cache_directory = Path(constants.HF_HUB_CACHE)
    repository = "--".join(["models", *model_name.split("/")])
    for path in (cache_directory / repository / "blobs").glob("*.incomplete"):
        etag = path.name.partition(".")[0]
        lock = FileLock(cache_directory / ".locks" / repository / f"{etag}.lock", timeout=0)
        with suppress(OSError), lock:  # filelock.Timeout is an OSError.
            path.unlink()


def _is_file_complete(path: str) -> bool:
    """Return whether the file at `path` parses. safetensors also validates the file length."""
    from safetensors import SafetensorError, safe_open

    try:
        if path.endswith(CONFIG_FILE):
            json.loads(Path(path).read_bytes())
        else:
            safe_open(path, "numpy")
    except (ValueError, SafetensorError):
        return False
    return True


def _download_model(model_name: str, log: Callable[[str], None]) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    with _configure_requests():  # This request is not retried, so a stalled proxy fails early.
        byte_count = (
            get_hf_file_metadata(hf_hub_url(model_name, WEIGHTS_FILE), timeout=None).size or 0
        )
    log(
        f"Downloading {model_name}, {byte_count / 1e6:.0f} MB, once. "
        "Your photo stays on this machine."
    )
    bar_class = _make_progress_bar_class(
        lambda fraction: log(f"Downloading {model_name}: {fraction:.0%}")
    )
    try:
        for filename in MODEL_FILES:
            for force_download in (False, True):
                with _configure_requests():
                    path = hf_hub_download(
                        model_name, filename, force_download=force_download, tqdm_class=bar_class
                    )
                if _is_file_complete(path):
                    break
    finally:
        remove_partial_downloads(model_name)
    return Path(path).parent


@contextmanager
def _configure_requests() -> Iterator[None]:
    """Clamp the timeouts of the Hub's shared client, and suppress its warning for each retry."""
    from huggingface_hub import get_session

    hooks, logger = get_session().event_hooks["request"], logging.getLogger("huggingface_hub")
    previous_level = logger.level
    hooks.append(_clamp_timeouts)
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(previous_level)
        hooks.remove(_clamp_timeouts)


def _clamp_timeouts(request: Any) -> None:
    """Clamp the timeouts of `request`.

    The Hub's default is no timeout, and a very large HF_HUB_*_TIMEOUT overflows in httpcore.
    """
    request.extensions["timeout"] = {
        phase: min(seconds or DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS)
        for phase, seconds in request.extensions["timeout"].items()
    }


def _format_cause(error: BaseException) -> str:
    from huggingface_hub.errors import OfflineModeIsEnabled

    cause = error.__cause__ or error  # The Hub wraps network errors in generic ones.
    if isinstance(cause, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if "Timeout" in type(cause).__name__:  # From httpx or httpx2, depending on the Hub version.
        return "the request to the hub timed out; check the connection and any proxy"
    return shorten(format_error(cause), 120)


def _make_progress_bar_class(on_progress: Callable[[float], None]) -> Any:
    """Return a tqdm class that calls `on_progress` with the fraction done, in steps of 20%.

    The Hub reports progress only through a tqdm class, and the window has no terminal.
    """
    reported_steps = {0}

    class CallbackProgressBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kwargs.update(disable=False, file=io.StringIO())
            super().__init__(*args, **kwargs)

        def display(self, *_: Any, **__: Any) -> Any:
            """Report each progress step once, for downloads larger than 1 MB."""
            total_size = self.total or 0
            progress_step = (
                int(5 * self.n / total_size) if self.unit == "B" and total_size > 1e6 else 0
            )
            if progress_step not in reported_steps:
                reported_steps.add(progress_step)
                with suppress(OSError):  # A broken pipe would otherwise leave tqdm's lock held.
                    on_progress(progress_step / 5)

    return CallbackProgressBar


def load_pretrained(
    load_network: Callable[[Path], Any], model_directory: Path, description: str
) -> Any:
    """Load a transformers network from `model_directory`, and check that no weights are missing.

    `load_network` returns (network, loading info), as with `output_loading_info=True`.
    `description` names the expected architecture in error messages, such as "a ResNet".
    """
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    error_prefix = f"{model_directory} is not {description}"
    try:
        network, loading_info = load_network(model_directory)
    except Exception as error:  # transformers raises many exception types for incompatible files.
        raise NcaError(f"{error_prefix} ({format_error(error)[:120]})") from error
    if missing_keys := loading_info["missing_keys"]:
        raise NcaError(f"{error_prefix}: the weight {min(missing_keys)} is missing")
    return network
