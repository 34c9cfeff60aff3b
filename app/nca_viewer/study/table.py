"""The study's results table, as JSON-compatible rows and as Markdown."""

from typing import Any

from prettytable import PrettyTable, TableStyle

from nca_viewer.study.evaluation import TIMED_DAMAGE_NAME, MethodResult
from nca_viewer.study.methods import INPAINTER

ResultRow = dict[str, Any]

TABLE_FOOTNOTE = "The inpainter is told where the hole is. The automata are not."


def make_result_row(
    method_name: str,
    parameter_count: int,
    file_bytes: int,
    training_seconds: float,
    result: MethodResult,
) -> ResultRow:
    """Return one method's row. `compare` documents its keys, which study.json also stores."""
    repair_seconds = result.repairs[TIMED_DAMAGE_NAME].duration_seconds
    return {
        "contender": method_name,
        "parameters": parameter_count,
        "file_bytes": file_bytes,
        "training_seconds": round(training_seconds, 1),
        "psnr": {damage_name: repair.psnr for damage_name, repair in result.repairs.items()},
        "repair_seconds": repair_seconds and round(repair_seconds, 3),
        "strays": max(repair.stray_cell_count for repair in result.repairs.values()),
        "grows_from_seeds": result.grows_from_seeds,
        "is_told_the_hole": method_name == INPAINTER,
    }


def format_markdown_table(rows: list[ResultRow]) -> str:
    """Format `rows` as a Markdown table with one column for each method."""
    columns = [_format_metrics(row) for row in rows]
    table = PrettyTable()
    table.set_style(TableStyle.MARKDOWN)
    table.add_column("", [*columns[0]], align="l")
    for row, column in zip(rows, columns, strict=True):
        table.add_column(row["contender"], [*column.values()], align="r")
    return f"{table}\n\n{TABLE_FOOTNOTE}\n"


def _format_metrics(row: ResultRow) -> dict[str, str]:
    """Return the formatted values of `row`, by label."""
    repair_seconds = row["repair_seconds"]
    return {
        "parameters": f"{row['parameters']:,}",
        "file, KB": f"{row['file_bytes'] / 1000:,.0f}",
        "training, s": f"{row['training_seconds']:.0f}",
        **{f"PSNR, {damage_name}": f"{psnr:.1f}" for damage_name, psnr in row["psnr"].items()},
        "seconds a repair": "never" if repair_seconds is None else f"{repair_seconds:.2f}",
        "strays": f"{row['strays']:,}",
        "grows from seeds": "yes" if row["grows_from_seeds"] else "no",
    }
