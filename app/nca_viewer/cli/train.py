"""The `train` command: trains, resumes or fine-tunes a model, or previews its target."""

import logging
from argparse import Namespace
from pathlib import Path

from nca_viewer.cli import options
from nca_viewer.cli.terminal import StdoutLogHandler, format_as_path, print_line
from nca_viewer.errors import NcaError


def add_options(parser: options.Parser) -> None:
    """Add the arguments of `train` to `parser`."""
    from nca_viewer.presets import PRESETS
    from nca_viewer.presets.experiments import EXPERIMENTS

    add_argument = parser.add_argument
    add_argument("image", metavar="IMAGE", nargs="?", help="a JPEG, PNG, WebP, GIF, AVIF or HEIC")
    options.add_output_options(parser, "the model to write, such as me.json", required=False)
    add_argument(
        "--text", action="append", help="train on this instead of IMAGE; repeat it for more lines"
    )
    add_argument("--font", metavar="F", help="for --text: a font file, or an installed family")
    add_argument("--color", metavar="C", help="for --text: any CSS colour")
    add_argument("--kind", metavar="K", help=f"{', '.join(PRESETS)}; the first is the default")
    add_argument(
        "--rule",
        metavar="R",
        help="a TOML or JSON rule file; sharp or classic; for a texture also fine; for pixels "
        "also local, ring or position",
    )
    add_argument(
        "--experiment",
        metavar="E",
        help=f"a sprite as in Distill's paper: {', '.join(EXPERIMENTS)}",
    )
    add_argument(
        "--minutes",
        type=float,
        metavar="M",
        help="how long to train (1 to 5 by kind; up to 10 for --experiment)",
    )
    add_argument("--preview", metavar="PNG", help="write the preprocessed target, and stop")
    add_argument(
        "--resume",
        nargs="?",
        const="",
        metavar="MODEL",
        help="resume MODEL, or the -o file; with another IMAGE, fine-tune a copy",
    )
    add_argument(
        "--hidden", type=int, metavar="N", help="the network's hidden units (the kind's own)"
    )
    add_argument("--channels", type=int, metavar="N", help="the values in a cell, up to 32")
    options.add_grid_option(parser)
    add_argument(
        "--resolution", type=int, metavar="N", help="an image's longer side: 512 px, up to 2048"
    )
    options.add_preprocess_options(parser)
    add_argument(
        "--critic", metavar="NAME", help="texture and lawn: the loss's ResNet, as for --segmenter"
    )
    add_argument(
        "--crowded", action="store_true", help="moss and sprites: also train beside other instances"
    )
    options.add_training_options(parser)
    add_argument(
        "--iterations",
        type=int,
        metavar="N",
        help="instead of --minutes; with --seed, the run repeats exactly",
    )
    add_argument("--learning-rate", type=float, metavar="LR", help="the peak learning rate")
    add_argument("--batch-size", type=int, metavar="N", help="the states in an iteration")
    add_argument("--config", metavar="FILE", help="hyperparameters in TOML; flags take precedence")
    add_argument(
        "--print-config", action="store_true", help="print the hyperparameters as TOML, and stop"
    )
    add_argument("--plot", metavar="FILE", help="plot the loss and PSNR, as PNG, PDF or SVG")
    add_argument(
        "--keep-checkpoint",
        action="store_true",
        default=None,
        help="keep the optimizer and the pool after a finished run",
    )


def run_command(arguments: Namespace) -> None:
    """Build the initial model, and then train it, preview its target or print its config."""
    from nca_viewer.cli.train_config import print_config, read_config_options
    from nca_viewer.cli.train_run import run_training
    from nca_viewer.cli.train_subject import get_print_config_models, make_initial_model
    from nca_viewer.files import is_same_path, write_bytes
    from nca_viewer.formats.bundled import BUNDLED_NAMES
    from nca_viewer.formats.encoding import encode_png
    from nca_viewer.formats.file_types import detect_file_type

    _check_modes(arguments)
    resume_source = arguments.resume
    if resume_source == "":
        resume_source = arguments.output or _get_text_output_path(arguments)
        resume_source = resume_source and format_as_path(resume_source)
    is_model_file = (
        resume_source
        and resume_source not in BUNDLED_NAMES
        and detect_file_type(resume_source) == "model"
    )
    resume_path = resume_source if is_model_file else None
    config_kwargs = read_config_options(arguments)
    if arguments.print_config:
        models = get_print_config_models(arguments, resume_source, resume_path)
        print_config(models, arguments, config_kwargs)
        return
    output_path = arguments.output or resume_path or _get_text_output_path(arguments)
    if not (output_path or arguments.preview):
        raise NcaError("specify an output with -o MODEL, or --preview PNG")
    logger, handler = logging.getLogger("nca_viewer.preprocess"), StdoutLogHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        model, start = make_initial_model(
            arguments, resume_source, Path(output_path or "preview").stem
        )
    finally:
        logger.removeHandler(handler)
    if start:
        print_line(f"Fine-tuning {resume_source} on a new target.")
    if arguments.preview:
        assert model.target is not None
        if Path(arguments.preview).suffix.lower() != ".png":
            raise NcaError(f"--preview must end in .png, not {arguments.preview}")
        write_bytes(arguments.preview, encode_png(model.target), arguments.force)
        print_line(f"Wrote {arguments.preview}")
    else:
        run_training(
            model,
            str(output_path),
            arguments,
            force=arguments.force or is_same_path(resume_path, output_path),
            start=start,
            resume=None if start else resume_path,
            **config_kwargs,
        )


def _check_modes(arguments: Namespace) -> None:
    """Reject a combination of flags in which one would have no effect."""
    if arguments.text and arguments.image:
        raise NcaError("specify an IMAGE or `text`, not both")
    if not arguments.text and (
        names := options.get_specified_options(arguments, *options.TEXT_OPTIONS)
    ):
        raise NcaError(f"`{next(iter(names))}` needs `text`")
    flags = [
        f"`{name}`" for name in ("print_config", "preview", "plot") if getattr(arguments, name)
    ]
    if len(flags) > 1:
        raise NcaError(f"specify {flags[0]} or {flags[1]}, not both")
    if arguments.print_config and Path(arguments.output or "").suffix.lower() == ".toml":
        raise NcaError("`print_config` writes to standard output; omit `output`, and use > FILE")


def _get_text_output_path(arguments: Namespace) -> str | None:
    """Return the default output for --text, in the working directory: hello-world.json."""
    from nca_viewer.files import make_slug

    if not arguments.text:
        return None
    words = make_slug(" ".join(arguments.text).lower().strip()).split("-")
    return "-".join(filter(None, words)) + ".json"
