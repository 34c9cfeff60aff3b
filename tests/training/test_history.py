"""NAME.train.csv, and the plot of it."""

import csv
import math
import shutil
import threading

import numpy as np
import pytest
from PIL import Image

from nca_viewer import NcaError, load_model, plot_training, prepare_picture, train_model
from nca_viewer.training.history import HistoryWriter, read_history
from nca_viewer.training.progress import IterationRecord
from support import MOSS_IMAGE_PATH

QUICK_CONFIG = {"rollout_step_range": [2, 2], "validation": {"growth_steps": 2}}


def make_records(first, last, loss=0.5):
    return [IterationRecord(index, index / 4, loss, 0.01) for index in range(first, last + 1)]


def write_history(model_path, records, resume_path=None, overwrite=False):
    HistoryWriter(model_path, resume_path, overwrite).append_records(records)
    return model_path.with_suffix(".train.csv")


def read_column(path, name):
    with path.open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.fixture
def photo():
    return prepare_picture(MOSS_IMAGE_PATH, kind="moss", hidden=8, grid=(12, 12))


def test_train_model_writes_each_record_before_it_is_reported(photo, tmp_path):
    records, path = [], tmp_path / "m.train.csv"

    def check_file(progress):
        records.extend(progress.records)
        assert read_history(path) == records
        assert records[-1].psnr == (progress.latest_metrics and progress.latest_metrics.psnr)

    train_model(
        photo, tmp_path / "m.json", iterations=10, config=QUICK_CONFIG, on_progress=check_file
    )
    assert path.read_text().startswith("iteration,seconds,loss,learning_rate,psnr,stray_count\n")
    assert read_column(path, "iteration") == [str(index) for index in range(1, 11)]
    assert [bool(cell) for cell in read_column(path, "psnr")] == [False] * 9 + [True]


def test_resume_after_a_kill_has_the_rows_of_an_uninterrupted_run(photo, tmp_path):
    kwargs = {"iterations": 12, "seed": 1, "config": QUICK_CONFIG}
    train_model(photo, tmp_path / "whole.json", **kwargs)
    stop, path = threading.Event(), tmp_path / "m.json"
    train_model(photo, path, stop=stop, on_progress=lambda _: stop.set(), **kwargs)
    assert len(read_history(tmp_path / "m.train.csv")) == 5
    with (tmp_path / "m.train.csv").open("a") as file:  # Rows beyond the checkpoint.
        file.write("6,1.0,9.0,0.1,,\n7,1.1,9.")
    train_model(load_model(path), path, resume=path, force=True)
    for name in ("iteration", "loss", "learning_rate"):
        expected = read_column(tmp_path / "whole.train.csv", name)
        assert read_column(tmp_path / "m.train.csv", name) == expected


def test_train_model_from_a_finished_run_renames_its_history(photo, tmp_path):
    model = train_model(photo, path := tmp_path / "m.json", iterations=3, config=QUICK_CONFIG)
    train_model(model, path, resume=path, force=True, iterations=2, config=QUICK_CONFIG)
    assert read_column(tmp_path / "m.train-2.csv", "iteration") == ["1", "2", "3"]
    assert read_column(tmp_path / "m.train.csv", "iteration") == ["1", "2"]


def test_writer_resuming_into_another_output_copies_rows_and_loses_no_file(tmp_path):
    source_path = write_history(tmp_path / "a.json", make_records(1, 5))
    (tmp_path / "b.train.csv").write_text("notes")
    path = write_history(tmp_path / "b.json", make_records(4, 6, 0.25), tmp_path / "a.json")
    assert read_history(path) == make_records(1, 3) + make_records(4, 6, 0.25)
    assert read_history(source_path) == make_records(1, 5)
    assert (tmp_path / "b.train-2.csv").read_text() == "notes"


def test_writer_resuming_an_unreadable_file_renames_it(tmp_path):
    (tmp_path / "m.train.csv").write_text("iteration;loss\n1;0,5\n")
    path = write_history(tmp_path / "m.json", make_records(2, 3), tmp_path / "m.json")
    assert read_history(path) == make_records(2, 3)
    assert (tmp_path / "m.train-2.csv").read_text() == "iteration;loss\n1;0,5\n"


def test_writer_with_overwrite_leaves_one_file(tmp_path):
    write_history(tmp_path / "m.json", make_records(1, 5))
    path = write_history(tmp_path / "m.json", make_records(1, 2), overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and read_history(path) == make_records(1, 2)


def test_writer_after_a_failure_warns_once_and_writes_the_missed_rows(tmp_path, caplog):
    (directory := tmp_path / "runs").mkdir()
    writer = HistoryWriter(directory / "m.json", None, overwrite=False)
    writer.append_records(make_records(1, 2))
    directory.rename(tmp_path / "moved")
    writer.append_records(make_records(3, 3))
    writer.append_records(make_records(4, 4))
    shutil.move(tmp_path / "moved", directory)
    writer.append_records(make_records(5, 5))
    assert read_history(directory / "m.train.csv") == make_records(1, 5)
    assert len(caplog.messages) == 1 and "cannot write" in caplog.text


def test_read_history_accepts_a_byte_order_mark_and_crlf(tmp_path):
    path = write_history(tmp_path / "m.json", make_records(1, 3))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_history(path) == make_records(1, 3)


def test_plot_training_draws_each_run_with_its_label_as_text(tmp_path):
    records = [
        IterationRecord(1, 0.1, 0.5, 0.01),
        IterationRecord(2, 0.2, math.nan, 0.01, 12.5, 3),
        IterationRecord(3, 0.3, 0.25, 0.01, 20.0, 0),
    ]
    path, labels = write_history(tmp_path / "m.json", records), ["_a", r"$\frac$"]
    figure = plot_training(dict.fromkeys(labels, path), tmp_path / "plot.png")
    loss_axes, psnr_axes = figure.axes
    assert loss_axes.lines[0].get_xydata().tolist() == [[1, 0.5], [3, 0.25]]
    assert psnr_axes.lines[1].get_xydata().tolist() == [[2, 12.5], [3, 20]]
    assert loss_axes.get_yscale() == "log" and "PSNR" in psnr_axes.get_ylabel()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == labels
    assert np.asarray(Image.open(tmp_path / "plot.png")).std() > 10
    with pytest.raises(NcaError, match="already exists"):
        plot_training(path, tmp_path / "plot.png")


@pytest.mark.parametrize("loss", [-1.0, math.nan])
def test_plot_training_with_no_positive_loss_uses_a_linear_scale(tmp_path, loss):
    path = write_history(tmp_path / "m.json", make_records(1, 3, loss))
    assert plot_training(path, tmp_path / "plot.pdf").axes[0].get_yscale() == "linear"


def test_plot_training_rejects_a_file_that_is_not_a_history(tmp_path):
    with pytest.raises(NcaError, match="is not a training history"):
        plot_training(MOSS_IMAGE_PATH)
