"""The style panel: view, theme and text rendering options."""

from imgui_bundle import imgui

from nca_viewer.session.comparisons import compare_views
from nca_viewer.ui import widgets
from nca_viewer.ui.application import Application
from nca_viewer.ui.widgets import em
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.style import BRIGHTNESS_RANGE, CONTRAST_RANGE
from nca_viewer.views.themes import THEMES, parse_rgb

COMPARE_VIEWS_LABEL = "4 styles"


def draw_style_panel(app: Application) -> None:
    """Draw the style controls that apply to the active pane's model and view."""
    player, style = app.player, app.player.style
    model = player.simulation.model
    tooltips = {name: view.summary.capitalize() for name, view in VIEWS.items()}
    current_view = style.get_view_name(model)
    pressed_label = widgets.draw_button_grid(
        tooltips | {COMPARE_VIEWS_LABEL: "Four styles side by side"}, current_view, column_count=4
    )
    if pressed_label == COMPARE_VIEWS_LABEL:
        compare_views(player)
    elif pressed_label:
        player.update_style(view=pressed_label)
    widgets.add_spacing()
    widgets.draw_caption("Theme", style.theme)
    player.update_style(theme=_draw_theme_swatches(style.theme))
    widgets.add_spacing()

    if not model.is_function:
        tooltip = "Cells glint as they fire, and spores drift."
        player.update_style(show_wind=widgets.draw_checkbox("Show wind", style.show_wind, tooltip))
    if model.seeds:
        imgui.same_line(em(9.5))
        tooltip = "What has died out, or stays ruined, sows itself again."
        player.set_auto_reseed(widgets.draw_checkbox("Sow again", player.auto_reseed, tooltip))
    if player.simulation.settling:
        tooltip = "Resting cells fade into the photo. Off, you see the raw network."
        player.update_style(settle=widgets.draw_checkbox("Settle", style.settle, tooltip))
        imgui.same_line(em(9.5))
    elif player.simulation.renderer.decoded_image:
        tooltip = "Off, you see the cells beneath the picture. The D key does the same."
        player.update_style(decode=widgets.draw_checkbox("Decoder", style.decode, tooltip))
        imgui.same_line(em(9.5))
    tooltip = "A tiny wound every few seconds."
    idle_damage = player.idle_damage
    idle_damage.set_enabled(widgets.draw_checkbox("Idle wounds", idle_damage.is_enabled, tooltip))
    if current_view in VIEWS and VIEWS[current_view].site_type == "pixels":
        return
    is_colored = widgets.draw_checkbox(
        "Own colours", style.colored, "The model's colours, not the theme's ink."
    )
    imgui.same_line(em(9.5))
    player.update_style(
        colored=is_colored,
        invert=widgets.draw_checkbox("Invert", style.invert, "Swap light and dark."),
        brightness=widgets.draw_slider(
            "Brightness",
            style.brightness,
            BRIGHTNESS_RANGE,
            f"{style.brightness:+.2f}",
            "Lighten or darken.",
            0,
        ),
        contrast=widgets.draw_slider(
            "Contrast",
            style.contrast,
            CONTRAST_RANGE,
            f"{style.contrast:.2f}",
            "Spread the greys.",
            1,
        ),
    )
    if current_view == "ramp":
        widgets.draw_caption("Ramp", "least ink to most")
        imgui.set_next_item_width(-1)
        is_edited, ramp = imgui.input_text("##ramp", style.ramp)
        if is_edited and ramp:
            with app.notifications.catch_errors():  # `Style` rejects an invalid ramp.
                player.update_style(ramp=ramp)


def _draw_theme_swatches(current_theme: str) -> str:
    """Draw a swatch for each theme, and return the name of the selected one."""
    draw_list = imgui.get_window_draw_list()
    swatch_size = imgui.get_content_region_avail().x / len(THEMES)
    selected_theme = current_theme
    for index, (theme_name, theme) in enumerate(THEMES.items()):
        if index:
            imgui.same_line(0, 0)
        top_left = imgui.get_cursor_screen_pos()
        if imgui.invisible_button(theme_name, (swatch_size, swatch_size)):
            selected_theme = theme_name
        widgets.draw_tooltip(theme_name)
        center = top_left.x + swatch_size / 2, top_left.y + swatch_size / 2
        for color, radius_fraction in ((theme.background, 0.42), (theme.accent, 0.2)):
            draw_list.add_circle_filled(
                center, swatch_size * radius_fraction, imgui.get_color_u32((*parse_rgb(color), 1))
            )
        border_color = widgets.ACCENT_COLOR if theme_name == current_theme else imgui.Col_.border
        draw_list.add_circle(
            center,
            swatch_size * 0.43,
            imgui.get_color_u32(border_color),
            0,
            em(0.14 if theme_name == current_theme else 0.07),
        )
    return selected_theme
