// Masks over the grid are one 32-bit word for each tile of 8×4 cells, row by row from bit 0.
// So eligibility takes a few shifts for 32 cells, and empty tiles cost almost nothing.
#include "random.glsl"

const ivec2 TILE = ivec2(8, 4);
const uint LEFT_COLUMN = 0x01010101u, RIGHT_COLUMN = 0x80808080u, TOP_ROW = 0xffu, BOTTOM_ROW = 0xff000000u;
const uint ALL_CELLS = 0xffffffffu;

ivec2 get_cell(ivec2 tile, int bit) { return tile * TILE + ivec2(bit & 7, bit >> 3); }

ivec2 get_tile(ivec2 cell) { return cell >> ivec2(3, 2); }

uint get_cell_bit(ivec2 cell) { return 1u << ((cell.y & 3) << 3 | cell.x & 7); }

// GLSL 3.30 has neither bitCount nor findLSB.
int count_bits(uint mask) {
    mask -= mask >> 1 & 0x55555555u;
    mask = (mask & 0x33333333u) + (mask >> 2 & 0x33333333u);
    return int(((mask + (mask >> 4)) & 0x0f0f0f0fu) * 0x01010101u >> 24);
}

// Removes the lowest set bit and returns its index: its exponent, once it is a float.
int pop_bit(inout uint mask) {
    int lowest = int(mask & (0u - mask));
    mask &= mask - 1u;
    return ((floatBitsToInt(float(lowest)) >> 23) + 1) & 31;
}

uint get_grid_mask(ivec2 tile) {
    ivec2 overhang = max((tile + 1) * TILE - grid, 0);
    return (0xffu >> overhang.x) * LEFT_COLUMN >> 8 * overhang.y;
}

uint sample_update_mask(ivec2 tile, uint eligible, uint current_step) {
    uvec2 key = make_step_key(current_step);
    uint firing = 0u;
    while (eligible != 0u) {
        int bit = pop_bit(eligible);
        firing |= uint(is_update_sampled(get_cell(tile, bit), key)) << bit;
    }
    return firing;
}

// A step leaves only eligible cells non-zero, so the others need no zeroing, except after an edit.
uniform bool is_edited;
