// Evaluates a view once per site. Screen, SVG and text output all read these marks, so they agree.
#include "views/view.glsl"
#include "selected_view.glsl"
#include "views/glow.glsl"
#include "views/highlights.glsl"

uniform ivec2 first_site;

layout(location = 0) out vec4 mark_texel;
layout(location = 1) out vec4 coverage_texel;

void main() {
    vec2 site = gl_FragCoord.xy + vec2(first_site);
    Mark mark = apply_highlight(compute_mark(ivec2(site)), site);
    mark.color = apply_glow(mark.color, site);
    mark_texel = GLYPHS == 1 ? vec4(mark.color, mark.value / 255.0) : vec4(mark.color, 1.0) * mark.value;
    coverage_texel = vec4(mark.color, 1.0) * mark.coverage;
}
