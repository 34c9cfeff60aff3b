"""`WorkerProcess`. The tests run on POSIX, so Windows' pipe handle semantics are mocked."""

import subprocess
import sys

import numpy as np
import pytest

from nca_viewer import NcaError
from nca_viewer.workers.model_loader import _load_source_job
from nca_viewer.workers.process import WorkerProcess

# On Windows, `reduction.DupHandle` duplicates a pipe's handle in the parent, where it stays open
# until the child unpickles it. This child's mock executable never unpickles it.
KILL_DURING_STARTUP = """
import multiprocessing, os, sys
from multiprocessing import reduction, resource_tracker
from nca_viewer.workers.process import WorkerProcess

resource_tracker.ensure_running()
multiprocessing.set_executable(sys.argv[1])
duplicate = reduction.DupFd
reduction.DupFd = lambda descriptor: duplicate(os.dup(descriptor))
payload = bytes(int(sys.argv[2]))
child = WorkerProcess("the job", print, payload)
child.send_request(payload)
child.kill()
print(child.future.exception())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the mock executable needs a POSIX shell")
@pytest.mark.parametrize("payload_bytes", [1, 2**23], ids=["buffered", "larger than the pipe"])
def test_worker_killed_during_startup_fails_and_lets_the_parent_exit(tmp_path, payload_bytes):
    executable = tmp_path / "stalled-python"
    executable.write_text("#!/bin/sh\nexec sleep 600\n")
    executable.chmod(0o755)
    command = [sys.executable, "-c", KILL_DURING_STARTUP, executable, str(payload_bytes)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (0, "the job stopped unexpectedly\n")


def test_worker_future_holds_the_result_the_error_or_an_unexpected_exit():
    valid_worker, invalid_worker, killed_worker = (
        WorkerProcess("the job", _load_source_job, name)
        for name in ("moss", "nothing.json", "moss")
    )
    killed_worker.kill()
    assert valid_worker.future.result().model.name == "moss"
    with pytest.raises(NcaError, match=r"no model nothing\.json"):
        invalid_worker.future.result()
    with pytest.raises(NcaError, match="the job stopped unexpectedly"):
        killed_worker.future.result()


def test_worker_receives_small_large_and_strided_arrays_intact():
    pixels = np.random.default_rng(0).integers(0, 256, (512, 600, 4), np.uint8)
    arrays = [pixels, pixels.T, pixels[::2], pixels[:0], pixels[0, 0], pixels.astype(np.float32)]
    # The job is `getattr(context, "missing", arrays)`, which returns `arrays`.
    received_arrays = WorkerProcess("the job", getattr, "missing", arrays).future.result()
    for received_array, array in zip(received_arrays, arrays, strict=True):
        np.testing.assert_array_equal(received_array, array, strict=True)


@pytest.mark.parametrize("arguments", [["script.py"], ["-m", "script"], ["-"]], ids=" ".join)
def test_worker_does_not_rerun_a_script_that_has_no_main_guard(tmp_path, arguments):
    script = """
from nca_viewer.workers.process import WorkerProcess
spec = __spec__
print(WorkerProcess("the job", callable).future.result(), __spec__ is spec)
"""
    (tmp_path / "script.py").write_text(script)
    command = [sys.executable, *arguments]
    output = subprocess.check_output(command, input=script, cwd=tmp_path, text=True, timeout=60)
    assert output == "False True\n"
