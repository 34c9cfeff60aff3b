// Ordered dithering with the 4×4 Bayer matrix: one hexadecimal digit for each entry, lowest first.
Mark compute_mark(ivec2 site) {
    uint packed_rows = (site.y & 2) == 0 ? 0x6e4ca280u : 0x5d7f91b3u;
    uint entry = packed_rows >> 4 * ((site.y & 1) * 4 + (site.x & 3)) & 15u;
    return make_dithered_mark(site, (float(entry) + 0.5) / 16.0);
}
