import os
import resource
import subprocess
import sys

import pytest

from nca_viewer import NcaError
from nca_viewer.files import atomic_write, check_writable, make_timestamped_path, write_bytes
from support import run_cli


def test_atomic_write_keeps_the_old_file_if_the_process_is_killed(tmp_path):
    (tmp_path / "a").write_text("old")
    code = """
import os
from nca_viewer.files import atomic_write
with atomic_write("a", force=True) as file:
    file.write(b"new"), file.flush(), os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -9
    assert (tmp_path / "a").read_text() == "old"


@pytest.mark.slow
@pytest.mark.parametrize("filename", ["a.png", "a.gif", "a.webp", "a.mp4"])
def test_render_on_a_full_disk_keeps_the_old_file(tmp_path, filename):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    (tmp_path / filename).write_text("old")
    options = {
        "preexec_fn": limit_file_size,
        "env": os.environ | {"MESA_SHADER_CACHE_DISABLE": "true"},
    }
    result = run_cli(
        "render", "moss", "--steps", 40, "-o", tmp_path / filename, "--force", **options
    )
    assert result.returncode == 1
    assert "Traceback" not in result.stderr and "cannot write" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_atomic_write_raises_if_the_destination_is_created_concurrently(tmp_path):
    with pytest.raises(NcaError, match="exists"), atomic_write(tmp_path / "a"):
        (tmp_path / "a").write_text("concurrent")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["concurrent"]


@pytest.mark.parametrize("path", ["/proc/a.png", "/no/such/directory/a.png", "/dev/null", "/"])
def test_check_writable_raises_for_an_unwritable_path(path):
    with pytest.raises(NcaError, match="cannot write"):
        check_writable(path, force=True)


def test_make_timestamped_path_is_unique_and_inside_the_directory_for_an_unsafe_title(tmp_path):
    for _ in range(3):
        write_bytes(make_timestamped_path(tmp_path / "out", "../../x\0<b>", ".png"), b"")
    assert len(list((tmp_path / "out").glob("x--b-*.png"))) == 3
