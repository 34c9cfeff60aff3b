// Particles that move with the wind. They are stateless: each position is a function of step_index.
#include "random.glsl"

uniform float particle_size;  // In screen pixels, including the trail.

flat out vec2 direction_and_opacity;  // The direction is 1 for right and -1 for left.

void main() {
    vec3 random = vec3(uvec3(3, 5, 7) * hash_uint(uint(gl_VertexID + 1)) * uvec3(1, 0x9e3779b9u, 0x7feb352du) >> 16) / 65536.0;
    float phase = fract(random.x + float(step_index & 0xfffffu) * (0.004 + 0.005 * random.z));
    float y = 1.9 * random.y - 0.95 + 0.03 * sin(9.0 * phase + 40.0 * random.x);
    gl_Position = vec4(sign(wind) * (2.0 * phase - 1.0), y, 0.0, 1.0);
    gl_PointSize = particle_size * (0.5 + 0.5 * random.z);
    float visibility = clamp(abs(wind) * float(PARTICLE_COUNT) - float(gl_VertexID), 0.0, 1.0);
    direction_and_opacity = vec2(sign(wind), visibility * min(sin(3.14 * phase) * 2.0, 1.0));
}
