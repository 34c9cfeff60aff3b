// Recomputes each tile's alive mask from the state, as if after a step in which no cell fired.
#include "step/tiles.glsl"
#include "state_textures.glsl"
#include "step/alive_mask.glsl"

out uvec4 masks;

void main() { masks = uvec4(compute_alive_mask(ivec2(gl_FragCoord.xy) - 1), 0, 0, 0); }
