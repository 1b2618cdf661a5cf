import pytest

from kvgui.domain.inputs import inputs
from kvgui.engines.registry import ENGINES


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_a_topic_lists_only_declared_settings_and_each_once(engine):
    listed = [name for names in engine.settings_type.topics.values() for name in names]
    assert len(listed) == len(set(listed))
    assert set(listed) <= inputs(engine.settings_type).keys()
