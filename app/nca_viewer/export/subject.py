"""Finds the subject: the visible cells of the grown pattern. Alive cells may be transparent."""

import numpy as np
from PIL import Image

from nca_viewer.engine.automaton import Automaton
from nca_viewer.errors import get_option
from nca_viewer.model.model import ModelSpec
from nca_viewer.model.rule import MIN_VISIBLE_ALPHA, Mask, Size
from nca_viewer.presets import get_growth_steps, get_preset
from nca_viewer.views.framing import Framing
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.renderer import Renderer
from nca_viewer.views.style import Style

FRAME_MODES = {"subject": True, "grid": False}
MARGIN_FRACTION = 0.07  # On each side, of the subject's longer side.
DECODED_SAMPLES_PER_CELL = 3  # Along each axis, to detect strokes that are thinner than a cell.
MAX_SAMPLED_SIDE = 1024  # In pixels.


def should_frame_subject(frame: str | None, size: Size | None, image_size: Size) -> bool:
    """Resolve the option `frame`. None is the subject if `size` and the grid differ in shape."""
    if frame is not None:
        return get_option("`frame`", frame, FRAME_MODES)
    # A difference of up to one pixel is rounding.
    return bool(size and abs(size[0] * image_size[1] - size[1] * image_size[0]) > max(image_size))


def render_cell_colors(
    automaton: Automaton, renderer: Renderer, style: Style, samples_per_pixel: int = 1
) -> np.ndarray:
    """Return the premultiplied colour that each cell displays, as uint8 (height, width, 4)."""
    scale = min(samples_per_pixel, MAX_SAMPLED_SIDE / max(renderer.image_size))
    width, height = (max(round(side * scale), 1) for side in renderer.image_size)
    color_style = Style(
        "color", settle=style.settle, decode=style.decode, transparent=True, show_wind=False
    )
    pixels = renderer.render_pixels(color_style, (width, height))
    image = Image.frombytes("RGBa", (width, height), pixels.tobytes())
    return np.asarray(image.resize(automaton.grid, Image.Resampling.BOX))


def find_visible_cells(automaton: Automaton, renderer: Renderer, style: Style) -> Mask:
    """Return the (height, width) mask of the cells that `style` does not draw as transparent."""
    samples_per_pixel = DECODED_SAMPLES_PER_CELL if renderer.decoded_image else 1
    cell_colors = render_cell_colors(automaton, renderer, style, samples_per_pixel)
    return cell_colors[..., 3] >= MIN_VISIBLE_ALPHA


def find_pixel_bounds(model: ModelSpec, cell_mask: Mask) -> np.ndarray:
    """Return [[left, top], [right, bottom]] of a non-empty `cell_mask`, in image pixels."""
    cells = np.argwhere(cell_mask)[:, ::-1]
    corners = np.array([cells.min(axis=0), cells.max(axis=0) + 1])
    return np.asarray(corners * model.rule.layout.pixels_per_cell)


def find_subject_framing(
    automaton: Automaton, renderer: Renderer, style: Style, step_count: int = 0
) -> Framing:
    """Frame what is visible now, and once it has grown. `automaton` returns to its current state.

    `step_count` is the number of steps that will be rendered, in which new seed cells may grow.
    """
    model, grid_region = automaton.model, (0, 0, *renderer.image_size)
    if model.fills_grid:
        return Framing(grid_region, covers=len(renderer.get_pane_contents(style)) == 1)
    visible_mask = find_visible_cells(automaton, renderer, style)
    growth_steps = get_growth_steps(model)
    lookahead_steps = max(growth_steps - automaton.steps, min(step_count, growth_steps))
    if lookahead_steps and not model.is_static:
        snapshot = automaton.take_snapshot()
        automaton.step(lookahead_steps)
        visible_mask |= find_visible_cells(automaton, renderer, style)
        automaton.restore_snapshot(snapshot)
    if not visible_mask.any():
        return Framing(grid_region)

    (left, top), (right, bottom) = find_pixel_bounds(model, visible_mask).tolist()
    margin = MARGIN_FRACTION * max(right - left, bottom - top)
    # The grid's edge cuts off a portrait's shoulders, so that edge must be the frame's.
    is_cropped_at_bottom = get_preset(model).display.settles and visible_mask[-1].any() and top > 0
    height = bottom - top + (1 if is_cropped_at_bottom else 2) * margin
    view = VIEWS.get(view_name := style.get_view_name(model))
    # A whole number of pixels for each dot keeps the dots sharp. A decoder's always have that.
    has_dots = view and view.site_type == "dots" and not (renderer.decoded_image and style.decode)
    return Framing(
        (left - margin, top - margin, right - left + 2 * margin, height),
        is_bottom_aligned=bool(is_cropped_at_bottom),
        snap_increment=renderer.get_lattice(view_name).dots_per_pixel if has_dots else 0,
    )
