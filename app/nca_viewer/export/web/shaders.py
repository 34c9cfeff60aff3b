"""The desktop application's shaders, assembled for WebGL2."""

from itertools import chain
from typing import Any, NamedTuple

from nca_viewer.engine.decoder import make_decoder_config
from nca_viewer.engine.shaders import (
    GLSL_ES_HEADER,
    ShaderConfig,
    count_parts,
    generate_shader_chunks,
    make_rule_config,
    select_output_parts,
)
from nca_viewer.engine.update_network import make_update_config
from nca_viewer.model.rule import Rule
from nca_viewer.views.marks import get_marks_source
from nca_viewer.views.motion import BLOCK_CELLS
from nca_viewer.views.paint import get_paint_source
from nca_viewer.views.registry import VIEWS
from nca_viewer.views.wind import PARTICLE_COUNT

MIN_DRAW_BUFFERS = 4  # What WebGL2 guarantees.

Shader = tuple[str, ShaderConfig]  # A file in glsl/, and its macros and includes.


class Program(NamedTuple):
    """The two shaders of one render pass."""

    fragment: Shader
    vertex: Shader = "fullscreen.vert", ShaderConfig()


Programs = dict[str, Program]  # By pass name.


def get_view_pass_names(view_name: str, is_decoded: bool) -> tuple[str, str]:
    """Return the names of a view's variants of marks.frag and paint.frag."""
    view = VIEWS[view_name]
    if view.site_type == "characters":
        paint_name = "characters"
    elif view.site_type == "pixels" and is_decoded:
        paint_name = "smooth"
    else:
        paint_name = "dots" if view.is_round else "squares"
    return "decoded_" * is_decoded + view_name, paint_name


def describe_shaders(
    rule: Rule, view_names: list[str], has_settling: bool, has_uniform_alignment: bool
) -> dict[str, Any]:
    """Return the manifest entries for the passes that step `rule` and render `view_names`.

    The host compiles `startupPasses` at once, with `cellPasses` for each range of parts in one of
    `partRangeOptions`. It compiles `decoderPasses` and a view's passes when they are first shown.
    """
    config = make_rule_config(rule)
    if not has_settling:
        config = config.with_include(
            "views/composite.glsl", "#define composite_target(decoded, coordinates) decoded\n"
        )
        config = config.with_include("views/glow.glsl", "#define apply_glow(color, site) color\n")
    startup_programs = _get_startup_programs(rule, config, has_settling)
    cell_programs = _get_cell_programs(rule, config, has_uniform_alignment)
    range_options = _get_part_range_options(count_parts(rule))
    decoder_programs = _get_decoder_programs(rule, config) if rule.decoder else {}
    programs = startup_programs | decoder_programs
    for view_name in view_names:
        programs |= _get_view_programs(config, view_name, is_decoded=False)
        if rule.decoder:
            programs |= _get_view_programs(config, view_name, is_decoded=True)
    for parts in chain(*range_options):
        for name, ((filename, pass_config), vertex) in cell_programs.items():
            fragment = filename, select_output_parts(pass_config, parts)
            programs[name + _format_pass_suffix(parts)] = Program(fragment, vertex)
    return {
        "startupPasses": list(startup_programs),
        "cellPasses": list(cell_programs),
        "decoderPasses": list(decoder_programs),
        "partRangeOptions": [
            [
                {"partCount": len(parts), "passSuffix": _format_pass_suffix(parts)}
                for parts in ranges
            ]
            for ranges in range_options
        ],
        **_encode_programs(programs),
    }


def _get_part_range_options(part_count: int) -> list[list[range]]:
    """Return the ways to divide a cell's parts between passes, fastest first."""
    all_parts = range(part_count)
    if part_count <= MIN_DRAW_BUFFERS:
        return [[all_parts]]
    starts = all_parts[::MIN_DRAW_BUFFERS]
    return [[all_parts], [all_parts[start : start + MIN_DRAW_BUFFERS] for start in starts]]


def _format_pass_suffix(parts: range) -> str:
    return f"[{parts.start}:{parts.stop}]"


def _get_startup_programs(rule: Rule, config: ShaderConfig, has_settling: bool) -> Programs:
    mask_passes = ["masks"] + ["alive_mask"] * rule.alive_mask
    programs = {name: Program((f"step/{name}.frag", config)) for name in mask_passes}
    programs["state_image"] = Program(("views/state_image.frag", config))
    programs["particles"] = Program(
        ("views/particles.frag", ShaderConfig()),
        ("views/particles.vert", config.with_macros(PARTICLE_COUNT=PARTICLE_COUNT)),
    )
    if has_settling:
        programs["settle"] = Program(("views/settle.frag", config))
    return programs


def _get_cell_programs(rule: Rule, config: ShaderConfig, has_uniform_alignment: bool) -> Programs:
    """Return the passes that write whole cells."""
    network_config = make_update_config(rule)
    if has_uniform_alignment:
        network_config = network_config.with_macros(UNIFORM_ALIGNMENT=1)
    return {
        "update": Program(("step/update.frag", network_config), ("step/update.vert", config)),
        "commit": Program(("step/commit.frag", config)),
        "erase": Program(("step/erase.frag", config)),
    }


def _get_decoder_programs(rule: Rule, config: ShaderConfig) -> Programs:
    """The decoder is generic, since a browser may block the page to compile a specialized one."""
    hash_config = config.with_macros(BLOCK_CELLS=BLOCK_CELLS)
    decoder_config = make_decoder_config(rule)
    programs = {
        "decoder": Program(("views/decoder.frag", decoder_config)),
        "upsample": Program(("views/upsample.frag", decoder_config)),
        "cell_signature": Program(("views/cell_signature.frag", config)),
        "block_hash": Program(("views/block_hash.frag", hash_config)),
    }
    if rule.is_lit:
        programs["lighting"] = Program(("views/lighting.frag", ShaderConfig()))
    return programs


def _get_view_programs(config: ShaderConfig, view_name: str, is_decoded: bool) -> Programs:
    view, (marks_name, paint_name) = VIEWS[view_name], get_view_pass_names(view_name, is_decoded)
    is_downsampled = view.site_type != "characters" and not is_decoded
    marks_config = get_marks_source(config, view_name, is_downsampled)
    if is_decoded:
        marks_config = marks_config.with_macros(DECODED=1)
    # Round dots always have an integer pitch, and a decoder's pixels are never minified.
    paint_config = get_paint_source(
        view, is_minified=paint_name not in ("dots", "smooth"), is_pixel_aligned=view.is_round
    ).with_macros(ON_SCREEN=1)
    if paint_name == "smooth":
        paint_config = paint_config.with_macros(SMOOTH=1)
    return {
        marks_name: Program(("views/marks.frag", marks_config)),
        paint_name: Program(("views/paint.frag", paint_config)),
    }


def _encode_programs(programs: Programs) -> dict[str, Any]:
    """Shaders share most of their text, so each is a list of indices into `shaderChunks`."""
    chunk_indices: dict[str, int] = {}

    def index_chunks(shader: Shader) -> list[int]:
        chunks = generate_shader_chunks(*shader, GLSL_ES_HEADER)
        return [chunk_indices.setdefault(chunk, len(chunk_indices)) for chunk in chunks]

    passes = {
        name: {"vertex": index_chunks(vertex), "fragment": index_chunks(fragment)}
        for name, (fragment, vertex) in programs.items()
    }
    return {"passes": passes, "shaderChunks": list(chunk_indices)}
