"""The OpenGL context that every simulation without a window shares."""

import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from functools import cache
from typing import Any

import moderngl

from nca_viewer.engine.gl import DRIVER_HINT, GL_VERSIONS, GLContext
from nca_viewer.errors import NcaError

MAX_DEVICE_COUNT = 16
RENDERER_ENV_VAR = "NCA_VIEWER_RENDERER"  # In the environment, which child processes inherit.

_creation_lock = threading.Lock()


def get_headless_context() -> GLContext:
    """Return the process's shared context, which is created on first use."""
    with _creation_lock:
        gl_context = _create_shared_context()
    gl_context.check_process()
    return gl_context


def set_preferred_renderer(name: str) -> None:
    """Make child processes open the device whose GL_RENDERER is `name`, if there is one.

    Each driver has its own shader cache, and EGL's first device need not be the window's.
    """
    os.environ[RENDERER_ENV_VAR] = name


@cache
def _create_shared_context() -> GLContext:
    future: Future[GLContext] = Future()

    def run_owner_thread() -> None:
        """Create the context and block: on Windows, thread exit destroys its hidden window."""
        try:
            future.set_result(_select_context())
        except Exception as error:
            future.set_exception(error)
        else:
            threading.Event().wait()

    threading.Thread(target=run_owner_thread, name="OpenGL context owner", daemon=True).start()
    return future.result()


def _select_context() -> GLContext:
    """Return a context on the preferred renderer, else on the first GPU, else in software."""
    preferred_renderer = os.environ.get(RENDERER_ENV_VAR)
    errors: list[Exception] = []
    candidates = []
    for gl_context in _create_contexts(errors):
        if gl_context.renderer_name == preferred_renderer or not (
            preferred_renderer or gl_context.is_software
        ):
            return gl_context
        candidates.append(gl_context)
    if not candidates:
        raise NcaError(f"no usable OpenGL 3.3 ({errors[0]}); {DRIVER_HINT}")
    return min(candidates, key=lambda gl_context: gl_context.is_software)


def _create_contexts(errors: list[Exception]) -> Iterator[GLContext]:
    devices: list[dict[str, Any]] = [{}]
    if sys.platform == "linux":
        devices = [{"backend": "egl", "device_index": index} for index in range(MAX_DEVICE_COUNT)]
    for device in devices:
        for major, minor in GL_VERSIONS:
            options = {"require": 100 * major + 10 * minor, "standalone": True, **device}
            try:
                context = moderngl.create_context(**options)
            except Exception as error:  # moderngl raises plain Exceptions.
                if "device index" in str(error) and device["device_index"]:
                    return
                errors.append(error)
                continue
            gl_context = GLContext(context)
            _release_from_thread(context, options)
            yield gl_context
            break


def _release_from_thread(context: moderngl.Context, options: dict[str, Any]) -> None:
    """Release a new context from the thread that created it, so that others can use it."""
    if sys.platform == "linux":
        with context:
            pass
    else:
        # On other platforms, exiting `with` restores the previous context, which is `context`.
        moderngl.create_context(**options).release()
