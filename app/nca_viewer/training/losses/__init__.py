"""Loss functions: reconstruction for images and decoders, and sliced Wasserstein for textures."""
