"""The README and the manual: every example runs, every link leads somewhere, and the reference is complete.

The examples of a page run in order, in an empty folder with `cases/` in it.
"""

import contextlib
import doctest
import io
import math
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shatter
import shatter.learn
import shatter.testing
from shatter.batches.keys import SCHEDULING_KEYS
from shatter.checker.modular_rank import generic_rank
from shatter.cli.main import main
from shatter.commands.table import COMMANDS
from shatter.networks.gauge import useful_sizes
from shatter.runtime.options import OPTIONS, flag_of
from tests.conftest import CASES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_command(line):
    """`shatter …`, perhaps sent to a file with `>`, and perhaps marked `# exit N`; or `python FILE …`."""
    words = shlex.split(line, comments=True)
    if words[0] == "python":
        return subprocess.check_output([sys.executable, "-I", *words[1:]], text=True)
    expected = re.search(r"# exit (\d+)", line)
    end = words.index(">") if ">" in words else len(words)
    assert words[0] == "shatter", line
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = main(words[1:end])
    assert status == (int(expected[1]) if expected else 0), line
    if end < len(words):
        Path(words[end + 1]).write_text(output.getvalue())
    return output.getvalue()


def is_shown(shown, printed):
    """Whether the page's text is in the output. Times may differ, and `...` stands for any text."""

    def steady(text):
        return " ".join(re.sub(r"\d+\.\d+(?= s\b|$)", "", text, flags=re.MULTILINE).split())

    pieces = (re.escape(steady(piece)) for piece in shown.split("..."))
    return bool(re.search(".*".join(pieces), steady(printed)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(CASES, tmp_path / "cases")
    monkeypatch.chdir(tmp_path)
    names, runner = {}, doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for language, file, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file:
            Path(file).write_text(text)
        elif language == "console":
            for example in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                line, _, shown = example.partition("\n")
                assert is_shown(shown, run_command(line)), line
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            assert not runner.run(example, clear_globs=False).failed
            names = example.globs


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """What GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_file_and_a_heading():
    for page in (*PAGES, ROOT / "CHANGELOG.md", ROOT / "witnesses" / "README.md"):
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"


def test_the_readme_links_to_every_page():
    readme, *manual = PAGES
    links = set(re.findall(r"\]\(([^)#]*)", prose(readme)))
    assert {page.relative_to(ROOT).as_posix() for page in manual} <= links


def words_in_code(name):
    """The names and flags that a page of the reference sets in backticks."""
    spans = re.findall(r"`([^`]*)`", prose(ROOT / "docs" / "reference" / name))
    return set(re.findall(r"[\w-]+", " ".join(spans)))


def flags():
    """Those of the table of options, and those that a command has of its own."""
    options = {name: option for name, option in OPTIONS.items() if name not in SCHEDULING_KEYS}
    for verb in COMMANDS.values():
        for command in (verb, *verb.subcommands.values()):
            options |= command.own
    named = {flag_of(name) for name, option in options.items() if not option.positional}
    return named | {flag_of(f"no_{name}") for name, option in options.items() if option.negatable}


def test_the_reference_has_every_command_and_option_and_no_other():
    words = words_in_code("commands.md")
    assert set(COMMANDS) <= words
    assert {word for word in words if word.startswith("--")} == flags() | {"--help"}
    assert set(SCHEDULING_KEYS) <= words_in_code("files.md")


@pytest.mark.parametrize("package", [shatter, shatter.testing, shatter.learn], ids=lambda one: one.__name__)
def test_the_reference_has_every_public_name(package):
    assert set(package.__all__) <= words_in_code("python.md")


def test_ci_runs_the_readmes_test_command():
    (command,) = (line for line in PAGES[0].read_text(encoding="utf-8").splitlines() if " -m pytest" in line)
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"example:\n  shatter {command}" in capsys.readouterr().out


def test_the_readmes_table_of_bounds_is_what_bounds_gives():
    families = {"tensor train": "tt", "tensor ring": "tr", "hierarchical Tucker": "ht", "CP": "cp"}
    rows = re.findall(
        r"^\| ([\w ]+), (d = .*?) \| (.*) \| (.*) \|$", PAGES[0].read_text("utf-8"), re.MULTILINE
    )
    assert len(rows) > 5
    for name, sizes, theirs, ours in rows:
        keywords = {key: int(value) for key, value in re.findall(r"(\w) = (\d+)", sizes)}
        found = shatter.bounds(shatter.network(families.get(name, "rank-one"), **keywords))
        thesis, dense = found.thesis, found.vc["dense"]
        assert ours == f"{dense.lower:,} to {dense.upper:,}"
        assert theirs == f"{f'{thesis.lower:,} to' if thesis.lower else 'at most'} {thesis.upper:,}"


def test_the_readmes_theorem_counts_parameters_at_useful_sizes():
    """With r > d the bonds near the leaves cannot be filled, and their parameters add nothing to dim."""
    tree = shatter.network("ht", d=2, r=4, p=8)

    def less_the_gauge(sizes):
        bonds = set(range(len(sizes))) - set(tree.output)
        parameters = sum(math.prod(sizes[index] for index in core) for core in tree.cores)
        return parameters - sum(sizes[bond] ** 2 for bond in bonds)

    dim = generic_rank(tree, 2**8)
    assert less_the_gauge(useful_sizes(tree)) == dim < less_the_gauge(tree.sizes)
    assert "useful size" in PAGES[0].read_text("utf-8").split("**Theorem.**")[0]
