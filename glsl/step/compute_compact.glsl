// Commits the previous step in one tile and, if another follows, appends its firing cells to the list.
#include "step/compute_step.glsl"

uniform float groups_per_cell;  // Counts columns of groups, since a dispatch may have several rows.

void commit_cells(ivec2 tile, uint changed, uint kept) {
    if (changed == 0u) return;
    do {
        int bit = pop_bit(changed);
        ivec2 cell = get_cell(tile, bit);
        store_state(cell, select_cell((kept >> bit & 1u) != 0u, load_update(cell)));
    } while (changed != 0u);
}

void append_firing_cells(ivec2 tile, uint firing, uint parity) {
    if (firing == 0u) return;
    uint count = uint(count_bits(firing));
    uint list_index = atomicAdd(dispatches[parity].cell_count, count);
#if !SINGLE_WORKGROUP
    atomicMax(dispatches[parity].column_groups, uint(float(list_index + count) * groups_per_cell) + 1u);
#endif
    while (firing != 0u) {
        ivec2 cell = get_cell(tile, pop_bit(firing));
        firing_cells[list_index++] = cell.y << 16 | cell.x;
    }
}

// Returns the tile's eligible cells.
uint commit_and_compact(ivec2 tile, uint current_step, bool has_next_step, bool clears_all_cells) {
    int index = get_tile_index(tile);
    uint was_eligible = tiles[index].eligible, eligible = get_eligible_mask(tile, tiles[index].alive);
    uint kept = was_eligible & eligible, occupied = clears_all_cells ? ALL_CELLS : was_eligible;
    commit_cells(tile, tiles[index].firing | occupied & ~kept, kept);

    if (!has_next_step) eligible = 0u;  // Leaves the next call nothing to commit.
    uint firing = sample_update_mask(tile, eligible, current_step);
    tiles[index].eligible = eligible;
    tiles[index].firing = firing;
    append_firing_cells(tile, firing, current_step & 1u);
    return eligible;
}

void clear_next_list(uint current_step) {
    uint other = ~current_step & 1u;
    if (gl_GlobalInvocationID.x == 0u) dispatches[other].column_groups = dispatches[other].cell_count = 0u;
}
