// Recomputes each tile's alive mask after an edit.
#include "step/compute_step.glsl"
#include "step/alive_mask.glsl"

void main() {
    int count = get_tile_counts().x * get_tile_counts().y;
    for (int tile_index = int(gl_GlobalInvocationID.x); tile_index < count; tile_index += get_invocation_count()) {
        ivec2 tile = unflatten_index(tile_index, get_tile_counts().x);
        tiles[get_tile_index(tile)].alive = compute_alive_mask(tile);
    }
}
