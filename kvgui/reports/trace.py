"""What was read from a trace's file, and what was left out."""

from kvgui.domain.traffic import LeftOut, Omission, Trace
from kvgui.domain.units import counted

_NOUNS = {
    Omission.TITLE: "title row",
    Omission.HEADER: "repeated header",
    Omission.COMMENT: "comment",
    Omission.SUMMARY: "summary row",
    Omission.FAILED: "failed request",
}


def rows_taken(trace: Trace) -> str:
    taken = f"Took {counted(len(trace.prompt_tokens), 'request')} from {trace.name}."
    return f"{taken} {rows_left_out(trace)}".rstrip()


def rows_left_out(trace: Trace) -> str:
    if not trace.left_out:
        return ""
    return f"Left out {', '.join(map(_described, trace.left_out))}."


def _described(left_out: LeftOut) -> str:
    rows = counted(left_out.rows, _NOUNS[left_out.reason])
    if left_out.first_line is None:
        return rows
    return f"{rows} ({'line' if left_out.rows == 1 else 'first on line'} {left_out.first_line:,})"
