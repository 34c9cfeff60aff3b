// Strokes along the image's edges, and a sparse stipple between them. Glyphs: " .|/-\".
#include "views/characters.glsl"

const float EDGE_THRESHOLD = 0.045, PI = 3.14159265;

Mark compute_mark(ivec2 site) {
    // In a small image, one character covers too few pixels to estimate a direction.
    Patch image_patch = sample_patch(site, max(1.3, 2.5 * dots_per_pixel / float(character_width)));
    mat4 zones = image_patch.zones;
    // The mean gradient in double-angle form, so that a line's two sides do not cancel.
    vec2 orientation = vec2(0.0);
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            float diagonal = zones[row + 1][column + 1] - zones[row][column];
            float antidiagonal = zones[row][column + 1] - zones[row + 1][column];
            // A zone is twice as tall as it is wide.
            vec2 gradient = vec2(diagonal + antidiagonal, (diagonal - antidiagonal) / 2.0) / 2.0;
            orientation += vec2(gradient.x * gradient.x - gradient.y * gradient.y, 2.0 * gradient.x * gradient.y) / 9.0;
        }
    }
    if (length(orientation) < EDGE_THRESHOLD * EDGE_THRESHOLD) {
        return make_glyph_mark(image_patch, int(image_patch.mean > 0.35 && (site.x + 2 * site.y) % 4 == 0));
    }
    return make_glyph_mark(image_patch, 2 + (int(atan(orientation.y, orientation.x) * 2.0 / PI + 4.5) & 3));
}
