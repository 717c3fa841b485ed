"""The one table formatter: every result prints through `Summary`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from math import isfinite
from textwrap import fill
from typing import Any

TEXT_WIDTH = 100


def format_number(value: float) -> str:
    """Four significant digits, in plain notation wherever that is short."""
    if not isfinite(value) or value == 0:
        return f"{value + 0.0:g}"
    if 999.95 <= abs(value) < 1e6:
        return f"{value:.0f}"
    return f"{value:#.4g}" if 1e-3 <= abs(value) < 1e6 else f"{value:.3e}"


def format_pvalue(value: float) -> str:
    if value < 1e-300:
        return "<1e-300"
    return f"{value:.1e}" if value < 1e-3 else f"{value:.4f}"


def format_df(value: float) -> str:
    return ">9999" if value >= 1e4 else f"{value:.0f}" if value >= 100 else f"{value:.1f}"


def format_columns(columns: Mapping[str, Iterable[Any]], level: float = 0.95) -> dict[str, list[str]]:
    """The columns of a result's frame, as the table of its summary. Labels and integers stay as they are."""
    percent = f"{100 * level:.6g}%"
    headings = {
        "se": "std err",
        "pvalue": "p-value",
        "lower": f"{percent} lower",
        "upper": f"{percent} upper",
        "odds_ratio": "odds ratio",
    }
    formats = {"df": format_df, "pvalue": format_pvalue}
    return {
        headings.get(name, name): [
            (formats.get(name, format_number) if isinstance(value, float) else str)(value) for value in values
        ]
        for name, values in columns.items()
    }


def format_list(items: Iterable[object], most: int = 10) -> str:
    """`a, b, c`, or the first few and a count of the rest."""
    items = list(items)
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def _one_line(text: str) -> str:
    """Users' labels may hold newlines or terminal codes, which would break the table."""
    return text if text.isprintable() else repr(text)[1:-1]


@dataclass(frozen=True, repr=False)
class Summary:
    """A title, labelled facts, a table and notes: text when printed, HTML in a notebook.

    `table` maps each heading to its formatted cells. The first column labels the rows.
    """

    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    table: Mapping[str, Sequence[str]] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def __str__(self) -> str:
        label_width = max(map(len, self.facts), default=0) + 2
        facts = [
            _wrap(value, first=f"{label}:".ljust(label_width), rest=" " * label_width)
            for label, value in self.facts.items()
        ]
        parts = [[_one_line(self.title), *facts], self._table_lines(), [_wrap(note) for note in self.notes]]
        return "\n\n".join("\n".join(part) for part in parts if part)

    __repr__ = __str__

    def _table_lines(self) -> list[str]:
        columns: list[list[str]] = []
        for heading, cells in self.table.items():
            texts = [_one_line(text) for text in (heading, *cells)]
            width = max(map(len, texts))
            columns.append([text.rjust(width) if columns else text.ljust(width) for text in texts])
        lines = ["  ".join(row) for row in zip(*columns, strict=True)]
        return [lines[0], "-" * len(lines[0]), *lines[1:]] if lines else []

    def _repr_html_(self) -> str:
        def row(cells: Iterable[str], tag: str = "td", rest: str = "right") -> str:
            html = (
                f'<{tag} style="text-align:{rest if position else "left"}">{escape(cell)}</{tag}>'
                for position, cell in enumerate(cells)
            )
            return f"<tr>{''.join(html)}</tr>"

        parts = [f"<p><strong>{escape(self.title)}</strong></p>"]
        if self.facts:
            parts.append(f"<table>{''.join(row(fact, rest='left') for fact in self.facts.items())}</table>")
        if self.table:
            body = "".join(row(cells) for cells in zip(*self.table.values(), strict=True))
            parts.append(f"<table><thead>{row(self.table, 'th')}</thead><tbody>{body}</tbody></table>")
        parts += [f"<p>{escape(note)}</p>" for note in self.notes]
        # These classes stop MathJax from reading a name such as "cost$a$" as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _wrap(text: str, first: str = "", rest: str = "") -> str:
    return fill(
        _one_line(text),
        TEXT_WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
