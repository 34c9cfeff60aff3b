// One point over each square of a tile's slots that is in use. A browser with no GPU would
// otherwise run the network on every pixel, since it tests depth only afterwards.
#include "step/fragment_step.glsl"

uniform float depth;
uniform int point_size;  // Of a point: 2 or 4 pixels.

void main() {
    ivec2 counts = textureSize(tiles, 0) - 2;
    int first = gl_VertexID * point_size * point_size, tile_index = first >> 5, row = tile_index / counts.x;
    ivec2 tile = ivec2(tile_index - row * counts.x, row);
    vec2 center = vec2(get_slot_pixel(tile, first & 31) + point_size / 2) / vec2(counts * TILE);
    bool is_used = count_bits(load_firing_mask(tile)) > (first & 31);
    gl_Position = vec4(is_used ? 2.0 * center - 1.0 : vec2(-9.0), is_used ? 2.0 * depth - 1.0 : 9.0, 1.0);
    gl_PointSize = float(point_size);
}
