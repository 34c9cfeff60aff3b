// Writes a cell from a fragment shader: all its parts, or those chosen by `select_output_parts`.
#include "grid.glsl"

layout(location = 0) out vec4 output_parts[OUTPUT_COUNT];

void write_cell(Cell cell) {
#define WRITE_PART(INDEX) output_parts[INDEX] = cell.parts[FIRST_OUTPUT + INDEX];
    FOR_EACH_OUTPUT(WRITE_PART)
}
