"""Overhead above the libraries' lower bound.

Each main step on `full`, in one thread, with its modules imported and its files read once before. The floor is the
profiled time in the named calls, which any program with these libraries and this model must make.
"""

import cProfile
import pstats
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, measure_min_seconds, run_command
from benchmarks.sizes import prepare_workspace
from core.analysis.embedding.projection import write_projection
from core.analysis.evidence.apa import aggregate_files
from core.explain.gene_masks import compute_gene_explanations
from core.io.contacts import ContactMatrix
from core.io.loops import read_loops
from core.models.expression.checkpoints import train_networks
from core.models.expression.predictor import get_gene_model
from core.models.expression.settings import ExpressionSettings
from core.models.expression.train import load_genes_and_split
from core.models.shared.device import use_single_thread
from core.models.silencer.predictor import SilencerModel
from core.models.silencer.train import FULL_FIT_DIRECTORY_NAME, create_run_reader, train_fold
from core.preprocessing.build.tracks import build_track_part
from core.runtime.cache import open_cache
from core.workspace.runs import current_run
from core.workspace.store import Workspace

COLUMNS = ("Step", "Time", "Floor")
# Patterns of "file:function", for functions that do not call one another.
_BACKWARD = r"'run_backward' of|optimizer.py:wrapper"
_EXPRESSION = "the network's forward and backward passes", rf"expression/networks.py:predict_members|{_BACKWARD}"
_SILENCER = (
    "the network's passes, word sums and pyfaidx",
    rf"network_default.py:(compute_hidden|classify)|torch.embedding_bag|pyfaidx/__init__.py:fetch|{_BACKWARD}",
)


def measure() -> Iterator[Row]:
    workspace = prepare_workspace("full")
    with TemporaryDirectory() as temporary_directory:
        yield _measure_contact_graph(workspace, Path(temporary_directory))
        pa.set_cpu_count(1)
        with use_single_thread(), threadpool_limits(1):
            yield from _measure_reading(workspace, Path(temporary_directory))
            yield from _measure_models(workspace, Path(temporary_directory))


def _make_row(step: str, seconds: float, floor_description: str, floor_seconds: float) -> Row:
    return Row(
        step,
        f"{seconds:.2f} s, {seconds / floor_seconds:.1f}× the floor",
        f"{floor_seconds:.2f} s: {floor_description}",
    )


def _profile_step(step: str, function: Callable[[], object], floor_description: str, pattern: str) -> Row:
    profile = cProfile.Profile()
    seconds = measure_min_seconds(lambda: profile.runcall(function), 1)
    calls = pstats.Stats(profile).stats.items()
    floor_seconds = sum(times[3] for (file, _, name), times in calls if re.search(pattern, f"{file}:{name}"))
    return _make_row(step, seconds, floor_description, floor_seconds)


def _measure_contact_graph(workspace: Workspace, directory: Path) -> Row:
    matrix = Path(shutil.copy(workspace.study.contacts, directory))
    pixels = []
    (directory / "peak.bed").write_text("chr1\t0\t100\n")
    (directory / "hic.toml").write_text(f'name = "Hi-C"\ncontacts = "{matrix.name}"\ntracks.peak = "peak.bed"\n')
    usage = run_command("build", directory / "hic.toml", "-w", directory / "workspace")
    chunks = ContactMatrix(matrix).iter_pixels("chr1", 10_000)
    floor_seconds = measure_min_seconds(lambda: pixels.extend(len(chunk.row) for chunk in chunks), 1)
    step = f"`build` of chr1's Hi-C graph, {sum(pixels) / 1e6:.0f} million pixels, in {usage.peak_gb:.1f} GB"
    return _make_row(step, usage.seconds, "reading it once through hictkpy", floor_seconds)


def _measure_reading(workspace: Workspace, directory: Path) -> Iterator[Row]:
    track = workspace.study.tracks["H3K27ac"]
    loops = workspace.study.loops[0].path
    track.paths[0].read_bytes()
    yield _profile_step(
        "Store a dense bigWig",
        lambda: build_track_part(directory, workspace, track),
        "pyBigWig's `values`",
        "'values' of",
    )
    parse_options = pyarrow.csv.ParseOptions(delimiter="\t")
    floor_seconds = measure_min_seconds(lambda: pyarrow.csv.read_csv(loops, parse_options=parse_options))
    yield _make_row(
        "Read and check the loops", measure_min_seconds(lambda: read_loops(loops)), "Arrow's CSV reader", floor_seconds
    )
    open_cache("coverage").clear()
    yield _profile_step(
        "APA of all loops, with coverage computed",
        lambda: aggregate_files(workspace.study.contacts, [loops]),
        "hictkpy",
        "contacts.py:_fetch",
    )


def _measure_models(workspace: Workspace, directory: Path) -> Iterator[Row]:
    expression, silencer = (current_run(workspace, model_type) for model_type in ("expression", "silencer"))
    settings = ExpressionSettings()
    expression_model = get_gene_model(workspace, expression)
    roles = load_genes_and_split(workspace, settings)[1].roles.iloc[:, 0]
    compute_gene_explanations(expression_model, np.arange(10), 0)
    yield _profile_step(
        "Train on expression", lambda: train_networks(directory, workspace, settings, roles), *_EXPRESSION
    )
    yield _profile_step(
        "Explain 1,000 genes", lambda: compute_gene_explanations(expression_model, np.arange(1000), 0), *_EXPRESSION
    )
    reader = create_run_reader(workspace, silencer)
    train_fold(directory, reader, 0, None)
    yield _profile_step("Train a silencer fold", lambda: train_fold(directory, reader, 0, None), *_SILENCER)
    model = SilencerModel.load(reader, silencer.folder / FULL_FIT_DIRECTORY_NAME)
    chr1 = np.flatnonzero(workspace.table("anchors")["chrom"] == "chr1")
    model.predict(chr1)
    yield _profile_step("Scan chr1", lambda: model.predict(chr1), *_SILENCER)
    yield _profile_step(
        "Embed genes, with UMAP's import and compiling",
        lambda: write_projection(directory, workspace, expression),
        "scikit-learn and UMAP",
        "projection.py:_fit_umap",
    )
