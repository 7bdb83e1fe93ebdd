"""Tables as Markdown, LaTeX and plain text. Users' text stays text in each."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, isfinite, log10
from textwrap import wrap

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "},
    **{"†": r"\dag{}", "‡": r"\ddag{}", "²": r"$^2$", "±": r"$\pm$", "≤": r"$\leq$", "≥": r"$\geq$", "−": "$-$"},  # noqa: RUF001
    **{
        unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}"): rf"$\{name}$"
        for name in _GREEK.split()
    },
}
_SMALL = 1e-4  # below this a number gets an exponent
_NARROW = 70  # characters; a wider LaTeX table puts details on lines of their own, and stacks its headings' words


@dataclass(frozen=True)
class Entry:
    """One cell: a value, and a detail such as its error, which is set in brackets."""

    text: str
    detail: str = ""
    bold: bool = False

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its files; a table without one is on the page only."""

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    keys: int = 1  # the leading columns that name a row

    @property
    def entries(self) -> list[list[Entry]]:
        return [[cell if isinstance(cell, Entry) else Entry(spelled(cell)) for cell in row] for row in self.rows]

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return f"| {' | '.join(cells)} |\n"

        rules = [":--" if column < self.keys else "--:" for column in range(len(self.header))]
        body = [
            [f"**{markdown(str(cell))}**" if cell.bold else markdown(str(cell)) for cell in row] for row in self.entries
        ]
        return f"{markdown(self.caption)}\n\n" + "".join(map(line, [list(map(markdown, self.header)), rules, *body]))

    def latex(self) -> str:
        """A float that needs only the package booktabs."""
        wide, lines = max(map(len, self.plain().splitlines())) > _NARROW, []
        header = [_stacked(name) if wide else latex(name) for name in self.header]
        for row in self.entries:
            values = [latex(cell.text if wide else str(cell)) for cell in row]
            lines.append(
                [rf"\textbf{{{value}}}" if cell.bold else value for value, cell in zip(values, row, strict=True)]
            )
            if wide and any(cell.detail for cell in row):
                lines.append([latex(f"({cell.detail})") if cell.detail else "" for cell in row])
        head, *body = (" & ".join(line) + r" \\" for line in [header, *lines])
        return "\n".join(
            [
                r"\begin{table}[htbp]",
                rf"\caption{{{latex(self.caption)}}}\label{{tab:{self.name}}}",
                r"\centering" + (r"\scriptsize\setlength{\tabcolsep}{2pt}" if wide else r"\small"),
                rf"\begin{{tabular}}{{{'l' * self.keys}{'r' * (len(self.header) - self.keys)}}}",
                *(r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", "\\end{table}\n"),
            ]
        )

    def plain(self) -> str:
        lines = [list(self.header), *([f"{cell}*" if cell.bold else str(cell) for cell in row] for row in self.entries)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _stacked(heading: str) -> str:
    lines = [line for part in re.split(r"(?<=[._])(?=\D)", heading) for line in wrap(part, 12, break_long_words=False)]
    return r"\shortstack{" + r"\\".join(map(latex, lines)) + "}" if len(heading) > 9 else latex(heading)


def latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def spelled(value: object) -> str:
    """A setting or a count as text."""
    if isinstance(value, float):
        return f"{value:.6g}" if isfinite(value) else "-"
    return str(value)


def with_error(value: float, error: float) -> tuple[str, str]:
    """A value and its error, both to the error's second significant digit."""
    if not (isfinite(value) and isfinite(error) and error > 1e-9 * abs(value)):
        return (f"{value:.4g}" if isfinite(value) else "-"), ""
    if 0 < abs(value) < _SMALL:
        return f"{value:.3g}", f"{error:.2g}"
    decimals = max(0, 1 - floor(log10(float(f"{error:.2g}"))))
    return f"{value:z.{decimals}f}", f"{error:.{decimals}f}"
