// One bit per dot, with low-discrepancy thresholds from Martin Roberts's R2 sequence.
Mark compute_mark(ivec2 site) {
    uint phase = uint(site.x) * 3242174889u + uint(site.y) * 2447445414u;
    float triangle_wave = abs(float(phase >> 8) / 8388608.0 - 1.0);
    return make_dithered_mark(site, mix(0.03, 0.97, triangle_wave));
}
