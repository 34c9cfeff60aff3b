"""Runs or resumes a study: trains the missing methods, then evaluates all of them."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from nca_viewer import limits
from nca_viewer.errors import check_range, require_extra, validate_int
from nca_viewer.files import PathLike, lock_output, wrap_os_errors, write_bytes
from nca_viewer.formats import native
from nca_viewer.import_setup import disable_openmp_spin_wait
from nca_viewer.model.model import Photo
from nca_viewer.preprocess.pipeline import prepare_picture
from nca_viewer.preprocess.target import add_seed_cells
from nca_viewer.presets.pixels import PIXELS
from nca_viewer.study.manifest import (
    MANIFEST_FILENAME,
    REPORT_FILENAMES,
    ExperimentManifest,
    load_or_create_manifest,
)
from nca_viewer.study.methods import INPAINTER, METHODS, get_model_filename
from nca_viewer.training.job import train_model

EVALUATION_STAGE = "measuring"


def compare(
    picture: PathLike | Image.Image | np.ndarray,
    folder: PathLike,
    *,
    minutes: float | None = None,
    seed: int | None = None,
    device: str = "auto",
    on_progress: Callable[[str, float], object] = lambda stage, fraction: None,
    **preprocess_options: Any,
) -> list[dict[str, Any]]:
    """Train three NCAs and a diffusion inpainter on one image, and compare how they repair damage.

    Needs the `compare` extra. An existing study in `folder` resumes after its last trained method.

    Args:
        picture: A path, a Pillow image or an array, as for `prepare_picture`.
        folder: The output directory for the models, states and reports. Created if missing.
        minutes: The training time for each of the four methods, in minutes. Defaults to the
            existing study's, or 5.
        seed: The random seed for training. Defaults to the existing study's, or 0.
        device: The training device: "auto", "cpu", "cuda" or "mps". Evaluation uses the CPU.
        on_progress: Called with the stage ("local", "ring", "position", "inpainter" or
            "measuring") and its completed fraction, from 0 to 1.
        **preprocess_options: Keyword arguments of `prepare_picture`, except `kind` and `rule`.

    Returns:
        One dict for each method, with these keys:

        - `contender`: the method's name.
        - `parameters`: the parameter count.
        - `file_bytes`: the size of the model file.
        - `training_seconds`: the wall-clock training time.
        - `psnr`: in dB, inside each damage mask ("small", "large" and "left half").
        - `repair_seconds`: the time to repair the large mask, or None if it is never filled.
        - `strays`: the maximum number of stray alive cells after a repair.
        - `grows_from_seeds`: whether it grows the target from its seed cells.
        - `is_told_the_hole`: whether it receives the damage mask as an input.

    Raises:
        NcaError: An argument is invalid, or `folder` contains a different study or other files
            with the study's file names.
    """
    if minutes is not None:
        check_range("`minutes`", minutes, limits.MIN_TRAINING_MINUTES, limits.MAX_TRAINING_MINUTES)
    random_seed = None if seed is None else validate_int("`seed`", seed, 0, limits.MAX_RANDOM_SEED)
    disable_openmp_spin_wait()
    with require_extra("compare", "the study"):  # Fail before any training starts.
        from nca_viewer.study.evaluation import make_damage_masks
        from nca_viewer.study.report import write_reports
        from nca_viewer.training.devices import select_device
    select_device(device)

    # "local" has no positional encoding, so its target has its components connected. All methods
    # use that target.
    photo = prepare_picture(picture, kind=PIXELS.name, rule="local", **preprocess_options)
    assert photo.target_state is not None
    make_damage_masks(photo.target_state)  # Raises if a mask does not overlap the subject.
    directory = Path(folder).absolute()
    with wrap_os_errors("write to", directory):
        directory.mkdir(parents=True, exist_ok=True)
    with lock_output(directory / MANIFEST_FILENAME):
        manifest = load_or_create_manifest(directory, photo, minutes, random_seed)
        for method_name in METHODS:
            if not manifest.is_trained(method_name, directory):
                on_stage_progress = partial(on_progress, method_name)
                _train_method(method_name, photo, directory, manifest, device, on_stage_progress)
        has_reports = all((directory / filename).exists() for filename in REPORT_FILENAMES)
        if not (manifest.table and has_reports):
            manifest.table = write_reports(
                photo.target_state, directory, manifest, partial(on_progress, EVALUATION_STAGE)
            )
            manifest.save_to_directory(directory)
    return manifest.table


def _train_method(
    method_name: str,
    photo: Photo,
    directory: Path,
    manifest: ExperimentManifest,
    device: str,
    on_progress: Callable[[float], object],
) -> None:
    """Train one method, record it in `manifest`, and write its model file to `directory`."""
    from nca_viewer.study.inpainter_training import train_inpainter

    start_time = time.monotonic()
    if method_name == INPAINTER:
        assert photo.target_state is not None
        model_bytes = train_inpainter(
            photo.target_state, 60 * manifest.minutes, manifest.seed, device, on_progress
        ).encode_weights()
    else:
        rule, _ = PIXELS.variants[method_name]
        model = train_model(
            add_seed_cells(replace(photo, name=method_name, rule=rule)),
            minutes=manifest.minutes,
            seed=manifest.seed,
            device=device,
            on_progress=lambda progress: on_progress(
                min(progress.seconds / progress.budget_seconds, 1)
            ),
        )
        model_bytes = native.encode_model(model)
    manifest.training_seconds[method_name] = time.monotonic() - start_time
    manifest.table = []
    # Save the manifest first: on resume, a model file that it does not list is a name conflict.
    manifest.save_to_directory(directory)
    write_bytes(directory / get_model_filename(method_name), model_bytes)
