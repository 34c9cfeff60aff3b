"""The training panel: preprocessing options, then training progress."""

import math

from imgui_bundle import imgui

from nca_viewer.desktop.controllers.preprocess import PreprocessController
from nca_viewer.desktop.controllers.training import TrainingController
from nca_viewer.preprocess.options import BACKGROUND_MODES, CONTRAST_RANGE
from nca_viewer.presets import PRESETS
from nca_viewer.ui import widgets
from nca_viewer.ui.application import Application
from nca_viewer.ui.widgets import em
from nca_viewer.workers.training import TrainingUpdate


def draw_training_panel(app: Application) -> None:
    """Draw the controls for the open image's current stage."""
    training = app.training
    imgui.separator()
    if training.output_path:
        _draw_training_progress(training)
    elif preprocessor := training.preprocessor:
        _draw_preprocess_options(preprocessor)
        tooltip = "Longer gives finer detail. You can stop early, or go on."
        value_text = f"{training.minutes:g} min"
        minutes = round(
            widgets.draw_slider("Train for", training.minutes, (1, 30), value_text, tooltip)
        )
        if minutes != training.minutes:
            training.requested_minutes = minutes
        with widgets.disable_if(not preprocessor.is_ready):
            if widgets.draw_button(
                "Bring it to life", "Train a model on this picture.", is_highlighted=True
            ):
                training.start_training()
        if widgets.draw_collapsing_header("More kinds"):
            tooltips = {name: preset.summary for name, preset in PRESETS.items()}
            if kind := widgets.draw_button_grid(tooltips, preprocessor.options.kind, 3):
                training.select_kind(kind)
    imgui.separator()


def _draw_preprocess_options(preprocessor: PreprocessController) -> None:
    options = preprocessor.options
    background_mode = None
    if not options.resolve_preset().is_texture or options.background == "remove":
        widgets.draw_caption("Background")
        tooltips = {
            name: description.capitalize() for name, description in BACKGROUND_MODES.items()
        }
        background_mode = widgets.draw_button_grid(tooltips, options.background)
    changes = {
        "background": background_mode or options.background,
        "contrast": widgets.draw_slider(
            "Contrast",
            options.contrast,
            CONTRAST_RANGE,
            f"{options.contrast:.2f}",
            "Spread the tones.",
            1,
        ),
        "invert": widgets.draw_checkbox("Invert", options.invert, "Swap light and dark."),
    }
    if any(value != getattr(options, name) for name, value in changes.items()):
        preprocessor.update_options(**changes)


def _draw_training_progress(training: TrainingController) -> None:
    worker, update = training.worker, training.latest_update
    _draw_training_plots(training)
    save_action = "Save a copy of the newest weights.", training.save_copy
    if worker:
        elapsed_seconds, budget_seconds = (
            (update.elapsed_seconds, update.budget_seconds)
            if update
            else (0, 60 * training.minutes)
        )
        imgui.progress_bar(elapsed_seconds / budget_seconds, (-1, em(0.4)), "")
        minutes, seconds = divmod(max(round(budget_seconds - elapsed_seconds), 0), 60)
        widgets.draw_note(
            "Finishing…"
            if worker.is_stopping
            else f"{minutes}:{seconds:02} left. You can paint on it meanwhile."
        )
        actions = {
            "Stop": ("End now, and keep the best weights.", training.stop_training),
            "Save": save_action,
        }
    else:
        widgets.draw_note(_format_result(update))
        actions = {
            "Go on": (f"Train for {training.minutes:g} min more.", training.start_training),
            "Save": save_action,
            "Adjust": ("Back to the picture.", training.resume_editing),
        }
    widgets.draw_action_grid(actions, highlighted="Go on")


def _draw_training_plots(training: TrainingController) -> None:
    """Plot the loss on a logarithmic scale, and the PSNR of the saved weights."""
    update, losses = training.latest_update, training.loss_history
    loss_text = f"{losses[-1]:.3g} at iteration {update.iteration:,}" if update and losses else ""
    psnr_text = f"{update.metrics.psnr:.1f} dB" if update else "starting"
    for label, value_text, values in (
        ("Loss", loss_text, [math.log(loss) for loss in losses]),
        ("Quality", psnr_text, training.psnr_history),
    ):
        min_value = min(values, default=0)
        widgets.draw_plot(label, value_text, values, sample_count=60, min_value=min_value)


def _format_result(last_update: TrainingUpdate | None) -> str:
    if last_update is None:
        return "Stopped."
    status_text = "Stopped early, and saved." if last_update.is_stopped_early else "Saved."
    quality_warning = " It has not learnt the picture yet: go on, or adjust it and crop closer."
    return status_text + quality_warning * (not last_update.meets_quality_threshold)
