"""Which format a text has. Each one's reader gives the same thing: the programs that it starts."""

from kvgui.recipes import deployments, modelfile, sections, shell
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import MAX_FILE_CHARACTERS, refuse_long


def launches_in(text: str) -> list[Launch]:
    refuse_long(len(text), MAX_FILE_CHARACTERS)
    text = text.removeprefix("\ufeff")
    if modelfile.is_modelfile(text):
        return modelfile.modelfile_launches(text)
    if deployments.is_deployment(text):
        return deployments.launches_in(text)
    if sections.is_unit(text):
        return sections.unit_launches(text)
    if sections.is_presets(text):
        return sections.preset_launches(text)
    return shell.launches_in(text)
