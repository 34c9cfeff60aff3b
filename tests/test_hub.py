"""Model downloads, from a mock Hub server on the loopback interface."""

import hashlib
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants  # Imported early: it reads the environment only once.
from PIL import Image
from safetensors.numpy import save

from nca_viewer.desktop.controllers.preprocess import PreprocessController
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.hub import remove_partial_downloads
from nca_viewer.preprocess.options import PreprocessOptions
from support import CLI_COMMAND
from xvfb import wait_until

FILE_CONTENTS = {"config.json": b'{"a": 1}', "model.safetensors": save({"w": np.ones(999, "f4")})}
FETCH_SCRIPT = """
import sys
from nca_viewer import NcaError, hub
if sys.argv[1:]:
    hub.DEFAULT_TIMEOUT_SECONDS = hub.MAX_TIMEOUT_SECONDS = float(sys.argv[1])
try:
    print(hub.fetch_model("owner/model", lambda message: None))
except NcaError as error:
    sys.exit(str(error))
"""


class MockHubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if (filename := self.path.split("/")[-1]) not in FILE_CONTENTS:
            self.send_error(404)
            return
        self.server.requests.append((self.command, filename))
        if (self.command, filename) == self.server.stalled_request:
            self.server.shutdown_event.wait()
            return
        content = FILE_CONTENTS[filename]
        self.send_response(200)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        server.requests, server.stalled_request = [], None
        server.shutdown_event = threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache" / "hub"))
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
        monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1500000000")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown_event.set()
        server.shutdown()


def run_fetch_script(*arguments):
    command = [sys.executable, "-c", FETCH_SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def find_partial_files(directory):
    return list(directory.rglob("*.incomplete"))


def test_fetch_model_with_huge_timeout_variables_downloads_once(server, tmp_path):
    directory = tmp_path / run_fetch_script().stdout.strip()
    assert {path.name: path.read_bytes() for path in directory.iterdir()} == FILE_CONTENTS
    server.requests.clear()
    assert run_fetch_script().stdout.strip() == str(directory) and not server.requests


@pytest.mark.parametrize("filename", FILE_CONTENTS)
def test_fetch_model_with_a_truncated_file_downloads_it_again(server, tmp_path, filename):
    path = tmp_path / run_fetch_script().stdout.strip() / filename
    path.write_bytes(FILE_CONTENTS[filename][:-3])
    server.requests.clear()
    assert run_fetch_script().returncode == 0 and path.read_bytes() == FILE_CONTENTS[filename]
    assert [name for method, name in server.requests if method == "GET"] == [filename]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_fetch_model_with_a_stalled_server_raises_a_one_line_timeout_error(
    server, tmp_path, method
):
    server.stalled_request = method, "model.safetensors"
    (message,) = run_fetch_script("0.3").stderr.splitlines()
    assert message.startswith("owner/model could not be fetched (the request to the hub timed out")
    assert not find_partial_files(tmp_path)


def test_fetch_model_removes_partial_files_only_of_dead_processes(server, tmp_path):
    server.stalled_request = "GET", "model.safetensors"
    with subprocess.Popen([sys.executable, "-c", FETCH_SCRIPT]) as process:
        wait_until(lambda: server.stalled_request in server.requests)
        remove_partial_downloads("owner/model")
        process.kill()
    assert len(find_partial_files(tmp_path)) == 1
    server.stalled_request = None
    assert run_fetch_script().returncode == 0 and not find_partial_files(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("signal_number", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)]
)
def test_train_command_interrupted_during_a_download_leaves_no_partial_file(
    server, tmp_path, signal_number, exit_code
):
    server.stalled_request = "GET", "model.safetensors"
    Image.effect_noise((64, 64), 60).save(tmp_path / "a.png")
    with subprocess.Popen(
        [*CLI_COMMAND, "train", "a.png", "-o", "a.json"], cwd=tmp_path
    ) as process:
        wait_until(lambda: server.stalled_request in server.requests)
        assert find_partial_files(tmp_path)
        process.send_signal(signal_number)
    assert process.returncode == exit_code and not find_partial_files(tmp_path)


@pytest.mark.slow
def test_preprocess_controller_closed_during_a_download_leaves_no_partial_file(server, tmp_path):
    server.stalled_request = "GET", "model.safetensors"
    Image.effect_noise((64, 64), 60).save(tmp_path / "a.png")
    preprocessor = PreprocessController(
        get_headless_context(), str(tmp_path / "a.png"), PreprocessOptions()
    )
    wait_until(lambda: preprocessor.poll_results())
    wait_until(lambda: server.stalled_request in server.requests)
    assert find_partial_files(tmp_path)
    preprocessor.close()
    assert not find_partial_files(tmp_path)
