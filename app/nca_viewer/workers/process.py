"""Runs a job in a child process. Compilation and imports hold the GIL for seconds."""

import logging
import multiprocessing
import os
import pickle
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from nca_viewer.errors import NcaError, format_error
from nca_viewer.signals import intercept_signals

T = TypeVar("T")

_start_lock = threading.Lock()


@dataclass(frozen=True)
class WorkerContext:
    """A job's connection to its parent process."""

    send_message: Callable[[object], None]
    requests: "SimpleQueue[Any]"  # The values passed to `send_request`, and then None.
    stop_event: threading.Event  # Also set by a signal, or when the parent exits.


class WorkerProcess(Generic[T]):
    """Runs `job(context, *arguments)` in a child process. Only waiting on `future` blocks."""

    def __init__(self, name: str, job: Callable[..., T], *arguments: object) -> None:
        """Start the process. `name` identifies it in error messages."""
        self.messages: deque[Any] = deque()
        self.future: Future[T] = Future()  # Completes after the process exits.
        # Sending uses a thread, since a full pipe blocks.
        self.is_stopping, self._send_executor = False, ThreadPoolExecutor(1)
        spawn_context = multiprocessing.get_context("spawn")  # A fork would inherit the GL context.
        (data_pipe, worker_data_pipe), (worker_control_pipe, self._control_pipe) = (
            spawn_context.Pipe(),
            spawn_context.Pipe(duplex=False),
        )
        self._process = spawn_context.Process(
            target=_run_worker, args=(worker_data_pipe, worker_control_pipe), name=name
        )
        with _skip_main_import():
            self._process.start()
        worker_data_pipe.close()
        worker_control_pipe.close()
        self._startup_ended = threading.Event()
        self._send_executor.submit(self._startup_ended.wait)  # Requests wait for the handshake.
        threading.Thread(
            target=self._run_listener, args=(data_pipe, job, arguments), daemon=True
        ).start()

    def send_request(self, request: object) -> None:
        """Queue the picklable `request` for the job's `context.requests`."""
        # If the process has exited, `future` holds the cause.
        self._send_executor.submit(self._control_pipe.send, request)

    def request_stop(self) -> None:
        """Set the job's `context.stop_event`, after any queued requests."""
        self.is_stopping = True
        self._send_executor.submit(self._control_pipe.close)

    def kill(self) -> None:
        """Terminate the process immediately, without waiting for it."""
        self._process.kill()

    def _run_listener(self, data_pipe: Connection, job: object, arguments: object) -> None:
        """Send the job, collect its messages, and complete `future` when the process exits."""
        message_type = "message"
        payload: Any = None
        try:
            self._wait_for_handshake(data_pipe)
            _PickleStream(data_pipe).send_value((job, arguments))
            while message_type == "message":
                message_type, payload = self._receive_message(data_pipe)
                if message_type == "message":
                    self.messages.append(payload)
        except Exception:
            message_type, payload = "error", NcaError(f"{self._process.name} stopped unexpectedly")
        data_pipe.close()
        self._process.join()
        if message_type == "error":
            self.future.set_exception(payload)
        else:
            self.future.set_result(payload)

    def _wait_for_handshake(self, data_pipe: Connection) -> None:
        """Block until the child owns its ends of both pipes. Nothing may be sent earlier.

        On Windows the parent holds duplicates of them until then. If the child is killed first,
        those stay open, so a receive never gets EOF and a large send blocks indefinitely.
        """
        try:
            self._receive_message(data_pipe)
        except Exception:
            self._control_pipe.close()
            raise
        finally:
            self._startup_ended.set()

    def _receive_message(self, data_pipe: Connection) -> Any:
        """Return the next message. Raises EOFError if the process exits without sending one."""
        wait([data_pipe, self._process.sentinel])
        if not data_pipe.poll():
            raise EOFError
        return data_pipe.recv()


@dataclass(frozen=True)
class _PickleStream:
    """Pickles straight into a pipe. `Connection.send` would copy a large array, holding the GIL."""

    pipe: Connection

    def write(self, chunk: Any) -> None:
        self.pipe.send_bytes(pickle.PickleBuffer(chunk).raw())

    def send_value(self, value: object) -> None:
        pickle.dump(value, self, protocol=5)
        self.write(b"")

    def receive_value(self) -> Any:
        return pickle.loads(b"".join(iter(self.pipe.recv_bytes, b"")))


@contextmanager
def _skip_main_import() -> Iterator[None]:
    """In the block, a spawned process does not run the user's script, which may have no guard.

    multiprocessing never imports a main module whose spec is named "__main__".
    """
    main_module = sys.modules["__main__"]
    with _start_lock:
        original_spec = getattr(main_module, "__spec__", None)
        main_module.__spec__ = ModuleSpec("__main__", None)
        try:
            yield
        finally:
            main_module.__spec__ = original_spec


def prepare_background_worker() -> None:
    """Lower the calling worker's CPU priority below the window's, and silence its warnings."""
    logging.disable(logging.WARNING)  # An assumed rule is reported when the user opens its file.
    if sys.platform != "win32":
        os.nice(10)


def _run_worker(data_pipe: Connection, control_pipe: Connection) -> None:
    """The child's entry point: receive the job, run it, and send its result or error."""
    stop_event, requests = threading.Event(), SimpleQueue[Any]()

    def send_to_parent(message_type: str, payload: object) -> None:
        with suppress(OSError):
            data_pipe.send((message_type, payload))

    def receive_requests() -> None:
        with suppress(EOFError, OSError):
            while True:
                requests.put(control_pipe.recv())
        stop_event.set()
        requests.put(None)

    with intercept_signals(stop_event.set):
        try:
            send_to_parent("handshake", None)
            job, arguments = _PickleStream(data_pipe).receive_value()
            # Starts after unpickling has imported the job's modules.
            threading.Thread(target=receive_requests, daemon=True).start()
            context = WorkerContext(
                lambda message: send_to_parent("message", message), requests, stop_event
            )
            send_to_parent("result", job(context, *arguments))
        except (NcaError, MemoryError) as error:
            send_to_parent("error", NcaError(format_error(error)))
        except Exception:
            send_to_parent("error", RuntimeError(traceback.format_exc()))
    os._exit(0)  # Skip interpreter shutdown: unloading torch would delay the parent.
