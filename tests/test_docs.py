"""The manual's examples run, its commands parse, and its links lead somewhere.

A page's Python blocks run in order, in a temporary folder that holds the synthetic files which
getting-started.md makes. A block that mentions DATA needs real data, and is only compiled.
"""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

import sigjax
from sigjax.cli.experiment.flags import parse_flags
from sigjax.cli.main import COMMANDS, _parser, main
from sigjax.features import extractor

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(
    r"(?:^|&& |\$ |/|=\S+ )(python3? -m experiments\.\w+.*|sigjax [a-z]+(?: .*)?)$"
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, languages):
    found = FENCE.findall(page.read_text(encoding="utf-8"))
    return [
        re.sub(f"(?m)^{indent}", "", text)
        for indent, language, text in found
        if language in languages
    ]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def shell_lines(page):
    return "".join(blocks(page, ("", "sh", "bash", "console"))).replace("\\\n", " ").splitlines()


def commands(lines):
    for line in lines:
        if found := COMMAND.search(line.strip()):
            yield shlex.split(re.split(r" (?:\||>|&&) ", found[1])[0], comments=True)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SIGJAX_GALLERY", str(tmp_path / "default_gallery"))
    monkeypatch.setattr(extractor, "_FACTORIES", dict(extractor._FACTORIES))
    return tmp_path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("files")
    sigjax.save_dataset(sigjax.synthetic_signatures(8, 6, 3), root / "signatures")
    shutil.copytree(root / "signatures/1/genuine", root / "references")
    (root / "references/06.png").rename(root / "questioned.png")
    return root


@each_page
def test_python_examples_run(page, folder, files):
    shutil.copytree(files, folder, dirs_exist_ok=True)
    namespace = {"__name__": "example"}
    for number, block in enumerate(blocks(page, ("python", "pycon")), 1):
        name = f"{page.name}, block {number}"
        if block.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block, namespace, name, name, 0)
            assert not doctest.DocTestRunner().run(test).failed
        elif "DATA" in block:
            compile(block, name, "exec")
        else:
            exec(compile(block, name, "exec"), namespace)


def test_the_first_commands_run(folder, capsys):
    lines = shell_lines(ROOT / "docs" / "getting-started.md")
    (make_files,) = (shlex.split(line)[2] for line in lines if "save_dataset" in line)
    exec(make_files, {})
    for program, *words in commands(line for line in lines if "DATA" not in line):
        if program == "sigjax":
            assert main(words) in (0, 1), capsys.readouterr().err
    assert (folder / "verify.png").exists()


@each_page
def test_commands_parse(page):
    inline = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]
    for lines, is_whole in ((shell_lines(page), True), (inline, False)):
        for words in commands(lines):
            if words[0] == "sigjax":
                check_command(words[1], words[2:], is_whole)
            elif not words[2].partition(".")[2].isupper():  # experiments.NAME
                experiment = importlib.import_module(words[2]).main.__self__
                parse_flags(experiment.config_type, [w for w in words[3:] if w != "--help"])


def check_command(name, words, is_whole):
    assert name in COMMANDS
    if is_whole and "--help" not in words:
        _parser(name).parse_args([name, *words])
        return
    # A sentence may name a command with a flag or two, and leave out what it requires.
    (subcommands,) = _parser(name)._subparsers._group_actions
    known = re.findall(r"--[\w-]+", subcommands.choices[name].format_help())
    assert {word.partition("=")[0] for word in words if word.startswith("--")} <= set(known)


@each_page
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"\w+:", link):
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)
    assert not broken
