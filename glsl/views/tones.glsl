// Quantizes each alive cell to the model's three-colour palette, and maps that to the theme's tones.
uniform vec3 palette[3];

Mark compute_mark(ivec2 site) {
    vec4 pixel = load_pixel(site);
    vec3 color = pixel.rgb / max(pixel.a, ALIVE_THRESHOLD);
    vec3 distances = vec3(distance(color, palette[0]), distance(color, palette[1]), distance(color, palette[2]));
    vec3 tone = distances.x <= min(distances.y, distances.z) ? tones[0] : distances.y <= distances.z ? tones[1] : tones[2];
    float opacity = float(pixel.a > ALIVE_THRESHOLD);
    return Mark(tone, opacity, opacity);
}
