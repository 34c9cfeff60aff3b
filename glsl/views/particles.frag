// A particle's point sprite: a disc and a fading trail.
uniform vec3 accent_color;

flat in vec2 direction_and_opacity;

out vec4 color;

void main() {
    vec2 offset = (gl_PointCoord - 0.5) * vec2(direction_and_opacity.x, 1.0) - vec2(0.4, 0.0);
    float trail = offset.x < 0.0 ? max(1.0 + offset.x / 0.9, 0.0) : 0.0;
    float coverage = max(1.0 - smoothstep(0.035, 0.075, length(offset)),
                         0.6 * trail * (1.0 - smoothstep(0.0, 0.045, abs(offset.y))));
    color = vec4(accent_color, 1.0) * coverage * direction_and_opacity.y;
}
