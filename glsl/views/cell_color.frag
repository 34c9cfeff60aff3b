// The decoder's colour at each cell's centre, with no alive mask.
#include "views/decoded_pixel.glsl"

out vec4 color;

void main() { color = get_decoded_color(run_decoder(gl_FragCoord.xy), 1.0); }
