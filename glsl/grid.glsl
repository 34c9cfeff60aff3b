// The grid and its cells. The macros that describe the rule come from engine/shaders.py.
uniform ivec2 grid;

// Channel c is parts[c / 4][c % 4], and any that the rule lacks are zero. FOR_EACH_PART(F) expands
// to F(0) F(1) and so on: a loop may not index samplers, and is not always unrolled.
struct Cell {
    vec4 parts[PARTS];
};

const ivec2 DOTS = ivec2(DOTS_X, DOTS_Y);
const vec2 CELL_SHAPE = vec2(1.0, float(DOTS_Y) / float(DOTS_X));  // In cell widths.

Cell make_empty_cell() {
    Cell cell;
#define CLEAR_PART(P) cell.parts[P] = vec4(0.0);
    FOR_EACH_PART(CLEAR_PART)
    return cell;
}

// `cell` if `is_selected`, and otherwise zeros.
Cell select_cell(bool is_selected, Cell cell) {
#define SELECT_PART(P) cell.parts[P] = is_selected ? cell.parts[P] : vec4(0.0);
    FOR_EACH_PART(SELECT_PART)
    return cell;
}

float get_alive_value(Cell cell) {
#if ALIVE_MASK
    return cell.parts[VISIBLE / 4][VISIBLE % 4];
#else
    return 1.0;
#endif
}

bool is_alive(Cell cell) { return get_alive_value(cell) > ALIVE_THRESHOLD; }

// Compares bit patterns, since GLSL leaves comparisons with NaN undefined. NaN's exceed any number's.
bool has_overflowed(vec4 values) {
    return any(greaterThan(floatBitsToInt(values) & 0x7fffffff, ivec4(floatBitsToInt(1e9))));
}

bool has_overflowed(Cell cell) {
#define OR_PART_OVERFLOWED(P) || has_overflowed(cell.parts[P])
    return false FOR_EACH_PART(OR_PART_OVERFLOWED);
}

bool is_inside(ivec2 coordinates, ivec2 size) { return all(lessThan(uvec2(coordinates), uvec2(size))); }

// `index` counts the 3×3 neighbourhood row by row.
ivec2 get_neighbour_offset(int index) { return ivec2(index % 3, index / 3) - 1; }

// The % operator is undefined for negative operands.
ivec2 wrap_coordinates(ivec2 coordinates, ivec2 size) {
    return coordinates - size * ivec2(floor((vec2(coordinates) + 0.5) / vec2(size)));
}
