// The alive mask of a single cell. For whole tiles, see step/tile_eligibility.glsl.
#include "state_textures.glsl"

// The cell at `index` in the 3×3 neighbourhood, row by row, with the alive mask's padding.
ivec2 get_mask_neighbour(ivec2 cell, int index) {
    ivec2 neighbour = cell + get_neighbour_offset(index);
    return MASK_WRAPS == 1 ? wrap_coordinates(neighbour, grid) : neighbour;
}

bool is_cell_eligible(ivec2 cell) {
    bool is_eligible = false;
    for (int index = 0; index < 9; index++) {
        is_eligible = is_alive(load_state(get_mask_neighbour(cell, index))) || is_eligible;
    }
    return is_eligible;
}
