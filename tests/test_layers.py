"""The package has the shape that docs/reference/architecture.md describes."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import shatter

ROOT = Path(shatter.__file__).parent
PAGE = (ROOT.parent / "docs" / "reference" / "architecture.md").read_text(encoding="utf-8")
SOURCES = sorted(path for path in ROOT.rglob("*.py") if path != ROOT / "__init__.py")


def table_under(heading):
    """The names in backquotes, cell by cell, in the rows of the first table under this heading."""
    rows = re.search(rf"## {heading}\n.*?\n\|[-|]+\n(.*?)\n\n", PAGE, re.DOTALL)[1].splitlines()
    return [[re.findall(r"`([\w./]+)`", cell) for cell in row.split("|")[1:-1]] for row in rows]


DEPTH = {name: depth for depth, row in enumerate(table_under("Layers")) for name in row[0]} | {"__main__": -1}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def part_of(path):
    return path.relative_to(ROOT).parts[0].removesuffix(".py")


def module_of(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_of(path): path for path in SOURCES}
# Imports inside functions and those for type checking count too.
IMPORTED = {
    module: {
        found for name in imports_of(path) for found in (name, name.rpartition(".")[0]) if found in MODULES
    }
    for module, path in MODULES.items()
}
EDGES = [(module, other) for module, others in IMPORTED.items() for other in others]


def test_imports_point_down_and_never_sideways():
    for module, other in EDGES:
        own, theirs = module.split(".")[1], other.split(".")[1]
        assert own == theirs or DEPTH[own] < DEPTH[theirs], f"{module} imports {other}"


def test_no_imports_go_in_a_circle():
    graphlib.TopologicalSorter(IMPORTED).prepare()


def test_no_subfolders_import_each_other_in_a_circle():
    graph = {}
    for module, other in EDGES:
        if module.count(".") > 2 and other.count(".") > 2 and MODULES[module].parent != MODULES[other].parent:
            graph.setdefault(MODULES[module].parent, set()).add(MODULES[other].parent)
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    ("reader", "facts"),
    [("reading", {"ordering"}), ("lemmas.derivation", {"ordering", "cutting", "gauge", "graph", "variants"})],
)
def test_a_proof_depends_on_nothing_but_what_the_page_names(reader, facts):
    reached, stack = set(), ["shatter.checker.certificate", f"shatter.checker.{reader}"]
    while stack:
        reached.add(module := stack.pop())
        stack += IMPORTED[module] - reached
    outside = {module for module in reached if module.split(".")[1] not in ("model", "checker")}
    assert outside == {f"shatter.networks.{name}" for name in facts}
    assert all(f"{name}.py`" in PAGE.partition("## What is trusted")[2] for name in facts)
    assert any(module.startswith("shatter.checker.lemmas") for module in reached) == (reader != "reading")
    used = {name.split(".")[0] for module in reached for name in imports_of(MODULES[module])}
    assert used - set(sys.stdlib_module_names) == {"shatter", "numpy", "flint", "opt_einsum", "threadpoolctl"}


def test_the_files_that_the_page_names_exist():
    """It gives each by the end of its path."""
    folders = (ROOT, *(ROOT.parent / name for name in ("tests", "benchmarks", "runs", "witnesses")))
    paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
    named = re.findall(r"`([\w/]+(?:\.py|/))`", PAGE)
    assert len(named) > 50
    assert [name for name in named if not any(path.match(name) for path in paths)] == []


def test_the_names_in_code_that_the_page_uses_exist():
    source = "\n".join(path.read_text(encoding="utf-8") for path in SOURCES)
    named = re.findall(r"`@?([A-Za-z_][\w.]*)(?:\(\w*\))?`", PAGE)
    words = {word for name in named if not re.search(r"\.(py|json|cfg)$", name) for word in name.split(".")}
    assert "check_certificate" in words
    assert words - set(re.findall(r"\w+", source)) - set(DEPTH) == {"NUMBA_CACHE_DIR"}


def test_no_private_name_of_another_library_is_imported():
    for path in SOURCES:
        names = (name for name in imports_of(path) if not name.startswith(("shatter.", "__future__")))
        assert not [name for name in names if "._" in name], path


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["verify", "--help"], {"numpy", "numba"}),
        (["check", "CERTIFICATE"], {"numba", "scipy", "shatter.search.enumeration", "shatter.numerics.tape"}),
        (["verify", "tt", "--d", "2", "--r", "2", "--p", "3"], {"sklearn", "cvxpy", "matplotlib", "joblib"}),
    ],
)
def test_commands_load_only_what_they_need(arguments, absent, tmp_path):
    shatter.verify(shatter.network("tt", d=2, r=2, p=3), out=tmp_path / "CERTIFICATE")
    command = [sys.executable, "-X", "importtime", "-m", "shatter", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "shatter.cli.main" in loaded
    assert not loaded & absent
