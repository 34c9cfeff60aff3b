// For each cell: whether it is stable and close to the target. This affects rendering only.
#include "views/decode.glsl"

// The previous sample: (settling progress from 0 to 1, brightness, error, alive in the target).
uniform sampler2D settle_texture;
uniform float progress_increment;  // What a stable cell has gained since that sample.

out vec4 settle_texel;

const vec3 MEAN_WEIGHTS = vec3(1.0 / 3.0);

void main() {
    ivec2 cell = ivec2(gl_FragCoord.xy);
    Cell state = load_state(cell);
    float brightness = 0.0, error = 0.0, target_mask = 0.0;
    for (int index = 0; index < DOTS_X * DOTS_Y; index++) {
        ivec2 offset = ivec2(index % DOTS_X, index / DOTS_X);
        vec4 target = load_target_pixel(cell * DOTS + offset);
        vec3 decoded = clamp(decode_pixel(state, offset).rgb, 0.0, 1.0) / float(DOTS_X * DOTS_Y);
        brightness += dot(decoded, MEAN_WEIGHTS);
        error += dot(decoded - target.rgb / float(DOTS_X * DOTS_Y), MEAN_WEIGHTS);
        target_mask = max(target_mask, float(target.a > 0.5));
    }

    // Fine detail is never learnt exactly, so the error is averaged over the 3×3 neighbourhood.
    float local_error = error / 9.0, min_neighbor_progress = 1.0;
    for (int index = 0; index < 9; index++) {
        if (index == 4) continue;
        ivec2 neighbor = clamp(cell + get_neighbour_offset(index), ivec2(0), grid - 1);
        vec4 neighbor_texel = texelFetch(settle_texture, neighbor, 0);
        local_error += neighbor_texel.z / 9.0;
        min_neighbor_progress = min(min_neighbor_progress, neighbor_texel.x);
    }

    vec4 previous = texelFetch(settle_texture, cell, 0);
    bool has_mask_mismatch = target_mask > 0.0 ? !is_alive(state) : get_alive_value(state) > 0.9;
    float deviation = max(abs(brightness - previous.y) / 0.05, abs(local_error) / 0.17);
    float max_progress = min(1.0 - smoothstep(1.0, 1.5, deviation), min_neighbor_progress + 0.5);
    float progress = min(previous.x + progress_increment, max_progress);
    settle_texel = vec4(has_mask_mismatch ? 0.0 : progress, brightness, error, target_mask);
}
