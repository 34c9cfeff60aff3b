"""Translates the Python keywords in error and log messages to the running command's flags.

Library code writes `steps`, `force=True` or `device="cpu"`, in backticks. A command that has those
options prints them as --steps, --force and --device cpu. Any other text is unchanged.
"""

import logging
import re
from argparse import Action
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os.path import realpath
from typing import Any

KEYWORD_PATTERN = re.compile(r'`(?P<keyword>\w+)(?:=(?P<value>"[^"`]*"|[\w.+-]+))?`')


class KeywordTranslator:
    """Rewrites messages for one invocation of a command.

    Args:
        actions: The command's options, by Python keyword.
        arguments: The command-line arguments. A backticked keyword that occurs in one of them, or
            in the absolute path that it resolves to, is part of a user's file name or text, and
            is never translated.
    """

    def __init__(self, actions: Mapping[str, Action], arguments: Iterable[str]) -> None:
        self._actions, self._arguments = actions, list(arguments)

    def translate_message(self, message: str) -> str:
        """Return `message` with each keyword replaced by its flag, if the command has one."""
        return KEYWORD_PATTERN.sub(self._translate_keyword, message)

    @contextmanager
    def translate_log_records(self) -> Iterator[None]:
        """In the block, translate every message that the package logs, for all handlers."""
        make_record = logging.getLogRecordFactory()

        def make_translated_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
            record = make_record(*args, **kwargs)
            if str(record.name).startswith("nca_viewer"):
                record.msg, record.args = self.translate_message(record.getMessage()), ()
            return record

        logging.setLogRecordFactory(make_translated_record)
        try:
            yield
        finally:
            logging.setLogRecordFactory(make_record)

    def _translate_keyword(self, match: re.Match[str]) -> str:
        action, value = self._actions.get(match["keyword"]), match["value"]
        if action is None or self._is_user_text(match[0]):
            return match[0]
        flag = action.option_strings[-1]
        if value is None:
            return flag
        if action.nargs == 0:  # A switch, which can express only one value.
            return flag if value == str(action.const) else match[0]
        if value == "None":
            return match[0]
        import oslex  # Lazy, to keep the CLI's startup fast.

        return flag + " " + oslex.quote(value.strip('"'))

    def _is_user_text(self, text: str) -> bool:
        for argument in self._arguments:
            with suppress(OSError, ValueError):  # The argument may not be a valid path.
                if text in argument or text in realpath(argument):
                    return True
        return False
