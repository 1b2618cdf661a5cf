"""`kvgui gpus`: the GPUs page in a terminal."""

from kvgui.api.options import spelled
from kvgui.api.renting import Comparison, compared, renting_options
from kvgui.cli.options import Parser
from kvgui.cli.output import BAD_INPUT, complain, write_output
from kvgui.domain.base import InputError
from kvgui.domain.units import Units
from kvgui.reports.gpu_rows import CARD, FIGURES, HEADINGS, HEADROOM, USABLE
from kvgui.reports.summary import printable
from kvgui.storage.json_text import readable_json


def run(words: list[str]) -> int:
    try:
        given = vars(_parser().parse_with_flags(words))
        as_json, units = given.pop("json"), given.pop("units")
        comparison = compared(given, units)
    except InputError as error:
        complain(str(error))
        return BAD_INPUT
    if as_json:
        return write_output(readable_json(comparison.rentals).decode().rstrip() + "\n")
    return write_output("".join(f"{printable(line)}\n" for line in _lines(comparison)))


def _parser() -> Parser:
    parser = Parser(
        prog="kvgui gpus",
        usage="%(prog)s [MODEL | FILE | FOLDER | PROFILE] [options] [-- the engine's own flags]",
        description="The fewest of each card that serve a workload, with their speed and cost.",
    )
    add = parser.add_argument
    add("model", nargs="?", help="As for kvgui estimate.")
    for name, option in renting_options().items():
        action = "append" if option.repeats else "store"
        add(spelled(name), action=action, metavar=option.placeholder, help=option.help)
    add("--online", action="store_true", help="Look the model up on Hugging Face, and keep what is found.")
    add("--units", type=Units, choices=list(Units), default=Units.BINARY, help="How sizes are printed.")
    add("--json", action="store_true", help="Print the rows as JSON.")
    return parser


def _lines(comparison: Comparison) -> list[str]:
    rows = comparison.rows
    if not rows:
        return ["No card matches."]
    table = [dict(enumerate(HEADINGS)), *(row.cells for row in rows)]
    widths = {
        column: max(len(cells.get(column, "")) for cells in table)
        for column in range(len(HEADINGS))
        if column != HEADROOM and any(column in row.cells for row in rows)
    }

    def aligned(cells: dict[int, str], columns: tuple[int, ...] = tuple(widths)) -> str:
        return "  ".join(
            f"{cells.get(column, ''):{'>' if column in FIGURES else '<'}{widths[column]}}"
            for column in columns
        )

    lines = [f"Unverified: {doubt}" for doubt in comparison.doubts]
    lines.append(aligned(table[0]))
    for row in rows:
        lines.append(
            f"{aligned(row.cells, (CARD, USABLE))}  {row.obstacle}" if row.obstacle else aligned(row.cells)
        )
    return [line.rstrip() for line in lines]
