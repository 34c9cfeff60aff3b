"""Handles a lost X server connection, on which Xlib exits the process from C."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nca_viewer.ui.window import is_x11

IoErrorHandler = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)


@contextmanager
def handle_display_loss(save_pending_data: Callable[[], None]) -> Iterator[None]:
    """Within the block, a lost connection calls `save_pending_data` and exits with status 1.

    The callback runs inside the Xlib call that failed, so it must use neither GLFW nor OpenGL.
    """
    if not is_x11():
        yield
        return

    def save_and_exit(_display: int) -> None:
        try:
            save_pending_data()
            os.write(2, b"nca-viewer: the connection to the X server was lost\n")
        finally:
            os._exit(1)

    set_handler = ctypes.CDLL("libX11.so.6").XSetIOErrorHandler
    set_handler.restype = IoErrorHandler
    handler = IoErrorHandler(save_and_exit)  # This reference keeps the callback alive.
    previous_handler = set_handler(handler)
    try:
        yield
    finally:
        set_handler(previous_handler)
