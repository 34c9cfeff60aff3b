// The glyph whose density distribution best matches the image's.
#include "views/characters.glsl"

const float SHAPE_GAIN = 3.0;  // Glyphs have far more contrast than a patch of a photo.
const float TONE_WEIGHT = 24.0;

Mark compute_mark(ivec2 site) {
    Patch image_patch = sample_sharpened_patch(site);
    mat4 target_shape = (image_patch.zones - image_patch.mean) * SHAPE_GAIN;
    int best_index = 0;
    float min_cost = 1e9;
    for (int index = 0; index < glyph_count; index++) {
        mat4 shape = mat4(texelFetch(glyph_shapes, ivec2(0, index), 0), texelFetch(glyph_shapes, ivec2(1, index), 0),
                          texelFetch(glyph_shapes, ivec2(2, index), 0), texelFetch(glyph_shapes, ivec2(3, index), 0));
        float tone = compute_mean(shape), tone_error = tone - image_patch.mean;
        mat4 shape_error = shape - tone - target_shape;
        float cost = compute_mean(matrixCompMult(shape_error, shape_error)) + TONE_WEIGHT * tone_error * tone_error;
        if (cost < min_cost) {
            min_cost = cost;
            best_index = index;
        }
    }
    return make_glyph_mark(image_patch, best_index);
}
