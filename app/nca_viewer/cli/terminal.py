"""Terminal output. File and model names are untrusted: they may contain escape codes or spaces."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import oslex

from nca_viewer.errors import sanitize_text


def print_line(line: str) -> None:
    """Print `line` with control characters replaced, and flush."""
    print(sanitize_text(line), flush=True)


class StdoutLogHandler(logging.Handler):
    """Prints log messages to stdout."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print the message of `record`, without its level or logger name."""
        print_line(record.getMessage())


def format_command(*arguments: str) -> str:
    """Return an nca-viewer command line, quoted for this platform's shell."""
    return oslex.join(["nca-viewer", *arguments])


def format_as_path(name: str) -> str:
    """Prefix a bare name with ./, so that a file named `moss` is not read as the bundled model."""
    return name if Path(name).suffix or Path(name).is_absolute() else f"./{name}"


@contextmanager
def open_progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Display a progress bar. Yields a callback that takes a caption and the completed fraction."""
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    bar_format = "{percentage:3.0f}% |{bar}| {desc}"
    progress_bar = tqdm(
        total=1, bar_format=bar_format, delay=0.1, leave=False, mininterval=0.4, miniters=0
    )

    def update_progress(caption: str, fraction: float) -> None:
        progress_bar.set_description_str(caption, refresh=False)
        progress_bar.update(min(fraction, 1) - progress_bar.n)

    with progress_bar, logging_redirect_tqdm():
        yield update_progress
