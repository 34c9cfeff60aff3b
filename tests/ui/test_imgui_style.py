from imgui_bundle import imgui

from nca_viewer.ui import imgui_style


def test_a_chinese_path_has_glyphs(chinese_font):
    context = imgui.create_context()
    try:
        assert not any(font.is_glyph_in_font(ord("苔")) for font in imgui_style.get_fonts())
        imgui_style.load_glyphs("图片/苔.png")
        assert all(font.is_glyph_in_font(ord("苔")) for font in imgui_style.get_fonts())
    finally:
        imgui.destroy_context(context)
