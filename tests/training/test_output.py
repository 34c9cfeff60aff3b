"""Writing the model when the output file is unavailable."""

import threading

import numpy as np
import pytest

from nca_viewer import NcaError, load_model, prepare_picture, save_model, train_model
from nca_viewer.training import output
from support import MOSS_IMAGE_PATH


def test_output_writer_on_full_disk_releases_reserved_space(moss, tmp_path, monkeypatch):
    reports = []
    train_model(moss, iterations=1, on_progress=reports.append)
    writer = output.OutputWriter(tmp_path / "m.json", force=False)
    write_bytes = output.write_bytes

    def write_if_reserve_is_released(*arguments):
        if not writer._reserve_file.closed:
            raise NcaError("No space left on device")
        write_bytes(*arguments)

    monkeypatch.setattr(output, "write_bytes", write_if_reserve_is_released)
    writer.write_model(reports[0])
    writer.raise_if_failed()
    writer.close()
    assert load_model(tmp_path / "m.json").name == "moss"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.json", "m.train.log"]


@pytest.mark.parametrize("fault", ["directory_renamed", "file_replaced"])
def test_train_model_with_output_fault_saves_fallback_copy(
    tmp_path, fault, user_directories, caplog
):
    (output_directory := tmp_path / "out").mkdir()
    output_path, reports, stop_event = output_directory / "m.json", [], threading.Event()

    def inject_fault(progress):
        reports.append(progress)
        if stop_event.is_set() or not output_path.exists():
            return
        if fault == "directory_renamed":
            output_directory.rename(tmp_path / "renamed")
        else:
            output_path.write_text("user data")
        stop_event.set()

    model = prepare_picture(MOSS_IMAGE_PATH, kind="moss")
    with pytest.raises(NcaError, match=r"were saved to .*rescued/m\.json"):
        train_model(model, output_path, minutes=0.5, on_progress=inject_fault, stop=stop_event)
    fallback_model = load_model(user_directories / "rescued" / "m.json")
    expected_codes = reports[-1].best_model.layers[1].matrix.codes
    assert np.array_equal(fallback_model.layers[1].matrix.codes, expected_codes)
    assert caplog.text.count("were saved to") == 1
    assert fault == "directory_renamed" or output_path.read_text() == "user data"


def test_train_model_with_invalid_output_raises_before_training(moss, tmp_path):
    save_model(moss, tmp_path / "m.json")
    for path, expected_message in (
        (tmp_path / "m.json", "exists"),
        (tmp_path / "missing" / "m.json", "cannot write"),
    ):
        with pytest.raises(NcaError, match=expected_message):
            train_model(moss, path, on_progress=lambda _: pytest.fail("training started"))
