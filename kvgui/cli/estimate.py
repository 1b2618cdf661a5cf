"""`kvgui estimate`: the window's answer in a terminal."""

from argparse import Namespace

from kvgui.api.options import Options
from kvgui.api.result import result_of
from kvgui.cli.options import parse_arguments
from kvgui.cli.output import BAD_INPUT, complain, write_output
from kvgui.domain.base import InputError
from kvgui.storage.gpus import catalogue
from kvgui.storage.json_text import readable_json
from kvgui.storage.presets import preset_names


def run(words: list[str]) -> int:
    try:
        arguments = parse_arguments(words)
        options = Options.parsed(vars(arguments))
        lines = _catalogue(arguments) if arguments.list else _answer(options, arguments)
    except InputError as error:
        complain(str(error))
        return BAD_INPUT
    return write_output("".join(f"{line}\n" for line in lines))


def _answer(options: Options, arguments: Namespace) -> list[str]:
    """Each format's writer loads only when it is asked for."""
    result = result_of(options)
    if arguments.copy_as:
        from kvgui.reports.copy_as import written_as

        return [written_as(result.estimate.scenario, arguments.copy_as)]
    if arguments.json:
        return [readable_json(result.answer).decode().rstrip()]
    if arguments.markdown:
        from kvgui.reports.as_markdown import as_markdown

        lines = [as_markdown(result.estimate, arguments.units, traffic=result.replay)]
    else:
        from kvgui.reports.as_text import as_text

        lines = [as_text(result.estimate, arguments.units)]
    if cost := result.cost:
        from kvgui.reports.cost import cost_sentence

        lines += ["", cost_sentence(cost)]
    if result.replay and not arguments.markdown:
        from kvgui.reports.replay import replay_lines

        lines += replay_lines(result.replay, arguments.units)
    return lines


def _catalogue(arguments: Namespace) -> list[str]:
    if arguments.list == "presets":
        return [f"{slug:<40}{name}" for slug, name in preset_names().items()]
    return [
        f"{gpu.name:<44}{arguments.units.size(gpu.memory_bytes):>9}{'  derived' if gpu.derived else ''}"
        for gpu in catalogue()
    ]
