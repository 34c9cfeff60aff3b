// Shared by the views whose marks are characters.
uniform sampler2D glyph_shapes;  // Row n: glyph n's density in 4×4 zones, one row of zones per texel.
uniform int glyph_count;

struct Patch {
    mat4 zones;  // Density, indexed [row][column].
    float mean;
    vec3 color;
};

float compute_mean(mat4 zones) { return dot(zones * vec4(1.0), vec4(1.0 / 16.0)); }

// Samples a region of `scale` times a character's size, centred on `site`.
Patch sample_patch(ivec2 site, float scale) {
    vec2 size = vec2(character_width, 2 * character_width), center = (vec2(site) + 0.5) * size;
    vec2 max_dot = vec2(image_origin + textureSize(state_image, 0)) * dots_per_pixel - 1.0, offset = vec2(0.0, size.y * scale / 16.0);
    mat4 zones;
    vec4 mean_pixel = vec4(0.0);
    for (int row = 0; row < 4; row++) {
        for (int column = 0; column < 4; column++) {
            vec2 zone_center = center + (vec2(column, row) - 1.5) / 4.0 * size * scale;
            vec4 pixel = 0.5 * (sample_dot(ivec2(clamp(zone_center - offset, vec2(0.0), max_dot))) +
                                sample_dot(ivec2(clamp(zone_center + offset, vec2(0.0), max_dot))));
            zones[row][column] = compute_density(pixel);
            mean_pixel += pixel / 16.0;
        }
    }
    return Patch(zones, compute_mean(zones), get_mark_color(mean_pixel));
}

// An unsharp mask. Characters have few grey levels, so small features such as eyes need more contrast.
Patch sample_sharpened_patch(ivec2 site) {
    Patch image_patch = sample_patch(site, 1.0);
    float detail = 1.3 * (image_patch.mean - sample_patch(site, 5.0).mean);
    detail = clamp(min(detail, image_patch.mean), -image_patch.mean, 1.0 - image_patch.mean);
    return Patch(image_patch.zones + detail, image_patch.mean + detail, image_patch.color);
}

Mark make_glyph_mark(Patch image_patch, int glyph_index) {
    return Mark(image_patch.color, float(glyph_index), 0.35 * image_patch.mean);
}
