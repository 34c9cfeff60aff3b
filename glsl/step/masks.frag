// Computes the texels of `tiles` for the step `step_index`.
#include "step/fragment_step.glsl"

out uvec4 masks;

#if ALIVE_MASK
// The alive mask after the update. Each tile also computes it for the cells around it, which saves a pass.
uint load_alive_mask(ivec2 tile, uint cells) {
    uvec4 previous = load_masks(tile);
    uint alive = previous.x & ~previous.z, updated = previous.z & cells;
    while (updated != 0u) {
        uint cell_bit = 1u << pop_bit(updated);
        alive |= is_alive(load_update(tile, previous.z, cell_bit)) ? cell_bit : 0u;
    }
    return alive;
}

#include "step/tile_eligibility.glsl"

void main() {
    ivec2 tile = ivec2(gl_FragCoord.xy) - 1;
    uint alive = load_alive_mask(tile, ALL_CELLS), eligible = get_eligible_mask(tile, alive);
    masks = uvec4(alive, eligible, sample_update_mask(tile, eligible, step_index), 0);
}
#else
void main() {
    ivec2 tile = ivec2(gl_FragCoord.xy) - 1;
#define SAMPLE_STEP(OFFSET_STEPS) sample_update_mask(tile, get_grid_mask(tile), step_index & ~3u | OFFSET_STEPS)
    masks = uvec4(SAMPLE_STEP(0u), SAMPLE_STEP(1u), SAMPLE_STEP(2u), SAMPLE_STEP(3u));
}
#endif
