// Dilates the alive mask, for a whole tile at a time.
//
// Define `uint load_alive_mask(ivec2 tile, uint cells)` first. Only its bits in `cells` must be
// correct, and it must be 0 one tile beyond the grid.
#include "step/tiles.glsl"

// `alive` is the alive mask of `tile`. Only the bits in `rows` of the result are correct.
uint dilate_horizontally(ivec2 tile, uint alive, uint rows) {
    uint from_left = alive << 1 & ~LEFT_COLUMN | load_alive_mask(tile - ivec2(1, 0), rows & RIGHT_COLUMN) >> 7 & LEFT_COLUMN;
    uint from_right = alive >> 1 & ~RIGHT_COLUMN | load_alive_mask(tile + ivec2(1, 0), rows & LEFT_COLUMN) << 7 & RIGHT_COLUMN;
    return alive | from_left | from_right;
}

uint load_dilated_row(ivec2 tile, uint row) { return dilate_horizontally(tile, load_alive_mask(tile, row), row); }

#if MASK_WRAPS
// The tile's cells on the grid's border that have an alive neighbour, also across the border.
uint get_wrapped_eligible_mask(ivec2 tile) {
    ivec2 last = grid - 1 - tile * TILE;
    uint border = (tile.x == 0 ? LEFT_COLUMN : 0u) | (last.x < TILE.x ? LEFT_COLUMN << last.x : 0u) |
                  (tile.y == 0 ? TOP_ROW : 0u) | (last.y < TILE.y ? TOP_ROW << 8 * last.y : 0u);
    uint eligible = 0u;
    while (border != 0u) {
        int bit = pop_bit(border);
        for (int index = 0; index < 9; index++) {
            ivec2 neighbour = wrap_coordinates(get_cell(tile, bit) + get_neighbour_offset(index), grid);
            uint neighbour_bit = get_cell_bit(neighbour);
            eligible |= uint((load_alive_mask(get_tile(neighbour), neighbour_bit) & neighbour_bit) != 0u) << bit;
        }
    }
    return eligible;
}
#else
#define get_wrapped_eligible_mask(tile) 0u
#endif

// `alive` is the alive mask of `tile`.
uint get_eligible_mask(ivec2 tile, uint alive) {
    if (ALIVE_MASK == 0) return get_grid_mask(tile);
    uint dilated = dilate_horizontally(tile, alive, ALL_CELLS);
    uint from_above = dilated << 8 | load_dilated_row(tile - ivec2(0, 1), BOTTOM_ROW) >> 24;
    uint from_below = dilated >> 8 | load_dilated_row(tile + ivec2(0, 1), TOP_ROW) << 24;
    return (dilated | from_above | from_below | get_wrapped_eligible_mask(tile)) & get_grid_mask(tile);
}
