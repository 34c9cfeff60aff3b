// Many whole steps in one work group, for grids so small that a dispatch costs more than a step.
#include "step/compute_compact.glsl"
#include "step/compute_update.glsl"

uniform uint step_count;

void main() {
    ivec2 counts = get_tile_counts();
    for (uint step_offset = 0u; step_offset <= step_count; step_offset++) {
        clear_next_list(step_index + step_offset);
        int tile_index = int(gl_LocalInvocationID.x);
        if (tile_index < counts.x * counts.y) {
            do commit_and_compact(unflatten_index(tile_index, counts.x), step_index + step_offset, step_offset < step_count, is_edited && step_offset == 1u);
            while ((tile_index += GROUP_SIZE) < counts.x * counts.y);
        }
        groupMemoryBarrier();
        barrier();
        int count = get_firing_count(step_index + step_offset), list_index = int(gl_LocalInvocationID.x);
        if (list_index < count) {
            do update_listed_cell(list_index);
            while ((list_index += GROUP_SIZE) < count);
        }
        groupMemoryBarrier();
        barrier();
    }
}
