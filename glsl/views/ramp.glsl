// Characters in order of brightness.
#include "views/characters.glsl"

Mark compute_mark(ivec2 site) {
    Patch image_patch = sample_sharpened_patch(site);
    return make_glyph_mark(image_patch, min(int(image_patch.mean * float(glyph_count) + 0.4), glyph_count - 1));
}
