// Partial sums for each block of cells: (alive cell count, squared error against the target, count of
// values compared, overflowed cell count).
#include "views/decode.glsl"

out vec4 sums;

const int BLOCK_SIDE = MARGIN;  // So that no block extends beyond the state textures.

void main() {
    sums = vec4(0.0);
    for (int cell_index = 0; cell_index < BLOCK_SIDE * BLOCK_SIDE; cell_index++) {
        ivec2 cell = ivec2(gl_FragCoord.xy) * BLOCK_SIDE + ivec2(cell_index % BLOCK_SIDE, cell_index / BLOCK_SIDE);
        Cell state = load_state(cell);
        sums.x += float(is_alive(state) && is_inside(cell, grid));
        sums.w += float(has_overflowed(state));
#if HAS_TARGET
        float squared_error = 0.0, target_mask = 0.0;
        for (int pixel_index = 0; pixel_index < DOTS_X * DOTS_Y; pixel_index++) {
            ivec2 offset = ivec2(pixel_index % DOTS_X, pixel_index / DOTS_X);
            vec4 target = load_target_pixel(min(cell, grid - 1) * DOTS + offset);
            vec3 error = clamp(decode_pixel(state, offset).rgb, 0.0, 1.0) - target.rgb;
            squared_error += dot(error, error);
            target_mask = max(target_mask, float(target.a > 0.5 && is_inside(cell, grid)));
        }
        sums.yz += target_mask * vec2(squared_error, 3 * DOTS_X * DOTS_Y);
#endif
    }
}
