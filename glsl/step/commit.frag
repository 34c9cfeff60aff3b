// Writes each firing cell's update into the state, and zeroes cells that were or have become ineligible.
#include "step/fragment_step.glsl"
#include "step/write_cell.glsl"

uniform usampler2D previous_tiles;  // This step's, since under an alive mask `tiles` is now the next step's.

void main() {
    ivec2 cell = ivec2(gl_FragCoord.xy) - MARGIN, tile = get_tile(cell);
#if ALIVE_MASK
    uvec4 previous = texelFetch(previous_tiles, tile + 1, 0);
    uint firing = previous.z, kept = previous.y & load_masks(tile).y;
#else
    uint firing = load_firing_mask(tile), kept = ALL_CELLS;
#endif
    uint cell_bit = get_cell_bit(cell);
    if ((kept & ~firing & cell_bit) != 0u) discard;
    write_cell(select_cell((kept & cell_bit) != 0u, load_update(tile, firing, cell_bit)));
}
