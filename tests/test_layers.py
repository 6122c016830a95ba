"""Imports point down the list of layers, never up."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import shatter

ROOT = Path(shatter.__file__).parent
LAYERS = [
    {"trusted"},
    {"runtime"},
    {"inputs"},
    {"constructions", "search", "counting"},
    {"proofs"},
    {"capacity"},
    {"jobs", "learn", "testing"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
SOURCES = sorted(path for path in ROOT.rglob("*.py") if path != ROOT / "__init__.py")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def part_of(path):
    return path.relative_to(ROOT).parts[0].removesuffix(".py")


def test_imports_point_down():
    for path in SOURCES:
        for name in imports_of(path):
            top, part = [*name.split("."), None][:2]
            if top == "shatter" and part != "__version__":
                assert HEIGHT[part] <= HEIGHT[part_of(path)], f"{path} imports {name}"
                assert part != "learn" or part_of(path) in ("learn", "cli"), f"{path} imports {name}"


def test_the_trusted_base_uses_exact_libraries_only():
    used = {name.split(".")[0] for path in SOURCES if part_of(path) == "trusted" for name in imports_of(path)}
    assert used - set(sys.stdlib_module_names) == {"shatter", "numpy", "flint", "opt_einsum"}


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["verify", "--help"], {"numpy", "numba"}),
        (["check", "CERTIFICATE"], {"numba", "scipy", "shatter.search.corners", "shatter.search.tape"}),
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
