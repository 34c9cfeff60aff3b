"""Schedules simulation steps independently of the frame rate, and measures both rates."""

import math
import time
from collections import deque
from collections.abc import Sequence

from nca_viewer.engine.automaton import Automaton
from nca_viewer.presets.preset import DEFAULT_STEP_RATE

UNLIMITED_RATE = math.inf
SLOW_MOTION_RATE = 4
FRAME_BUDGET_SECONDS = 0.03  # The maximum stepping time between two input polls.
MAX_FRAME_SECONDS = 0.5  # Callers clamp the frame time, so that a stall causes no burst of steps.


class StepScheduler:
    """Converts elapsed time into steps, within a time budget per frame."""

    def __init__(self) -> None:
        self.step_rate: float = DEFAULT_STEP_RATE
        self.is_paused = False
        self._slow_motion_step_count = 0
        self._pending_steps = 0.0
        # (timestamp, step count) for the last second.
        self._recent_frames: deque[tuple[float, int]] = deque()

    def set_step_rate(self, step_rate: float) -> None:
        """Set the target rate in steps per second, or `UNLIMITED_RATE`."""
        self.step_rate = step_rate

    def set_paused(self, is_paused: bool) -> None:
        """Set `is_paused`, which the caller checks before `run_due_steps`."""
        self.is_paused = is_paused

    def set_slow_motion_steps(self, step_count: int) -> None:
        """Limit the next `step_count` steps to `SLOW_MOTION_RATE` steps per second."""
        self._slow_motion_step_count = step_count

    def run_due_steps(self, automata: Sequence[Automaton], frame_seconds: float) -> None:
        """Run the steps due after `frame_seconds`, for at most `FRAME_BUDGET_SECONDS`."""
        step_rate = (
            min(self.step_rate, SLOW_MOTION_RATE)
            if self._slow_motion_step_count
            else self.step_rate
        )
        self._pending_steps += 1e6 if step_rate == UNLIMITED_RATE else frame_seconds * step_rate
        if any(automaton.is_busy for automaton in automata):
            self._pending_steps = min(self._pending_steps, 1)
            self.record_frame(0)
            return
        due_count, completed_count, start_time = int(self._pending_steps), 0, time.perf_counter()
        self._pending_steps -= due_count  # Steps beyond the budget are dropped, not carried over.
        while (
            completed_count < due_count
            and (elapsed_seconds := time.perf_counter() - start_time) < FRAME_BUDGET_SECONDS
        ):
            max_step_count = int(
                (FRAME_BUDGET_SECONDS - elapsed_seconds)
                * completed_count
                / max(elapsed_seconds, 1e-6)
            )
            if completed_count and not max_step_count:
                break
            step_count = max(
                min(due_count - completed_count, max_step_count, 8 * completed_count), 1
            )
            for automaton in automata:
                automaton.step(step_count)
            automata[0].wait()  # All automata share one OpenGL context.
            completed_count += step_count
            for automaton in automata:
                automaton.poll_steps(start_time + FRAME_BUDGET_SECONDS - time.perf_counter())
            if any(automaton.is_busy for automaton in automata):
                break
        self._slow_motion_step_count = max(self._slow_motion_step_count - completed_count, 0)
        self.record_frame(completed_count)

    def record_frame(self, step_count: int) -> None:
        """Add a frame that ran `step_count` steps to the rate measurements."""
        timestamp = time.perf_counter()
        self._recent_frames.append((timestamp, step_count))
        while len(self._recent_frames) > 2 and self._recent_frames[1][0] < timestamp - 1:
            self._recent_frames.popleft()

    def get_measured_rates(self) -> tuple[float, float]:
        """Return steps per second and frames per second, averaged over the last second."""
        span_seconds = (
            self._recent_frames[-1][0] - self._recent_frames[0][0] if self._recent_frames else 0
        )
        if not span_seconds:
            return 0, 0
        total_step_count = (
            sum(step_count for _, step_count in self._recent_frames) - self._recent_frames[0][1]
        )
        return total_step_count / span_seconds, (len(self._recent_frames) - 1) / span_seconds
