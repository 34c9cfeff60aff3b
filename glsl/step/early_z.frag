// Writes a depth that passes the expensive shaders' depth test only where they have work: `update` draws at
// 0.75, and `commit` at 0.25. Some drivers run a whole shader in spite of `if` or `discard`.
#include "step/fragment_step.glsl"

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy) - MARGIN, tile = get_tile(pixel);
    bool may_change = ALIVE_MASK == 0 || is_edited || (load_masks(tile).y & get_cell_bit(pixel)) != 0u;
    gl_FragDepth = get_slot(pixel) < count_bits(load_firing_mask(tile)) ? 1.0 : may_change ? 0.5 : 0.0;
}
