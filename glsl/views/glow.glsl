// Tints unsettled cells with the theme's accent colour, which fades as they settle.
uniform sampler2D settle_texture;
uniform float glow_strength;  // 0 if settling is off.
uniform vec3 accent_color;

vec3 apply_glow(vec3 color, vec2 site) {
    if (glow_strength == 0.0) return color;
    float progress = texelFetch(settle_texture, min(ivec2(site * site_size) / DOTS, grid - 1), 0).x;
    return mix(color, accent_color, glow_strength * (1.0 - smoothstep(0.0, 0.9, progress)));
}
