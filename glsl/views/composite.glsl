// By display mode: the decoded pixel, blended into the target by its cell's settling progress; the
// target; or their difference.
uniform sampler2D settle_texture;
uniform bool is_settling;
uniform int display_mode;  // An index into DISPLAY_MODES in views/style.py.

const int PHOTO_MODE = 1, DIFFERENCE_MODE = 2;
const float DIFFERENCE_GAIN = 4.0;

vec4 composite_target(vec4 decoded, ivec2 coordinates) {
    if (display_mode == PHOTO_MODE) return load_target_pixel(coordinates);
    if (display_mode == DIFFERENCE_MODE) {
        vec4 target = load_target_pixel(coordinates);
        float alpha = max(clamp(decoded.a, 0.0, 1.0), target.a);
        return vec4(DIFFERENCE_GAIN * abs(clamp(decoded.rgb, 0.0, 1.0) - target.rgb), alpha);
    }
    if (!is_settling) return decoded;
    vec4 settle_texel = texelFetch(settle_texture, coordinates / DOTS, 0);
    return mix(decoded, load_target_pixel(coordinates) * settle_texel.w, smoothstep(0.0, 1.0, settle_texel.x));
}
