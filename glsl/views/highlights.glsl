// Briefly highlights a subset of the firing cells, mostly on the side where wind raises the fire rate.
#include "random.glsl"

uniform vec4 highlight_color;  // Alpha is the strength.

const uint HIGHLIGHT_STEPS = 10u;

Mark apply_highlight(Mark mark, vec2 site) {
    if (highlight_color.a == 0.0) return mark;
    ivec2 cell = ivec2(site * site_size) / DOTS;
    uint age = (step_index + hash_uint(uint(cell.y << 16 | cell.x))) % HIGHLIGHT_STEPS;
    float weight = smoothstep(-0.3, 0.6, sign(wind) * (float(2 * cell.x + 1) / float(grid.x) - 1.0));
    // This is below the cell's update probability, so every highlighted cell did fire.
    float probability = 0.85 * highlight_color.a * fire_rate * abs(wind) * weight * weight;
    if (sample_uniform(cell, make_step_key(step_index - age)) < probability) {
        float decay = 1.0 - pow(float(age) / float(HIGHLIGHT_STEPS), 2.0);
#ifdef DECODED
        decay *= 1.0 - smoothstep(0.1, 0.5, length(fract(site * site_size) - 0.5));  // Round, not a square cell.
#endif
        mark.color = mix(mark.color, highlight_color.rgb, highlight_color.a * decay);
    }
    return mark;
}
