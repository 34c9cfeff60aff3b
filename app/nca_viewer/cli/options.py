"""The argument parser, and options that commands share. The library validates their values."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from nca_viewer.errors import sanitize_text

STYLE_OPTIONS = (
    "view",
    "theme",
    "settle",
    "decode",
    "colored",
    "brightness",
    "contrast",
    "invert",
    "ramp",
    "show_wind",
)
PREPROCESS_OPTIONS = (
    "crop",
    "contrast",
    "invert",
    "background",
    "keep",
    "drop",
    "segmenter",
    "detector",
)
TEXT_OPTIONS = "font", "color"


class Parser(argparse.ArgumentParser):
    """An argument parser with one-line errors, which indexes its options by Python keyword."""

    def __init__(self, prog: str, **kwargs: Any) -> None:
        self.repeatable_flags: dict[str, str] = {}  # Maps a repeatable flag to its list's `dest`.
        self.actions_by_keyword: dict[str, argparse.Action] = {}
        super().__init__(prog, formatter_class=argparse.RawDescriptionHelpFormatter, **kwargs)

    def add_argument(self, *names: str, **kwargs: Any) -> argparse.Action:
        """Add an argument. A flag in `repeatable_flags` collects one value for each pane."""
        if names[0] in self.repeatable_flags:
            kwargs |= {"action": "append", "default": [], "dest": self.repeatable_flags[names[0]]}
            kwargs["help"] += "; repeat it for the next pane"
        action = super().add_argument(*names, **kwargs)
        if action.option_strings:
            keyword = action.option_strings[-1].removeprefix("--").replace("-", "_")
            self.actions_by_keyword[keyword] = self.actions_by_keyword[action.dest] = action
        return action

    def error(self, message: str) -> NoReturn:
        """Print `message` as one line, and exit with status 2."""
        self.exit(2, f"{self.prog}: {sanitize_text(message)}; see {self.prog} --help\n")


def make_tuple_parser(syntax: str, *number_types: type) -> Callable[[str], tuple[Any, ...]]:
    """Return an argparse type that parses delimited numbers, one for each of `number_types`.

    `syntax`, such as WxH, describes the expected input in the error message.
    """

    def parse_tuple(text: str) -> tuple[Any, ...]:
        parts = re.split(r"[xX×:,]", text)
        try:
            return tuple(
                number_type(part) for number_type, part in zip(number_types, parts, strict=True)
            )
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected {syntax}, not {text!r}") from None

    return parse_tuple


parse_size = make_tuple_parser("WxH, such as 96x96", int, int)


def add_model_options(parser: Parser, **kwargs: Any) -> None:
    """Add the positional MODEL, with `kwargs` for `add_argument`, --pick and --rule."""
    kwargs.setdefault("help", "a bundled name, such as moss, a model file or a directory")
    parser.add_argument("model", metavar="MODEL", **kwargs)
    add_pick_option(parser)
    add_rule_option(parser)


def add_pick_option(parser: Parser) -> None:
    """Add --pick."""
    parser.add_argument(
        "--pick", metavar="NAME", help="a name or index in a directory or multi-model file"
    )


def add_rule_option(parser: Parser) -> None:
    """Add --rule."""
    help_text = "a TOML or JSON file that describes the network in a torch checkpoint"
    parser.add_argument("--rule", metavar="FILE", help=help_text)


def add_backend_option(parser: Parser) -> None:
    """Add --backend."""
    parser.add_argument("--backend", default="auto", metavar="B", help="auto, compute or fragment")


def add_grid_option(parser: Parser) -> None:
    """Add --grid."""
    parser.add_argument("--grid", type=parse_size, metavar="WxH", help="width and height in cells")


def add_view_options(
    parser: Parser, raw_help: str = "the raw network output, with no settling"
) -> None:
    """Add --view, --theme, --cells and --raw, whose help text is `raw_help`."""
    parser.add_argument("--view", metavar="V", help="braille, tones, color…; `info` lists them all")
    parser.add_argument("--theme", metavar="T", help="night, paper…; `info` lists them all")
    parser.add_argument("--raw", dest="settle", action="store_false", help=raw_help)
    cells_help = "draw the cells beneath a decoder's image"
    parser.add_argument("--cells", dest="decode", action="store_false", help=cells_help)


def add_tone_options(parser: Parser) -> None:
    """Add the tone mapping options of the dot and character views."""
    add_argument = parser.add_argument
    add_argument(
        "--colored", action="store_true", help="dots and characters in the model's own colours"
    )
    add_argument("--brightness", type=float, metavar="B", help="from -1 to 1")
    add_argument("--contrast", type=float, metavar="C", help="from 0 to 4")
    add_argument("--invert", action="store_true", help="swap light and dark")
    add_argument("--ramp", metavar="CHARACTERS", help="for the ramp view, from least ink to most")


def add_wind_options(parser: Parser) -> None:
    """Add --wind and --hide-wind."""
    parser.add_argument("--wind", type=float, metavar="W", help="from -1 to 1")
    help_text = "draw no glints or spores"
    parser.add_argument("--hide-wind", dest="show_wind", action="store_false", help=help_text)


def add_rotation_options(parser: Parser) -> None:
    """Add --rotation and --alignment."""
    add_argument = parser.add_argument
    add_argument("--rotation", type=float, metavar="DEGREES", help="rotates the gradient filters")
    add_argument("--alignment", metavar="A", help="rotation's reference: uniform, polar or bipolar")


def add_simulation_options(parser: Parser) -> None:
    """Add the wind, random seed, grid, back end and view options."""
    add_wind_options(parser)
    parser.add_argument(
        "--seed", type=int, metavar="N", help="the random seed, for a repeatable run"
    )
    add_grid_option(parser)
    add_backend_option(parser)
    add_view_options(parser)


def add_preprocess_options(parser: Parser) -> None:
    """Add the options in `PREPROCESS_OPTIONS`."""
    add_argument = parser.add_argument
    parse_crop = make_tuple_parser("L,T,R,B, such as 0.1,0,0.9,0.8", float, float, float, float)
    add_argument(
        "--crop", type=parse_crop, metavar="L,T,R,B", help="the edges to keep, each from 0 to 1"
    )
    add_argument("--contrast", type=float, metavar="C", help="from 0.25 to 4")
    add_argument("--invert", action="store_true", default=None, help="swap light and dark")
    add_argument("--background", metavar="B", help="auto (find the subject), remove, plain or keep")
    parse_point = make_tuple_parser("X,Y, such as 0.5,0.3", float, float)
    for name, region in (("keep", "foreground"), ("drop", "background")):
        help_text = f"a {region} point, with X and Y from 0 to 1; may be repeated"
        add_argument(f"--{name}", type=parse_point, action="append", metavar="X,Y", help=help_text)
    add_argument(
        "--segmenter", metavar="NAME", help="a SAM 2 model: a Hugging Face name, or a directory"
    )
    add_argument("--detector", metavar="NAME", help="a DETR ResNet-50 model, likewise")


def add_training_options(parser: Parser) -> None:
    """Add --seed and --device."""
    parser.add_argument("--seed", type=int, metavar="N", help="the random seed of the training run")
    parser.add_argument("--device", metavar="D", help="auto, cpu, cuda or mps")


def add_output_options(parser: Parser, output_help: str, required: bool = True) -> None:
    """Add --output, whose help text is `output_help`, and --force."""
    parser.add_argument("-o", "--output", required=required, metavar="FILE", help=output_help)
    parser.add_argument("--force", action="store_true", help="overwrite the file if it exists")


def get_specified_options(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return the options in `names` that are not None, so that the library's defaults apply."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def get_image_kind(arguments: argparse.Namespace) -> str:
    """Return the preset that preprocesses an image for --view and --colored."""
    return "pixels" if arguments.colored or arguments.view in ("color", "tones") else "portrait"
