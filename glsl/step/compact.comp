// The first phase of a step, for each tile that is active: adjacent to one that was eligible a step ago.
#include "step/compute_compact.glsl"

uniform bool has_next_step, are_all_tiles_active;

void activate_neighbours(int index, int row) {
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) tiles[index + dy * row + dx].active_until = step_index + 1u;
    }
}

// The tile at `index` or this invocation's first active tile after it.
int find_active_tile(int index, int end) {
    if (MASK_WRAPS == 1) return index;  // Activation does not cross the border.
    while (index < end && !are_all_tiles_active && tiles[index].active_until - step_index > 1u) index += get_invocation_count();
    return index;
}

void main() {
    clear_next_list(step_index);
    ivec2 counts = get_tile_counts();
    int row = counts.x + 2, end = row * (counts.y + 1);
    int index = find_active_tile(row + int(gl_GlobalInvocationID.x), end);
    if (index >= end) return;
    do {
        ivec2 tile = unflatten_index(index, row) - 1;
        if (is_inside(tile, counts) && commit_and_compact(tile, step_index, has_next_step, is_edited) != 0u) activate_neighbours(index, row);
        index = find_active_tile(index + get_invocation_count(), end);
    } while (index < end);
}
