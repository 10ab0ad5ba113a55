from importlib.metadata import version

import pandas as pd
import pytest

from core.models.silencer.calls import get_selected_calls


@pytest.mark.parametrize("arguments", [["links", "DEMO12"], ["scan"], ["repression", "calls"]], ids=lambda row: row[0])
def test_a_table_records_the_version_and_the_run(cli, demo, tmp_path, arguments):
    cli(*arguments, "-w", demo.path, "-o", tmp_path / "table.tsv")
    (source,) = set(pd.read_csv(tmp_path / "table.tsv", sep="\t").iloc[:, -1])
    assert f"Loopscope {version('loopscope')}" in source
    assert f"run {get_selected_calls(demo).run.id}" in source
