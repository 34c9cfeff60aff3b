// One raw channel on a diverging colour scale, compressed by tanh since hidden channels far exceed ±1.
#include "state_textures.glsl"

uniform int channel;
uniform vec3 negative_color, positive_color;

Mark compute_mark(ivec2 site) {
    float value = load_state(site / DOTS).parts[channel / 4][channel % 4];
    if (has_overflowed(vec4(value))) return Mark(positive_color, 1.0, 1.0);
    float opacity = tanh(min(abs(value), 10.0));
    return Mark(value < 0.0 ? negative_color : positive_color, opacity, opacity);
}
