"""Saves a texture painting as a state file when its pane or the window closes, or is replaced."""

from functools import partial
from pathlib import Path

from nca_viewer.desktop.capture.save_queue import SaveQueue
from nca_viewer.desktop.library.recent_files import add_recent_file
from nca_viewer.formats import state
from nca_viewer.session.pane_group import PaneGroup
from nca_viewer.session.pane_state import PaneState


class PaintingAutosave:
    """Keeps a host copy of each painting, since losing the display also loses GPU memory."""

    def __init__(self, pane_group: PaneGroup, save_queue: SaveQueue) -> None:
        self._pane_group, self._save_queue = pane_group, save_queue
        # The bytes are from `hash_painting`.
        self._host_copies: dict[PaneState, tuple[bytes, state.SavedState]] = {}
        self._saved_hashes: set[bytes] = set()

    def sync_paintings(self) -> None:
        """Copy changed paintings, and save those of removed panes.

        Call between strokes, since copying a large grid is slow.
        """
        panes = self._pane_group.panes
        removed_panes = [pane for pane in self._host_copies if pane not in panes]
        for pane in (*removed_panes, *(pane for pane in panes if pane.has_new_painting)):
            self._copy_painting(pane)
        copies = dict(
            self._host_copies.pop(pane) for pane in removed_panes if pane in self._host_copies
        )
        for painting_hash, _ in self._host_copies.values():  # An open pane still has these.
            copies.pop(painting_hash, None)
        self._save_unsaved_copies(copies)

    def close(self) -> None:
        """Save every unsaved painting, with the latest cell state."""
        self._pane_group.history.return_to_present()
        self.sync_paintings()
        for pane in list(self._host_copies):
            self._copy_painting(pane)
        self.save_copies()

    def save_copies(self) -> None:
        """Save each painting's host copy, from its last stroke. This makes no OpenGL call."""
        self._save_unsaved_copies(dict(self._host_copies.values()))

    def save_state(self, pane: PaneState) -> None:
        """Save the state of `pane`, for any model. Its painting then needs no autosave."""
        saved_state = pane.simulation.get_saved_state()
        write_file = partial(self._write_state, pane.hash_painting(), saved_state)
        self._save_queue.submit_write(saved_state.model.name, state.STATE_SUFFIX, write_file)

    def _copy_painting(self, pane: PaneState) -> None:
        if pane.loaded_painting_hash:
            self._saved_hashes.add(pane.loaded_painting_hash)
        painting_hash = pane.hash_painting()
        pane.mark_painting_copied()
        if painting_hash:
            self._host_copies[pane] = painting_hash, pane.simulation.get_saved_state()
        else:
            self._host_copies.pop(pane, None)

    def _save_unsaved_copies(self, copies: dict[bytes, state.SavedState]) -> None:
        for painting_hash, saved_state in copies.items():
            if painting_hash not in self._saved_hashes:
                write_file = partial(self._write_state, painting_hash, saved_state)
                self._save_queue.submit_write(
                    saved_state.model.name, state.STATE_SUFFIX, write_file
                )

    def _write_state(
        self, painting_hash: bytes | None, saved_state: state.SavedState, path: Path
    ) -> None:
        state.write_state(saved_state, path)
        if painting_hash:
            self._saved_hashes.add(painting_hash)
            add_recent_file(path)
