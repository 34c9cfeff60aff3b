"""Output formats: static images, text, animations and web pages."""
