"""A fake clock for training, so that a time budget allows the same iterations on any machine.

As a script, this runs the CLI with the fake clock. After the first iteration it prints
`READY_MESSAGE` to stderr and blocks until stdin is closed, so a test can act during training.
"""

import sys

import pytest

from nca_viewer.import_setup import disable_openmp_spin_wait

SECONDS_PER_ITERATION = 0.125
READY_MESSAGE = "first iteration finished"


class IterationClock:
    """Replaces the `time` module in training. It advances only in `Trainer.run_iteration`."""

    def __init__(self):
        self.iteration_count = 0

    def monotonic(self):
        return self.iteration_count * SECONDS_PER_ITERATION


def install_iteration_clock(monkeypatch, on_first_iteration=lambda: None):
    """Patch training to use a new `IterationClock`, until `monkeypatch` is undone."""
    disable_openmp_spin_wait()  # Must precede the import of torch.
    from nca_viewer.training import job, loop, trainer

    clock, run_iteration = IterationClock(), trainer.Trainer.run_iteration

    def run_iteration_and_advance_clock(*arguments):
        statistics = run_iteration(*arguments)
        clock.iteration_count += 1
        if clock.iteration_count == 1:
            on_first_iteration()
        return statistics

    monkeypatch.setattr(trainer.Trainer, "run_iteration", run_iteration_and_advance_clock)
    monkeypatch.setattr(job, "time", clock)
    monkeypatch.setattr(loop, "time", clock)


def wait_for_stdin_close():
    print(READY_MESSAGE, file=sys.stderr, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    from nca_viewer.cli import main

    install_iteration_clock(pytest.MonkeyPatch(), wait_for_stdin_close)
    raise SystemExit(main())
