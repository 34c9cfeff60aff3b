"""Evaluates each method from its saved weights, and writes the study's report files."""

from collections.abc import Callable
from pathlib import Path

from nca_viewer.errors import NcaError
from nca_viewer.files import write_bytes
from nca_viewer.formats.encoding import encode_png
from nca_viewer.formats.state import SavedState, write_state
from nca_viewer.formats.storage import load_model
from nca_viewer.model.model import Model
from nca_viewer.model.rule import FloatArray
from nca_viewer.model.settings import Settings
from nca_viewer.study import evaluation
from nca_viewer.study.contact_sheet import render_contact_sheet, write_repair_animation
from nca_viewer.study.inpainter import Inpainter
from nca_viewer.study.manifest import (
    ANIMATION_FILENAME,
    CONTACT_SHEET_FILENAME,
    TABLE_FILENAME,
    ExperimentManifest,
    hash_target,
)
from nca_viewer.study.methods import INPAINTER, METHODS, get_model_filename, get_state_filename
from nca_viewer.study.table import ResultRow, format_markdown_table, make_result_row
from nca_viewer.training.devices import configure_torch


def write_reports(
    target: FloatArray,
    directory: Path,
    manifest: ExperimentManifest,
    on_progress: Callable[[float], object],
) -> list[ResultRow]:
    """Write the contact sheet, the animation, the table and each NCA's state to `directory`.

    `on_progress` receives the completed fraction. Returns the table's rows.
    """
    results, rows = {}, []
    for index, method_name in enumerate(METHODS):
        on_progress(index / (len(METHODS) + 1))
        model_path = directory / get_model_filename(method_name)
        with configure_torch():
            if method_name == INPAINTER:
                inpainter = Inpainter.from_file(model_path)
                parameter_count = inpainter.parameter_count
                result = evaluation.evaluate_inpainter(inpainter, target)
            else:
                automaton = _load_automaton(model_path, manifest.target)
                _write_initial_state(automaton, directory / get_state_filename(method_name))
                parameter_count = automaton.model.parameter_count
                result = evaluation.evaluate_automaton(automaton, target)
        results[method_name] = result
        file_bytes = model_path.stat().st_size
        training_seconds = manifest.training_seconds[method_name]
        rows.append(
            make_result_row(method_name, parameter_count, file_bytes, training_seconds, result)
        )
    contact_sheet = render_contact_sheet(target, results)
    write_bytes(directory / CONTACT_SHEET_FILENAME, encode_png(contact_sheet), force=True)
    write_repair_animation(directory / ANIMATION_FILENAME, target, results)
    write_bytes(directory / TABLE_FILENAME, format_markdown_table(rows).encode(), force=True)
    return rows


def _load_automaton(path: Path, expected_target_hash: str) -> evaluation.TorchAutomaton:
    model = load_model(path)
    if not isinstance(model, Model) or hash_target(model) != expected_target_hash:
        raise NcaError(f"{path} was not trained on this study's target; move it away to retrain")
    return evaluation.TorchAutomaton(model)


def _write_initial_state(automaton: evaluation.TorchAutomaton, path: Path) -> None:
    model, settings = automaton.model, Settings(automaton.model.rule.fire_rate)
    state = SavedState(model, automaton.initial_state, settings, 0, evaluation.WARMUP_STEPS, None)
    write_state(state, path, force=True)
