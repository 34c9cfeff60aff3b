"""Files in formats that do not open: each is named, whatever its extension."""

import io
import json
import zipfile

import numpy as np
import pytest

from nca_viewer import NcaError, load_model
from nca_viewer.cli import main


def make_zip(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "{}")
    return file.getvalue()


def make_numpy_file(save, *arrays, **named_arrays):
    save(file := io.BytesIO(), *arrays, **named_arrays)
    return file.getvalue()


def make_safetensors_file(header_length):
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}})
    return header_length.to_bytes(8, "little") + header.ljust(header_length).encode() + bytes(4)


FILES = {
    "model.onnx": (b"\x08\x08\x12\x07pytorch\x1a\x052.1.0:\x00", "ONNX.*torch checkpoint"),
    "no-producer.onnx": (b"\x08\x0a:\x00B\x02\x10\x12", "ONNX"),
    "8000.weights.h5": (b"\x89HDF\r\n\x1a\n" + bytes(64), r"Keras.*\.json"),
    "model.keras": (make_zip("metadata.json", "config.json", "model.weights.h5"), "Keras"),
    "model.tflite": (b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
    "weights.npy": (make_numpy_file(np.save, np.ones(3)), "NumPy array.*from_torch"),
    "weights.npz": (make_numpy_file(np.savez, w1=np.ones(3)), "NumPy archive.*from_torch"),
    "rollout.npz": (make_numpy_file(np.savez_compressed, state=np.ones(3)), "NumPy archive"),
    "model.safetensors": (make_safetensors_file(64), "safetensors.*torch.save"),
    "like-pickle.safetensors": (make_safetensors_file(0x280), "safetensors"),
    "pointer.pt": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "page.json": (b"\n\n<!DOCTYPE html>\n<html>", "web page.*raw"),
}


@pytest.mark.parametrize("filename", FILES)
def test_unsupported_file_is_named_with_a_next_step(tmp_path, filename, capsys):
    data, expected_message = FILES[filename]
    for path in (tmp_path / filename, tmp_path / "download"):
        path.write_bytes(data)
        with pytest.raises(NcaError, match=f": it is .*{expected_message}"):
            load_model(path)
        assert main(["info", str(path)]) != 0 and ": it is a" in capsys.readouterr().err
