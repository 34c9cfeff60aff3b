"""Recognises files that are often mistaken for a model that opens, and names the next step."""

import re

from nca_viewer.errors import NcaError

CONVERSION_HINT = "pass its weights to from_torch as a dict of torch tensors (see docs/python.md)"
NUMPY_ARCHIVE_MESSAGE = f"a NumPy archive, but not a state that nca-viewer saved; {CONVERSION_HINT}"
KERAS_MESSAGE = (
    "a Keras or HDF5 file, which nca-viewer does not read; open the .json that the Growing NCA "
    f"notebook saves beside it, or {CONVERSION_HINT}"
)
ZIP_SIGNATURE = rb"PK\x03\x04(?!.*data\.pkl)"  # With data.pkl, it is a torch file.
MESSAGES_BY_SIGNATURE = {
    # A protocol buffer: the field ir_version, then the tag of another field of ModelProto.
    rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]": (
        "an ONNX model, which nca-viewer does not read; open the torch checkpoint that it was "
        f"exported from, or {CONVERSION_HINT}"
    ),
    rb"\x89HDF\r\n": KERAS_MESSAGE,
    ZIP_SIGNATURE + rb".*model\.weights\.": KERAS_MESSAGE,
    rb"....TFL3": f"a TensorFlow Lite model, which nca-viewer does not read; {CONVERSION_HINT}",
    rb"\x93NUMPY": f"a NumPy array, which nca-viewer does not read; {CONVERSION_HINT}",
    ZIP_SIGNATURE + rb".*\.npy": NUMPY_ARCHIVE_MESSAGE,
    # The 64-bit length of a JSON header, then the header.
    rb'...\0{5}\{\s*"': (
        "a safetensors file, which nca-viewer does not read; convert it with "
        "torch.save(safetensors.torch.load_file(path), new_path)"
    ),
    rb"version https://git-lfs": "a Git LFS pointer; download the model with git lfs pull",
    rb"(?i)\s*<!doctype html": "a web page; download the raw model file instead",
}


def reject_unsupported_format(data: bytes) -> None:
    """Raise an `NcaError` if the file contents `data` have a known, unsupported signature."""
    for signature, message in MESSAGES_BY_SIGNATURE.items():
        if re.match(signature, data, re.DOTALL):
            raise NcaError(f"it is {message}")
