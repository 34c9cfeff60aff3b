// Shared by the compute back end's kernels. A step has two phases: `compact` lists the firing cells,
// and `update` runs the network on that list. The next `compact` commits the results to the state.
//
// Expensive loops test at their end: Mesa's software renderer runs the body of any other loop once
// more, with every lane masked out.
#include "grid.glsl"

layout(local_size_x = GROUP_SIZE) in;

#if SINGLE_WORKGROUP
#define MEMORY_QUALIFIERS coherent restrict  // One dispatch reads what it wrote.
#else
#define MEMORY_QUALIFIERS restrict
#endif

struct Masks {
    uint alive, eligible, firing, active_until;
};
struct Dispatch {
    uint column_groups, row_groups, depth_groups, cell_count;
};
layout(std430, binding = 0) MEMORY_QUALIFIERS buffer Tiles { Masks tiles[]; };  // With an empty border.
layout(std430, binding = 1) MEMORY_QUALIFIERS buffer List { int firing_cells[]; };
layout(std430, binding = 2) MEMORY_QUALIFIERS buffer Counts { Dispatch dispatches[2]; };  // Even, odd steps.

#if READS_IMAGES
layout(rgba32f, binding = 0) MEMORY_QUALIFIERS uniform image2D state_images[PARTS];
layout(rgba32f, binding = PARTS) MEMORY_QUALIFIERS uniform image2D update_images[PARTS];
#define LOAD_STATE_PART(P) cell.parts[P] = imageLoad(state_images[P], coordinates + MARGIN);
#define LOAD_UPDATE_PART(P) cell.parts[P] = imageLoad(update_images[P], coordinates + MARGIN);
Cell load_state(ivec2 coordinates) { Cell cell; FOR_EACH_PART(LOAD_STATE_PART) return cell; }
#else
// A kernel writes either the state or the updates, so both use the same image units.
layout(rgba32f, binding = 0) writeonly restrict uniform image2D state_images[PARTS];
#define update_images state_images
uniform sampler2D update_textures[PARTS];
#define LOAD_UPDATE_PART(P) cell.parts[P] = texelFetch(update_textures[P], coordinates + MARGIN, 0);
#include "state_textures.glsl"
#endif
#define STORE_STATE_PART(P) imageStore(state_images[P], coordinates + MARGIN, cell.parts[P]);
#define STORE_UPDATE_PART(P) imageStore(update_images[P], coordinates + MARGIN, cell.parts[P]);

Cell load_update(ivec2 coordinates) { Cell cell; FOR_EACH_PART(LOAD_UPDATE_PART) return cell; }
void store_state(ivec2 coordinates, Cell cell) { FOR_EACH_PART(STORE_STATE_PART) }
void store_update(ivec2 coordinates, Cell cell) { FOR_EACH_PART(STORE_UPDATE_PART) }

ivec2 get_tile_counts() { return (grid + ivec2(7, 3)) >> ivec2(3, 2); }

int get_tile_index(ivec2 tile) { return (tile.y + 1) * (get_tile_counts().x + 2) + tile.x + 1; }

uint load_alive_mask(ivec2 tile, uint cells) { return tiles[get_tile_index(tile)].alive; }

#include "step/tile_eligibility.glsl"

ivec2 unflatten_index(int index, int row_length) {
    int row = index / row_length;
    return ivec2(index - row * row_length, row);
}

int get_invocation_count() { return int(gl_NumWorkGroups.x) * GROUP_SIZE; }
