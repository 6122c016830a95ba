"""The bounds as a LaTeX table that needs no packages."""

from typing import Any

from shatter.structure.notation import describe

_SPECIAL = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def escape(text: str) -> str:
    """Text that typesets as itself. What is not printable ASCII is spelt as its code point."""
    spelt = (_SPECIAL.get(char, char) if " " <= char <= "~" else f"U+{ord(char):04X}" for char in text)
    return "".join(spelt).replace("--", "-{}-")


def _row(*cells: object) -> str:
    return " & ".join(escape(f"{cell:,}" if isinstance(cell, int) else str(cell)) for cell in cells) + r" \\"


def latex_table(bounds: Any) -> str:
    rows = [
        _row(name, each.lower, each.upper, f"{each.lower_reason} ({each.lower_standing})", each.upper_reason)
        for name, each in bounds.intervals.items()
    ]
    thesis = bounds.thesis
    caption = (
        f"VC- and pseudo-dimension of {describe(bounds.network)}, with {bounds.parameters:,} parameters "
        f"and dim {'' if bounds.dim_exact else 'at least '}{bounds.dim:,}."
    )
    if bounds.generalisation:
        caption += f" Theorem 10: {bounds.generalisation}."
    source = r"p{0.24\linewidth}"
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\small",
            rf"\begin{{tabular}}{{lrr{source}{source}}}",
            r"\hline",
            _row("Capacity", "Lower", "Upper", "Lower bound from", "Upper bound from"),
            r"\hline",
            *rows,
            r"\hline",
            _row("Khavari (2022)", thesis.lower or "none", thesis.upper, thesis.source or "", "Theorem 8"),
            r"\hline",
            r"\end{tabular}",
            rf"\caption{{{escape(caption)}}}",
            r"\end{table}",
        ]
    )
