// Reads the state in fragment shaders. Cells up to MARGIN beyond the grid can be read, and are zero.
#include "grid.glsl"

uniform sampler2D state_textures[PARTS];

Cell load_state(ivec2 coordinates) {
    Cell cell;
#define LOAD_STATE_PART(P) cell.parts[P] = texelFetch(state_textures[P], coordinates + MARGIN, 0);
    FOR_EACH_PART(LOAD_STATE_PART)
    return cell;
}
