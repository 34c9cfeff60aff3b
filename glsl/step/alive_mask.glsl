// Computes a tile's alive mask from the state. Define `load_state` first.
uint compute_alive_mask(ivec2 tile) {
    uint alive = 0u;
    for (int bit = 0; bit < 32; bit++) {
        alive |= uint(is_alive(load_state(get_cell(tile, bit)))) << bit;
    }
    return alive;
}
