"""Transformers has no command, but its settings can be given as flags."""

from kvgui.domain.settings.transformers import TransformersSettings
from kvgui.launch.dialect import Dialect


class TransformersDialect(Dialect):
    engine = "transformers"
    settings_type = TransformersSettings


DIALECT = TransformersDialect()
