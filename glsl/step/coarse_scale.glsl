// The second perception scale: the state, resampled to half the resolution.
//
// Filtering commutes with interpolation. So the mean of the two scales' responses is the response
// to neighbours that are each the mean of a cell and of the coarse state at the same offset.
#include "interpolation.glsl"

ivec2 get_coarse_grid() { return max(grid / 2, 1); }

// Converts coordinates between two lattices that cover the same area. Integers keep it exact.
vec2 resample_position(ivec2 coordinates, ivec2 size, ivec2 new_size) {
    return vec2((2 * coordinates + 1) * new_size - size) / vec2(2 * size);
}

Corners find_coarse_corners(ivec2 cell) {
    return find_corners(resample_position(cell, grid, get_coarse_grid()), get_coarse_grid(), PADDING_MODE == WRAP_PADDING);
}

Cell load_coarse_cell(ivec2 coordinates) {
    coordinates = apply_padding(coordinates, get_coarse_grid());
    Cell cell = interpolate_state(resample_position(coordinates, get_coarse_grid(), grid), false);
    return select_cell(PADDING_MODE != ZERO_PADDING || is_inside(coordinates, get_coarse_grid()), cell);
}
