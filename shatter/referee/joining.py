"""Join the modules of this package, but for this one, into one file that runs by itself."""

import ast
import textwrap
from importlib.resources import files

from shatter import __version__

SECTIONS = (
    "fields",
    "problem",
    "arithmetic",
    "contraction",
    "rules/realising",
    "rules/refuting",
    "rules/multiplying",
    "certificate",
    "lemmas/step",
    "lemmas/networks",
    "lemmas/logarithms",
    "lemmas/lower",
    "lemmas/upper",
    "lemmas/exhaustion",
    "lemmas/variants",
    "derivation",
    "estimate",
    "program",
)
_HEAD = f'''#!/usr/bin/env python3
"""An independent checker for the certificates and derivations of shatter {__version__}.

    python check.py [--no-limit] FILE...

It needs Python 3.11 or later and nothing else, and shares no code with `shatter check`. It prints what each
file proves. The exit status is 0 if all are valid, 1 if one is not, and otherwise 2 for bad usage or for a
file that is unreadable or too large.

The sections follow two pages of shatter's manual: certificate.md and derivation.md, which define the files.
certificate.md and lemmas.md prove that what is checked here implies the claims.

'''
_RULE = "# " + "=" * 108


def source() -> str:
    """The text of the file. Each module becomes a section, headed by its docstring, and imports go on top."""
    plain = set[str]()
    named = dict[str, set[str]]()
    contents = []
    sections = []
    for number, name in enumerate(SECTIONS, 1):
        text = (files("shatter.referee") / f"{name}.py").read_text(encoding="ascii")
        module = ast.parse(text)
        imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in imports:
            if isinstance(node, ast.Import):
                plain.update(alias.name for alias in node.names)
            elif not str(node.module).startswith("shatter."):
                named.setdefault(str(node.module), set()).update(alias.name for alias in node.names)
        heading = f"{number}. {ast.get_docstring(module)}"
        contents.append(heading.splitlines()[0].partition(" (")[0].rstrip("."))
        comment = textwrap.indent(heading, "# ").replace("\n\n", "\n#\n")
        body = "\n".join(text.splitlines()[imports[-1].end_lineno :]).strip()
        sections.append(f"{_RULE}\n{comment}\n{_RULE}\n\n{body}\n")
    lines = [f"import {module}" for module in sorted(plain)]
    lines += [f"from {module} import {', '.join(sorted(named[module]))}" for module in sorted(named)]
    return "\n".join([_HEAD + "\n".join(contents), '"""\n', *lines, "\n", "\n\n".join(sections)])
