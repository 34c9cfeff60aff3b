"""A user's description of their own network: a `Rule`, and the conventions of its tensors."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike
from nca_viewer.formats.encoding import format_decode_error
from nca_viewer.formats.rule_record import RuleRecord, decode_rule
from nca_viewer.formats.table_file import open_table
from nca_viewer.model.rule import Rule

InputOrder = Literal["blocks", "interleaved"]


class Conventions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What neither a rule nor the tensors determine. None means that it is not stated."""

    input_order: InputOrder | None = None  # Filter by filter, or channel by channel.
    sine_frequency: float | tuple[float, ...] | None = None  # ω in sin(ω·x), or one for each layer.
    decoder_inputs: Literal["position_first", "position_last"] | None = None
    ignored_tensors: tuple[str, ...] = ()  # State dict keys that are not part of either network.


@dataclass(frozen=True)
class RuleDescription:
    """Everything that is needed to read a state dict."""

    rule: Rule
    conventions: Conventions
    omitted_keys: frozenset[str] = frozenset()  # The fields of `Rule` that a rule file lacks.


def resolve_rule(
    rule: Rule | PathLike | None, conventions: Mapping[str, Any]
) -> RuleDescription | None:
    """Validate a public function's `rule`, and its keywords for the fields of `Conventions`."""
    if rule is None:
        if conventions:
            raise NcaError(f"unexpected keyword {next(iter(conventions))!r} without `rule`")
        return None
    if isinstance(rule, Rule):
        return RuleDescription(rule, _convert_record(conventions, Conventions))
    if not isinstance(rule, str | os.PathLike):
        raise NcaError(f"`rule` must be a Rule or the path of a rule file, not {rule!r:.40}")
    with open_table(rule, "rule file") as table:
        return _decode_description(table | dict(conventions))


def _decode_description(table: dict[str, Any]) -> RuleDescription:
    conventions = {key: table.pop(key) for key in Conventions.__struct_fields__ if key in table}
    return RuleDescription(
        decode_rule(_convert_record(table, RuleRecord)),
        _convert_record(conventions, Conventions),
        frozenset(RuleRecord.__struct_fields__ - table.keys()),
    )


def _convert_record(table: Mapping[str, Any], record_type: type) -> Any:
    try:
        return msgspec.convert(table, record_type)
    except msgspec.ValidationError as error:
        raise NcaError(f"{format_decode_error(error)}; see docs/python.md") from error
