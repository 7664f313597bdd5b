"""Every notebook runs from top to bottom on synthetic data, at a small size."""

import ast
import io
import re
from pathlib import Path

import nbformat
import pytest
from PIL import Image

NOTEBOOKS = sorted((Path(__file__).parents[2] / "colab").glob("*.ipynb"))
SMALL = {
    "1_check_a_signature": {},
    "2_souza_and_transfer": {"REPLICATIONS": 1, "SYNTHETIC_WRITERS": 8},
    "3_hardness_and_prototypes": {"SYNTHETIC_WRITERS": 6},
    "4_handcrafted_two_step_and_dbn": {
        "WRITERS": 2,
        "REPLICATIONS": 1,
        "MDF_TRANSITIONS": "4",
        "MDF_BANDS": "5",
        "EPOCHS": 2,
        "IMAGE_SIZE": "16,24",
    },
    "5_training_and_benchmarks": {
        "EPOCHS": 1,
        "SYNTHETIC_WRITERS": 2,
        "JOBS": "hart_one_pass",
        "SCALE": 0.005,
        "PEERS": "none",
    },
    "6_documents": {},
}
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def tagged(path, tag):
    (cell,) = (cell for cell in code_cells(path) if tag in cell.metadata.get("tags", ()))
    return cell


def displayed(path, settings):
    """Run the cells as a kernel does, and yield the value that each ends on."""
    namespace = {}
    for cell in code_cells(path):
        module = ast.parse(cell.source)
        last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
        exec(compile(module, f"{path.name}, {cell.id}", "exec"), namespace)
        if last:
            yield eval(compile(ast.Expression(last.value), cell.id, "eval"), namespace)
        if cell == tagged(path, "parameters"):
            assert set(settings) <= set(namespace)
            namespace.update(settings)


def test_all_notebooks_are_covered_and_share_one_install_cell():
    assert [path.stem for path in NOTEBOOKS] == list(SMALL)
    assert len({tagged(path, "install").source for path in NOTEBOOKS}) == 1


@each_notebook
def test_it_is_valid_and_has_no_outputs_logic_or_address(path):
    nbformat.validate(nbformat.read(path, nbformat.NO_CONVERT))
    logic = (ast.FunctionDef, ast.ClassDef, ast.Lambda, ast.If, ast.For, ast.While, ast.Try)
    for cell in code_cells(path):
        assert not cell.outputs and cell.execution_count is None
        if cell != tagged(path, "install"):
            assert not any(isinstance(node, logic) for node in ast.walk(ast.parse(cell.source)))
    assert not re.search(r"https?://", path.read_text(encoding="utf-8"))


@each_notebook
def test_every_setting_is_a_field_of_colabs_form(path):
    for line in tagged(path, "parameters").source.splitlines():
        assert re.fullmatch(r"[A-Z_]+ = .+  # @param .+", line)


@each_notebook
def test_it_runs_and_plots(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shown = list(displayed(path, SMALL[path.stem]))
    pictures = [value._repr_png_() for value in shown if hasattr(value, "_repr_png_")]
    assert len(pictures) >= 2
    for picture in pictures:
        darkest, lightest = Image.open(io.BytesIO(picture)).convert("L").getextrema()
        assert darkest < 100 < lightest
    assert all(value._repr_html_() for value in shown if hasattr(value, "_repr_html_"))
    printed = capsys.readouterr().out
    assert "already installed" in printed and "synthetic" in printed
