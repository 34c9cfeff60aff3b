// Bilinear interpolation of the state. Define `load_state` first.
#include "grid.glsl"

// The four samples around a position: `first` is the top left one, and `last` the bottom right.
struct Corners {
    ivec2 first, last;
    vec2 fraction;
};

// `position` is in samples of a lattice of `size`, whose centres are at integers.
Corners find_corners(vec2 position, ivec2 size, bool wraps) {
    if (!wraps) position = clamp(position, vec2(0.0), vec2(size - 1));
    ivec2 first = ivec2(floor(position));
    vec2 fraction = position - vec2(first);
    if (wraps) return Corners(wrap_coordinates(first, size), wrap_coordinates(first + 1, size), fraction);
    return Corners(first, min(first + 1, size - 1), fraction);
}

Cell mix_cells(Cell first, Cell last, float fraction) {
#define MIX_PART(P) first.parts[P] = mix(first.parts[P], last.parts[P], fraction);
    FOR_EACH_PART(MIX_PART)
    return first;
}

Cell mix_corners(Cell top_left, Cell top_right, Cell bottom_left, Cell bottom_right, vec2 fraction) {
    return mix_cells(mix_cells(top_left, top_right, fraction.x), mix_cells(bottom_left, bottom_right, fraction.x), fraction.y);
}

// `position` is in cells, whose centres are at integers.
Cell interpolate_state(vec2 position, bool wraps) {
    Corners corners = find_corners(position, grid, wraps);
    return mix_corners(load_state(corners.first), load_state(ivec2(corners.last.x, corners.first.y)),
                       load_state(ivec2(corners.first.x, corners.last.y)), load_state(corners.last), corners.fraction);
}
