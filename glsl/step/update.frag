// Computes the new state of the firing cell that is packed into this pixel's slot.
#include "step/fragment_step.glsl"
#include "state_textures.glsl"
#include "step/update_cell.glsl"
#include "step/write_cell.glsl"

int find_nth_bit(uint mask, int n) {
    int bit = 0;
    for (int width = 16; width > 0; width >>= 1) {
        bit += count_bits(mask & (1u << bit + width) - 1u) <= n ? width : 0;
    }
    return bit;
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy) - MARGIN, tile = get_tile(pixel);
    ivec2 cell = get_cell(tile, find_nth_bit(load_firing_mask(tile), get_slot(pixel)));
    write_cell(update_cell(cell));
}
