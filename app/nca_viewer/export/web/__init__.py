"""A model as one web page, or as one script that defines a custom element."""
