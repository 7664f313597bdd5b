import csv

import pandas as pd
import pytest

from sigjax.reports.page import Figure, Report, Section, Table, Terms
from sigjax.reports.spreadsheet import write_csv
from sigjax.reports.style import new_figure, plain
from sigjax.reports.summaries import mean_and_deviation
from sigjax.reports.terminal import print_report
from sigjax.studies.tables import DataRecord, Tables

NAME = "<b>$\\x$ [/red] é हस्त"


@pytest.mark.filterwarnings("error::UserWarning")
def test_users_text_stays_text_on_the_page_and_in_the_terminal(tmp_path, capsys):
    figure, (axes,) = new_figure(height=1, width=2)
    axes.set_title(plain(NAME))
    table = Table(pd.DataFrame({NAME: [NAME + "\x1b[2J"]}), NAME, printed=True, remark=NAME)
    blocks = [NAME, Terms({NAME: NAME}), table, Figure("picture", figure, NAME)]
    report = Report(NAME, NAME, [Section(NAME, blocks)], Tables(notes=[NAME]))
    page = report.save(tmp_path).read_text(encoding="utf-8")
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert page.count("src=") == page.count('src="data:image/png') == 1
    assert (tmp_path / "figures/picture.png").read_bytes().startswith(b"\x89PNG")
    print_report(report)
    printed = capsys.readouterr().out
    assert NAME in printed
    assert "\x1b" not in printed


def test_a_figure_says_when_its_data_is_synthetic():
    for synthetic, label in ((True, "Synthetic data"), (False, "")):
        figure, _ = new_figure()
        tables = Tables(data=[DataRecord("set", "", "", synthetic, "")])
        Report("", "", [Section("", [Figure("picture", figure)])], tables)
        assert figure.get_supxlabel() == label


def test_a_spreadsheet_runs_no_formula(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "Zoë", None], "score": [-1.5, 2, 3, 4]})
    write_csv(frame, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        names, scores = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'@x", "Zoë", "")
    assert scores[1] == "-1.5"
    assert frame.iloc[0, 0] == "=1+1"


def test_mean_and_deviation():
    results = pd.DataFrame({"model": ["b", "b", "a"], "eer": [1.0, 3.0, 5.0]})
    summary = mean_and_deviation(results, ["model"], {"eer": "EER"})
    assert summary.to_numpy().tolist() == [["b", "2.00 (1.41)"], ["a", "5.00"]]
