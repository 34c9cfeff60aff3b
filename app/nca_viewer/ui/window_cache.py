"""Keeps an imgui window's pixels in a texture, so that it need not be drawn in every frame."""

from functools import partial

from imgui_bundle import imgui

from nca_viewer.engine.gl import TextureTarget
from nca_viewer.ui.rect import Rect
from nca_viewer.ui.window import Window


class WindowCache:
    """The image of one imgui window, which must have no background."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._surface: TextureTarget | None = None

    def capture_window(self, rect: Rect) -> None:
        """Redirect this frame's drawing of the current window, which fills `rect`, to the image."""
        pixel_ratio = self._window.pixel_ratio
        size = max(round(rect.width * pixel_ratio), 1), max(round(rect.height * pixel_ratio), 1)
        if not self._surface or self._surface.size != size:
            self._surface = TextureTarget(self._window.gpu, size, "f1")
        self._window.offscreen_passes.append(
            partial(_render_draw_list, imgui.get_window_draw_list(), rect, self._surface)
        )

    def draw_image(self, rect: Rect) -> None:
        """Draw the latest capture in `rect`, behind every imgui window."""
        if self._surface:
            texture = imgui.ImTextureRef(self._surface.texture.glo)
            imgui.get_background_draw_list().add_image(texture, *rect.corners, (0, 1), (1, 0))


def _render_draw_list(draw_list: imgui.ImDrawList, rect: Rect, surface: TextureTarget) -> None:
    """Render `draw_list` into `surface`, and remove it from the frame."""
    draw_data, frame_data = imgui.ImDrawData(), imgui.get_draw_data()
    draw_data.display_pos, draw_data.display_size = imgui.ImVec2(*rect[:2]), imgui.ImVec2(*rect[2:])
    draw_data.framebuffer_scale = frame_data.framebuffer_scale
    draw_data.textures = frame_data.textures  # Uploads any glyphs that are new in this frame.
    draw_data.add_draw_list(draw_list)
    surface.framebuffer.use()
    surface.framebuffer.clear(*imgui.get_style_color_vec4(imgui.Col_.window_bg))
    imgui.backends.opengl3_render_draw_data(draw_data)
    draw_list.cmd_buffer.clear()
