"""Every command, by size of study.

Seconds and peak GB of a new process, its imports and its workers included. A dash marks a study without the data.
`tiny` (15 Mb), `full` and `tenfold` are simulated. `full` has the papers' true size: 3 Gb, 20,000 genes, 841 motifs,
Hi-C at 10 kb with 110 million pixels on chr1, and 17 bigWigs in 20 bp steps. Eight are hard links to the others, and
one is accessibility. ENCODE's files are often two to five times larger. `tenfold` has ten times its loops and anchors.
The first run writes them, which takes 12 minutes and 6 GB. `LOOPSCOPE_STUDIES="tiny k562"` reruns only those columns.
Commands run in this order with one cache, so the first to need a derived table computes it.
The second study of `diff` and `transfer` has the same files. Commands that run a network spend 2 to 5 s importing torch
and PyG.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import run_command
from benchmarks.sizes import (
    STUDIES,
    QuerySample,
    build_timing_table,
    get_study_path,
    get_workspace_directory,
    prepare_second_study,
    use_study_cache,
)
from benchmarks.variant_speed import write_variants
from core.workspace.store import Workspace
from core.workspace.summary import summarise

COLUMNS = ("Command", *STUDIES)
Commands = dict[str, list[object]]


def measure() -> Iterator[list[str]]:
    return build_timing_table("scale", _time_study)


def _time_study(name: str) -> dict[str, str]:
    study = get_study_path(name)
    directory = get_workspace_directory(name)
    shutil.rmtree(directory, ignore_errors=True)
    with TemporaryDirectory() as temporary_directory, use_study_cache(name):
        cells = {"`build`": _time_command(name, "build", study, "-w", directory)}
        workspace = Workspace.open(directory)
        summary = vars(summarise(workspace))
        counts = {key.capitalize(): f"{summary[key]:,}" for key in ("genes", "loops", "anchors")}
        for label, arguments in _build_commands(workspace, study, Path(temporary_directory)).items():
            cells[label] = _time_command(name, *arguments)
    return counts | cells


def _time_command(name: str, *arguments: object) -> str:
    usage = run_command(*arguments)
    cell = f"{usage.seconds:.1f} s, {usage.peak_gb:.1f}"
    print(name, *arguments[:2], cell, file=sys.stderr)
    return cell


def _build_commands(workspace: Workspace, study: Path, output_directory: Path) -> Commands:
    files = workspace.study.get_files()
    sample = QuerySample.from_workspace(workspace, seed=0)
    gene, other_gene, *genes = sample.genes
    variants = write_variants(workspace, output_directory / "variants.vcf", 10_000)
    second_study = prepare_second_study(workspace)
    commands: Commands = {
        "`build`, nothing changed": ["build", study],
        "`links`, the first time: scores every gene": ["links", genes[100]],
        "`links`, 100 genes": ["links", *genes[:100]],
        "`variants`, 10,000": ["variants", variants, "-o", output_directory / "genes.tsv"],
        "`diff`": ["diff", "-w", second_study.path, "-o", output_directory / "changes.tsv"],
        **({"`train links`": ["train", "links"]} if workspace.has_part("crispr") else {}),
        "`train expression`": ["train", "expression"],
        "`transfer`": ["transfer", second_study.path],
        "`explain`, a gene": ["explain", gene],
        "`plot`, a gene": ["plot", other_gene, "-o", output_directory],
        "`explain --all`": ["explain", "--all"],
        "`marks`": ["marks"],
        "`export links`, all genes": ["export", "links", "-o", output_directory / "links.bedpe"],
        "`runs`": ["runs"],
        "`methods`": ["methods"],
    }
    if workspace.has_part("elements"):
        commands |= {
            "`train silencer`": ["train", "silencer"],
            "`scan`": ["scan"],
            "`explain-anchor`": ["explain-anchor", sample.anchors[0].label],
            "`export silencers`": ["export", "silencers", "-o", output_directory / "silencers.bed"],
            "`crispr`": ["crispr"],
            "`motifs`": ["motifs", "silencer"],
            "`states`": ["states", "silencer"],
            "`overlap`": ["overlap", "calls", "enhancer"],
            "`repression`": ["repression", "silencer"],
        }
    commands["`embed`"] = ["embed"]
    return {label: [*arguments, "-w", workspace.path] for label, arguments in commands.items()} | {
        "`inspect`, the loops": ["inspect", files["loops.1"]],
        "`apa`, all loops": ["apa", files["contacts"], files["loops.1"]],
        "`apa` again, with the coverage cached": ["apa", files["contacts"], files["loops.1"]],
    }
