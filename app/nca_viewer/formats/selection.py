"""Resolves a `pick` among the names of several models."""

from collections.abc import Sequence
from difflib import get_close_matches

from nca_viewer.errors import NcaError
from nca_viewer.files import PathLike


def find_name_index(pick: str | int | None, names: Sequence[str], source: PathLike) -> int:
    """Return the index in `names` that `pick` selects. `source` labels the models in errors.

    A string is matched as a name before it is parsed as an index, since some names are numeric.
    """
    if pick is None:
        return 0
    if pick in names:
        return names.index(str(pick))
    if str(pick) in map(str, range(-len(names), len(names))):
        return int(pick) % len(names)
    close_matches = get_close_matches(str(pick), names, 1)
    hint = f"did you mean {close_matches[0]}?" if close_matches else "`nca-viewer info` lists them"
    raise NcaError(f"`pick` {pick!r} matches no model of the {len(names)} in {source}; {hint}")
