"""The one grammar of delimited text: what a line and a field are. Python splits a few lines, and Polars many."""

import re

import polars as pl

_SPACED = r'"[^"]*"|\S+'
"""A field where a space, which stands for any run of spaces and tabs, is the separator."""
_WITH_UNIT = r'[^\s"\[(]\S*(?: \[[^\]]*\]| \([^)]*\))'


def split_line(line: str, separator: str) -> list[str]:
    """A line's cells, stripped and without their quotes. In a header of spaced names, a unit stays with its name."""
    if separator == " ":
        cells = re.findall(f"{_WITH_UNIT}|{_SPACED}", re.sub(r"^\s*(#+|%|//)\s+", r"\1", line))
    elif '"' in line:
        goes_on = line.count('"') % 2 and re.search(f'(^|{_mark(separator)}) *"([^"]|"")*$', line)
        line = line.rstrip("\r\n") + ('"' if goes_on else "")  # the field ends on a later line
        cells = re.findall(f"({_field(separator)}){_mark(separator)}", line + separator)
    else:
        return [cell.strip() for cell in line.split(separator)]
    return [_unquoted(cell.strip()) for cell in cells]


def lines_of(text: str, separator: str) -> pl.Series:
    """The lines of some text, without their ends. A line goes on to the next inside a quoted field."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    whole, field = pl.Series([text + "\n"]), _field(separator)
    if '"' in text and separator != " ":
        return pl.Series(whole.str.extract_all(f"{field}(?:{_mark(separator)}{field})*\n")[0]).str.strip_chars_end("\n")
    return pl.Series(whole.str.split("\n")[0])


def split_lines(lines: pl.Series, separator: str) -> pl.Series:
    """Each line as a list of its cells, which keep their spaces and quotes."""
    if separator == " ":
        return lines.str.extract_all(_SPACED)
    if not lines.str.contains('"', literal=True).any():
        return lines.str.split(separator)
    fields = (lines + separator).str.extract_all(_field(separator) + _mark(separator))
    return fields.list.eval(pl.element().str.head(-1))


def _field(separator: str) -> str:
    """A quote counts only around a whole field of a few lines, so that a stray one cannot swallow the rows after it."""
    return rf'(?: *"(?:[^"\n]|"")*(?:\n(?:[^"\n]|"")*){{0,5}}" *|[^{_mark(separator)}\n]*)'


def _mark(separator: str) -> str:
    return re.escape(separator) if separator == "|" else separator


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
