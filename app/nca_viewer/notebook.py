"""The callback through which Jupyter displays a model.

Rendering a model needs a simulation, which depends on the model package. To avoid an import cycle,
`ModelSpec._repr_png_` calls this module, and the root package registers the renderer on import.
"""

from collections.abc import Callable
from typing import Any

_model_renderer: Callable[[Any], bytes]


def register_model_renderer(renderer: Callable[[Any], bytes]) -> None:
    """Set the function that converts a `ModelSpec` to PNG data."""
    global _model_renderer
    _model_renderer = renderer


def render_model(model: object) -> bytes:
    """Return PNG data for the `ModelSpec` `model`, from the registered renderer."""
    return _model_renderer(model)
