"""`kvgui models`: what a machine can run."""

from kvgui.api.model_search import OPTIONS, found_by, model_rows, search_from
from kvgui.cli.options import Parser, add_declared
from kvgui.cli.output import BAD_INPUT, complain, write_output
from kvgui.domain.base import InputError
from kvgui.domain.units import Units
from kvgui.reports.models import NO_JUDGEMENT, as_table, assumed_ram
from kvgui.storage.json_text import readable_json

USUAL_TOP = 20


def run(words: list[str]) -> int:
    try:
        arguments = _parser().parse_with_flags(words)
        search = search_from(vars(arguments))
        if arguments.json:
            return write_output(readable_json(model_rows(search)).decode())
        rows = found_by(search)
    except InputError as error:
        complain(str(error))
        return BAD_INPUT
    if not rows:
        return write_output("No model runs as asked.\n")
    lines = [*as_table(rows, arguments.units), "", *search.doubts]
    if any(found.in_ram for found in rows):
        lines += assumed_ram(search.asked.hardware, arguments.units)
    lines.append(NO_JUDGEMENT)
    if len(rows) == search.top:
        lines.append(f"These are the first {search.top}; --all lists every model that runs.")
    return write_output("".join(f"{line}\n" for line in lines))


def _parser() -> Parser:
    parser = Parser(
        prog="kvgui models",
        usage="%(prog)s [options] [-- the engine's own flags]",
        description="The models that this hardware, engine and workload can run, largest usable first.",
    )
    add_declared(parser, OPTIONS)
    add, length = parser.add_argument, parser.add_mutually_exclusive_group()
    add("--matching", metavar="WORDS", default="", help="Only models whose names have all these words.")
    add("--least-speed", metavar="N", type=float, default=0, help="Tokens a second for one user.")
    length.add_argument("--top", metavar="N", type=int, help=f"How many to list; {USUAL_TOP} unless given.")
    length.add_argument("--all", dest="top", action="store_const", const=None, help="List them all.")
    add("--units", type=Units, choices=list(Units), default=Units.BINARY, help="How sizes are printed.")
    add("--json", action="store_true", help="Print the rows as JSON.")
    parser.set_defaults(top=USUAL_TOP)
    return parser
