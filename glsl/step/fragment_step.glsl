// Shared by the fragment back end's passes. Under an alive mask a step is update, masks and commit.
// Without one it is update and commit, and masks runs before every fourth step. llvmpipe also runs early_z.
//
// A fragment shader pays for every pixel near one that does work, so the firing cells of a tile
// are packed into its first slots, in the order in which GPUs group pixels.
#include "step/tiles.glsl"

// A texel for each tile, with a border of one empty tile. Under an alive mask it is (alive, eligible, firing)
// at the start of a step. Otherwise it is the firing masks of four steps, from a multiple of four.
uniform usampler2D tiles;
uniform sampler2D update_textures[PARTS];

uvec4 load_masks(ivec2 tile) { return texelFetch(tiles, tile + 1, 0); }

#if ALIVE_MASK
uint load_firing_mask(ivec2 tile) { return load_masks(tile).z; }
#else
uint load_firing_mask(ivec2 tile) { return load_masks(tile)[step_index & 3u]; }
#endif

int get_slot(ivec2 coordinates) {
    return coordinates.x & 1 | (coordinates.y & 1) << 1 | (coordinates.x & 2) << 1 | (coordinates.y & 2) << 2 | (coordinates.x & 4) << 2;
}

ivec2 get_slot_pixel(ivec2 tile, int slot) {
    return tile * TILE + ivec2(slot & 1 | slot >> 1 & 2 | slot >> 2 & 4, slot >> 1 & 1 | slot >> 2 & 2);
}

// The update of the cell that has the bit `cell_bit` in the tile's `firing` mask.
Cell load_update(ivec2 tile, uint firing, uint cell_bit) {
    ivec2 coordinates = get_slot_pixel(tile, count_bits(firing & cell_bit - 1u)) + MARGIN;
    Cell cell;
#define LOAD_UPDATE_PART(P) cell.parts[P] = texelFetch(update_textures[P], coordinates, 0);
    FOR_EACH_PART(LOAD_UPDATE_PART)
    return cell;
}
