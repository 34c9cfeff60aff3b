// Copies a texture whose row 0 is at the top to the default framebuffer, whose row 0 is at the bottom.
uniform sampler2D source_texture;
uniform int height;

out vec4 color;

void main() { color = texelFetch(source_texture, ivec2(gl_FragCoord.x, float(height) - gl_FragCoord.y), 0); }
