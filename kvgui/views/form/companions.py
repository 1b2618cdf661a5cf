"""What is loaded beside the model: a draft model, and room for LoRA adapters."""

from functools import partial

from msgspec.structs import replace

from kvgui.domain.inputs import inputs
from kvgui.domain.model import Model
from kvgui.domain.scenario import Adapters, Scenario
from kvgui.engines.protocol import Engine
from kvgui.storage import library, looked_up
from kvgui.storage.catalogue import listings
from kvgui.viewmodels.document import Document
from kvgui.views.form.search_box import Entry, SearchBox
from kvgui.views.form.section import Section
from kvgui.views.form.typed_field import TypedField

_NO_DRAFT = Entry("None", lambda: None)
_DRAFT_HELP = "A head or a small model that guesses tokens. Save or look up your own to find it here."
_LARGEST_DRAFT_PARAMETERS = 10 * 10**9


class Companions(Section):
    def __init__(self, document: Document, engine: Engine) -> None:
        super().__init__(document)
        self._rank: TypedField | None = None
        if engine.takes_draft:
            box = SearchBox("draft", "Draft model", _DRAFT_HELP, _drafts)
            self.add_field(self.bind(box, lambda s: (s.draft or _NO_DRAFT).name, engine.tactics().with_draft))
        if engine.takes_adapters:
            count, rank = inputs(Adapters).values()
            slots = TypedField(replace(count, name="adapter_count", optional=True, unset="none"))
            self.add_field(self.bind(slots, lambda s: s.adapters and s.adapters.count, _with_adapters))
            self._rank = TypedField(replace(rank, name="adapter_rank"))
            self.add_field(self.bind(self._rank, lambda s: (s.adapters or Adapters()).rank, _with_rank))

    def refresh(self) -> None:
        super().refresh()
        if self._rank:
            self._rank.setEnabled(self.document.scenario.adapters is not None)


def _drafts() -> list[Entry]:
    own: list[Model] = [*library.user_models(), *looked_up.all_kept()]
    small = [
        one for one in listings().values() if one.generates and one.parameters < _LARGEST_DRAFT_PARAMETERS
    ]
    heads = [one for one in listings().values() if one.is_draft]
    listed = {
        one.repository: Entry(one.repository, one.model, "head" if one.is_draft else "")
        for one in (*heads, *small)
    }
    return [
        _NO_DRAFT,
        *(Entry(model.name, partial(replace, model), "saved") for model in own),
        *listed.values(),
    ]


def _with_adapters(scenario: Scenario, count: int | None) -> Scenario:
    return replace(
        scenario, adapters=replace(scenario.adapters or Adapters(), count=count) if count else None
    )


def _with_rank(scenario: Scenario, rank: int) -> Scenario:
    return replace(scenario, adapters=replace(scenario.adapters or Adapters(), rank=rank))
