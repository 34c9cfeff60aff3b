// The decoder: the state at any point, through a network, to that point's outputs.
// Positions are in cells from the grid's top left corner, so cell centres are at half-integers.
#include "state_textures.glsl"
#include "interpolation.glsl"
#include "network.glsl"

// Output n is parts[n / 4][n % 4], unclamped. Those that the decoder lacks are zero.
struct DecoderOutputs {
    vec4 parts[3];
};

// The maximum and the mean of the alive values at 3×3 points around `position`.
vec2 sample_alive_values(vec2 position, float spacing) {
    float max_value = 0.0, sum = 0.0;
    for (int index = 0; index < 9; index++) {
        vec2 offset = vec2(get_neighbour_offset(index)) * spacing;
        float value = get_alive_value(interpolate_state(position + offset - 0.5, MASK_WRAPS == 1));
        max_value = max(max_value, value);
        sum += value;
    }
    return vec2(max_value, sum / 9.0);
}

// The opacity that the alive mask gives the outputs at `position`.
float compute_mask(vec2 position, float pixels_per_cell) {
#if SOFT_MASK
    return smoothstep(SOFT_MASK_LOW, SOFT_MASK_HIGH, sample_alive_values(position, SOFT_MASK_SPACING).y);
#elif ALIVE_MASK
    // A pixel apart, but no closer than at the decoder's own resolution, so that zooming in does
    // not erode the outline.
    float spacing = 1.0 / clamp(pixels_per_cell, 1.0, DECODER_PIXELS_PER_CELL);
    return float(sample_alive_values(position, spacing).x > ALIVE_THRESHOLD);
#else
    return 1.0;
#endif
}

// The outputs at `position`, before `compute_mask` is applied.
DecoderOutputs run_decoder(vec2 position) {
    Cell state = interpolate_state(position - 0.5, PADDING_MODE == WRAP_PADDING);
    vec4 ramps = vec4(2.0 * fract(position.yx) - 1.0, 0.0, 0.0);
    vec4 waves = vec4(sin(3.14159265 * ramps.xy), cos(3.14159265 * ramps.xy));
    vec4 outputs[3] = vec4[3](vec4(0.0), vec4(0.0), vec4(0.0));
#include "generated_network.glsl"
#if DECODER_PAIR
    float selector = state.parts[PARTS - 1][(CHANNELS - 1) % 4];
    outputs[0] = vec4(mix(outputs[0].rgb, vec3(outputs[0].w, outputs[1].xy), selector), 0.0);
    outputs[1] = vec4(0.0);
#endif
#if DECODER_RESIDUAL
    outputs[0].rgb += state.parts[0].rgb * GAIN + OFFSET;
#endif
    return DecoderOutputs(outputs);
}
