// The visible channels, unmodified.
Mark compute_mark(ivec2 site) {
    vec4 pixel = clamp(load_pixel(site), 0.0, 1.0);
    return Mark(min(pixel.rgb / max(pixel.a, 1e-4), 1.0), pixel.a, pixel.a);
}
