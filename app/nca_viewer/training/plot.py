"""Plots the loss and the validation PSNR of training runs. matplotlib is imported on first use."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nca_viewer.errors import NcaError, get_option, require_extra
from nca_viewer.files import PathLike, atomic_write, check_writable
from nca_viewer.training.history import read_history
from nca_viewer.training.progress import IterationRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FILE_FORMATS = {".png": "png", ".pdf": "pdf", ".svg": "svg"}
FIGURE_INCHES = 9, 3.4
DOTS_PER_INCH = 200
SMOOTHING_FRACTION = 0.02  # The moving average's window, relative to the run's length.


def check_plot_path(path: PathLike, force: bool) -> None:
    """Raise `NcaError` unless `plot_training` can write `path`. Call it before training."""
    get_option("plot file type", Path(path).suffix.lower(), FILE_FORMATS)
    check_writable(path, force)
    _create_figure()


def plot_training(
    runs: PathLike | Mapping[str, PathLike], output: PathLike | None = None, force: bool = False
) -> "Figure":
    """Plot the training loss and the validation PSNR by iteration, and return the figure.

    Args:
        runs: The path of a NAME.train.csv file, or such paths by their labels in the legend.
        output: A .png, .pdf or .svg file to write.
        force: Overwrite an existing `output`.
    """
    if output is not None:
        check_plot_path(output, force)
    paths = runs if isinstance(runs, Mapping) else {"": runs}
    if not paths:
        raise NcaError("`runs` must have at least one CSV file")
    figure = _draw_figure({str(label): read_history(path) for label, path in paths.items()})
    if output is not None:
        with atomic_write(output, force) as file:
            figure.savefig(file, format=FILE_FORMATS[Path(output).suffix.lower()])
    return figure


def _create_figure() -> "Figure":
    with require_extra("train", "plotting"):
        from matplotlib.figure import Figure  # Unlike pyplot, it has no window or global state.
    return Figure(FIGURE_INCHES, DOTS_PER_INCH, layout="constrained")


def _draw_figure(histories: Mapping[str, Sequence[IterationRecord]]) -> "Figure":
    figure = _create_figure()
    loss_axes, psnr_axes = figure.subplots(1, 2, sharex=True)
    is_texture = False
    for index, records in enumerate(histories.values()):
        _draw_loss(loss_axes, records, color=f"C{index}")
        validated = [record for record in records if record.psnr is not None]
        is_texture |= any(record.stray_count is None for record in validated)
        iterations, values = [row.iteration for row in validated], [row.psnr for row in validated]
        psnr_axes.plot(iterations, values, "o-", color=f"C{index}", markersize=4)
    loss_axes.set_ylabel("Training loss")
    psnr_axes.set_ylabel(f"Validation {'loss reduction' if is_texture else 'PSNR'} (dB)")
    for axes in (loss_axes, psnr_axes):
        axes.set_xlabel("Iteration")
        axes.set_xlim(left=0)
        axes.locator_params("x", integer=True, nbins=6)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    if any(histories):
        legend = figure.legend(
            psnr_axes.lines, list(histories), loc="outside right upper", frameon=False
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _draw_loss(axes: "Axes", records: Sequence[IterationRecord], color: str) -> None:
    """Draw each finite loss faintly, and their moving average on top."""
    from scipy.ndimage import uniform_filter1d

    points = [(record.iteration, record.loss) for record in records if np.isfinite(record.loss)]
    iterations, losses = np.reshape(points, (-1, 2)).T
    window_size = max(round(SMOOTHING_FRACTION * len(losses)), 1)
    axes.plot(iterations, losses, color=color, alpha=0.2, linewidth=0.6)
    axes.plot(iterations, uniform_filter1d(losses, window_size), color=color, zorder=3)
    # A user's loss can be zero or negative.
    all_losses = np.concatenate([line.get_ydata() for line in axes.lines])
    is_positive = all_losses.size and all_losses.min() > 0
    axes.set_yscale("log" if is_positive else "linear")
