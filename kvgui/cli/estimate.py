"""`kvgui estimate`: the window's answer in a terminal."""

import os.path
import sys
from argparse import Namespace
from pathlib import Path

from kvgui.cli.options import parse_options
from kvgui.cli.scenario import profile_from
from kvgui.domain.base import InputError
from kvgui.domain.scenario import Profile
from kvgui.planning.estimate import Estimate
from kvgui.reports.as_json import as_json
from kvgui.reports.as_text import as_text
from kvgui.reports.summary import printable
from kvgui.storage.gpus import catalogue
from kvgui.storage.json_text import readable_json
from kvgui.storage.presets import preset_names

BAD_INPUT = 2


def run(words: list[str]) -> int:
    try:
        options = parse_options(words)
        answer = _catalogue(options) if options.list else _answer(options)
    except InputError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    sys.stdout.buffer.write(answer)  # UTF-8 whatever the locale, which may have no "×"
    return 0


def _answer(options: Namespace) -> bytes:
    profile, doubts = profile_from(options)
    replays = options.trace or options.replay
    if replays:
        from kvgui.cli import replay

        profile = replay.with_traffic(profile, options)
    estimate = Estimate(profile.scenario)
    figures, replay_doubts = replay.replayed(profile, options.replay) if replays else ({}, [])
    doubts += replay_doubts
    if options.save:
        _save(Path(options.save), profile)
    if options.json:
        answer = as_json(estimate) | ({"replay": figures} if replays else {})
        return readable_json(answer | {"unverified": [*answer["unverified"], *doubts]})
    if options.markdown:
        from kvgui.reports.as_markdown import as_markdown

        text = as_markdown(estimate, options.units)
    else:
        text = as_text(estimate, options.units)
    table = replay.replay_lines(figures, options.units) if replays else []
    return _lines(text, *table, *(f"Unverified: {printable(doubt)}" for doubt in doubts))


def _save(path: Path, profile: Profile) -> None:
    """Nobody is asked here, so only a sound profile is ever replaced."""
    from kvgui.storage.profiles import SUFFIX, load_profile, save_profile

    if path.suffix.lower() != SUFFIX:
        raise InputError(f"--save: {path.name!r} must end in {SUFFIX} to open as a profile.")
    if os.path.lexists(path):
        try:
            load_profile(path)
        except InputError as error:
            raise InputError(f"--save: {error} It is left as it is; choose another name.") from error
    save_profile(path, profile)


def _catalogue(options: Namespace) -> bytes:
    if options.list == "presets":
        return _lines(*(f"{slug:<40}{name}" for slug, name in preset_names().items()))
    return _lines(
        *(
            f"{gpu.name:<44}{options.units.size(gpu.memory_bytes):>9}{'  derived' * gpu.derived}"
            for gpu in catalogue()
        )
    )


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")
