"""Tables for notebooks. All text is escaped here."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

_CELL_CHARACTERS = 200


def _text(value: object) -> str:
    """Of a decoded JSON value, whose objects are tuples of pairs."""
    if isinstance(value, tuple):
        return "{" + ", ".join(f"{key}: {_text(member)}" for key, member in value) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "NULL" if value is None else str(value)


def _cell(value: object) -> str:
    text = _text(value)
    if len(text) > _CELL_CHARACTERS:
        text = text[:_CELL_CHARACTERS] + "…"
    return "<td><i>NULL</i></td>" if value is None else f"<td>{escape(text)}</td>"


def table(names: Iterable[str], rows: Iterable[Iterable[object]], caption: str) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in names)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    # The classes keep MathJax from typesetting what lies between two dollar signs.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )
