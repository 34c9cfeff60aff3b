"""The compared methods and their file names. The NCAs' rules are in presets/pixels.py."""

INPAINTER = "inpainter"
# Method names, and their subtitles on the contact sheet.
NCA_METHODS = {
    "local": "sees its 3×3 neighbourhood",
    "ring": "also sees a ring at distance 3",
    "position": "also knows where it is",
}
METHODS = NCA_METHODS | {INPAINTER: "diffusion; it alone is told where the hole is"}


def get_model_filename(method_name: str) -> str:
    """Return the name of the method's weights file in the study directory."""
    return method_name + (".safetensors" if method_name == INPAINTER else ".json")


def get_state_filename(method_name: str) -> str:
    """Return the name of an NCA method's state file in the study directory."""
    return method_name + ".npz"
