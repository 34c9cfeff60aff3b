// The stochastic update mask: a counter-based hash of the random seed, the step index and the cell.
#include "grid.glsl"

uniform uint seed;
uniform uint step_index;
uniform float fire_rate, wind;

// The constants are those of Chris Wellons's "lowbias32" hash.
uint hash_uint(uint n) {
    n = (n ^ (n >> 16)) * 0x7feb352du;
    n = (n ^ (n >> 15)) * 0x846ca68bu;
    return n ^ (n >> 16);
}

// The key has two words, so that no step's samples are a permutation of another's.
uvec2 make_step_key(uint current_step) {
    uint first = hash_uint(hash_uint(seed + 0x9e3779b9u) + current_step);
    return uvec2(first, hash_uint(first ^ seed));
}

// Uniform in [0, 1).
float sample_uniform(ivec2 cell, uvec2 key) {
    return float(int(hash_uint(hash_uint(uint(cell.y << 16 | cell.x) ^ key.x) + key.y) >> 8)) / 16777216.0;
}

bool is_update_sampled(ivec2 cell, uvec2 key) {
    float normalized_x = float(2 * cell.x) / float(max(grid.x - 1, 1)) - 1.0;
    return sample_uniform(cell, key) < fire_rate + WIND_STRENGTH * wind * normalized_x;
}
