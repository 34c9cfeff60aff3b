// Runs the network on one of the listed cells.
#include "step/compute_step.glsl"
#include "step/update_cell.glsl"

void update_listed_cell(int list_index) {
    int entry = firing_cells[list_index];
    ivec2 cell = ivec2(entry & 0xffff, entry >> 16);
    Cell previous = load_state(cell), next = update_cell(cell);
    store_update(cell, next);
    if (is_alive(next) != is_alive(previous)) {
        atomicXor(tiles[get_tile_index(get_tile(cell))].alive, get_cell_bit(cell));
    }
}

int get_firing_count(uint current_step) { return int(dispatches[current_step & 1u].cell_count); }
