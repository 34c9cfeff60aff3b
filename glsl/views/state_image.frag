// For each image pixel: the decoded state, composited with the target image.
#include "views/decode.glsl"
#include "views/composite.glsl"

out vec4 pixel;

void main() {
    ivec2 coordinates = ivec2(gl_FragCoord.xy), cell = coordinates / DOTS;
    pixel = composite_target(decode_pixel(load_state(cell), coordinates - cell * DOTS), coordinates);
}
