"""Printing and file output for the commands. Nothing slow is imported here, so `--help` is quick."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
import typer

from core.runtime.progress import ProgressUpdate, subscribe_to_progress
from core.runtime.wording import format_count

if TYPE_CHECKING:
    import pandas as pd

    from core.workspace.runs import Run
    from core.workspace.store import Workspace

_JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS


@contextmanager
def show_progress_bars() -> Iterator[None]:
    """Report the progress of the enclosed block on stderr: bars on a terminal, otherwise one line per stage."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars = Progress(*columns, TimeElapsedColumn(), console=console, transient=True)
    task_ids: dict[str, Any] = {}

    def show_update(update: ProgressUpdate) -> None:
        if update.stage not in task_ids:
            task_ids[update.stage] = bars.add_task(update.stage)
            if not console.is_terminal:
                typer.echo(f"{update.stage}…", err=True)
        running = update.done < update.total
        bars.update(task_ids[update.stage], completed=update.done, total=update.total, visible=running)

    with subscribe_to_progress(show_update):
        if console.is_terminal:
            with bars:
                yield
        else:
            yield


def print_json(result: Any) -> None:
    """Print `result` as JSON. Accepts NumPy values, dataclasses and paths; NaN becomes null."""
    typer.echo(orjson.dumps(result, default=str, option=_JSON_OPTIONS | orjson.OPT_INDENT_2))


def print_json_list(items: Iterable[Any]) -> None:
    """Stream `items` as a JSON array, one item per line, without holding them all in memory."""
    typer.echo("[", nl=False)
    for position, item in enumerate(items):
        typer.echo((b",\n" if position else b"") + orjson.dumps(item, default=str, option=_JSON_OPTIONS), nl=False)
    typer.echo("]")


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(format_cell(value) for value in row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def print_columns(table: pd.DataFrame, headers: dict[str, str]) -> None:
    print_table(list(headers.values()), table[list(headers)].to_dict("split")["data"])


def print_regions(table: pd.DataFrame, headers: dict[str, str]) -> None:
    """Call `print_columns` with chrom, start and end combined into the column `region`."""
    from core.genome.chromosomes import Region

    labels = [Region(row.chrom, row.start, row.end).label for row in table.itertuples()]
    print_columns(table.assign(region=labels), headers)


def print_run(workspace: Workspace, run: Run, json: bool) -> None:
    if json:
        print_json({"run": run.id, "seconds": run.seconds, "metrics": run.metrics})
    else:
        typer.echo(f"Run {run.id} took {run.seconds:.0f} s{format_simulated_suffix(workspace)}.")


def format_simulated_suffix(workspace: Workspace) -> str:
    return " (simulated)" if workspace.study.simulated else ""


def validate_table_path(workspace: Workspace, path: Path | None, *inputs: object) -> None:
    """Raise if `path` (the `-o` option) lacks a table extension or is one of `inputs`. Call it before computing."""
    from core.services.export.destination import validate_output_path

    if path:
        validate_output_path(workspace, path, (".tsv", ".csv", ".txt"), [Path(str(name)) for name in inputs])


def save_table(
    workspace: Workspace, table: pd.DataFrame, path: Path | None, run_id: str | None = None, subject: str = ""
) -> None:
    """Write `table` if `path` is given, with `format_provenance` as its last column."""
    from core.services.export.description import add_source_column
    from core.services.export.spreadsheet import write_csv
    from core.services.provenance import format_provenance

    if path:
        table = add_source_column(table, format_provenance(workspace, run_id, subject))
        write_csv(table, path, "," if path.suffix.lower() == ".csv" else "\t")
        typer.echo(f"Wrote {format_count(len(table), 'row')} to {path}.", err=True)


def format_cell(value: Any) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
