import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from kvgui.domain.scenario import Profile
from kvgui.domain.traffic import Request, RequestClass, Traffic
from kvgui.domain.units import GIB
from kvgui.domain.usage import Verdict
from kvgui.domain.workload import Sequences, Workload
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.viewmodels.document import Document
from kvgui.viewmodels.profile_file import ProfileFile
from kvgui.viewmodels.traffic_answer import binned
from kvgui.views import dialogs
from kvgui.views.results.tabs import LazyTab
from kvgui.views.traffic.page import TrafficPage
from tests.scenarios import scenario

# Llama 2 7B keeps 512 KiB a token, so a block of 16 is 8 MiB and 2 GiB is 256 blocks, one of them reserved.
SMALL_POOL = scenario(context=2048, budget=2 * GIB, engine="vllm", settings=VllmSettings(release="0.33"))
# Each request ends with 64 blocks: three fit in 255, and four do not.
GROWING = Traffic(users=8, request_count=24, classes=(RequestClass(1, 24, 1000),))


class Tab:
    def __init__(self, qtbot, profile):
        self.qtbot, self.document = qtbot, Document(profile)
        self.widget = LazyTab(self.document, TrafficPage)
        qtbot.addWidget(self.widget)
        self.widget.resize(890, 330)
        self.widget.show()
        self.page = self.widget.page
        self.findings = self.page.findings

    def settle(self):
        self.qtbot.waitUntil(lambda: not (self.page.source.runner.busy or self.page.replay.working))
        return self.findings.headline.text()

    def find(self, name):
        return self.page.findChild(QWidget, name)

    def click(self, name):
        assert self.find(name).isVisible()
        self.qtbot.mouseClick(self.find(name), Qt.MouseButton.LeftButton)

    def type(self, name, text):
        self.find(name).selectAll()
        self.qtbot.keyClicks(self.find(name), text)

    def take(self, advice):
        (button,) = (row.button for row in self.findings.lines if row.button.text() == advice)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        return self.settle()

    def figure(self, title):
        return self.findings.figures.values[title].text()

    @property
    def text(self):
        return " ".join(row.label.text() for row in self.findings.lines)


@pytest.fixture
def show(qtbot):
    return lambda scenario=SMALL_POOL, traffic=GROWING: Tab(qtbot, Profile(scenario, traffic=traffic))


@pytest.fixture
def trace_file(tmp_path, monkeypatch):
    path = tmp_path / "monday.csv"
    path.write_text("prompt_tokens,response_tokens\n100,20\n300,40\n2900,100\n# end\n")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    return path


def test_a_mix_is_preempted_until_the_advice_is_taken(show):
    tab = show()
    assert tab.settle().endswith(" preemptions at saturation")
    assert tab.figure("Running at once") == "8"
    assert "8 with no wait takes 4.01 GiB of cache per GPU; there is 2 GiB" in tab.text  # 8 × 64 + 1 blocks
    assert tab.take("Use 3") == "No preemption at saturation"
    assert tab.document.scenario.settings_of(VllmSettings).max_num_seqs == 3
    assert (tab.figure("Running at once"), tab.figure("Preemptions")) == ("3", "0")
    assert "max_num_seqs lets only 3 run at once" in tab.text


def test_edits_are_undoable_and_make_the_answer_stale(show):
    tab = show()
    tab.settle()
    tab.type("users", "2")
    assert "out of date" in tab.findings.status.text()
    assert not tab.findings.figures.isEnabled()
    assert tab.settle() == "No preemption at saturation"
    tab.click("add_class")
    tab.type("prompt_tokens_1", "1500")
    tab.click("remove_class_0")
    assert tab.document.profile.traffic.classes == (RequestClass(1, 1500, 256),)
    assert not tab.find("remove_class_0").isEnabled()
    for _ in range(4):
        tab.document.undo()
    assert tab.document.profile.traffic == GROWING
    assert (tab.find("users").text(), tab.find("prompt_tokens_0").text()) == ("8", "24")


def test_a_trace_outlives_its_file(show, trace_file, tmp_path):
    first, second = show(), show()
    first.click("open_trace")
    first.settle()
    ProfileFile(first.document).save(tmp_path / "plan.kvprofile")
    trace_file.unlink()
    ProfileFile(second.document).open(tmp_path / "plan.kvprofile")
    assert second.settle() == "No preemption at saturation, but 1 too long to serve"
    assert second.find("trace_name").text() == "monday.csv"
    assert second.find("trace_size").text().startswith("3 requests")
    assert second.find("trace_left_out").text() == "Left out 1 comment (line 5)."
    assert second.take("Raise the context to 3,000") == "No preemption at saturation"
    second.click("use_mix")
    assert second.document.profile.traffic == GROWING


def test_a_bad_trace_is_explained_and_changes_nothing(show, trace_file, monkeypatch):
    errors = []
    monkeypatch.setattr(dialogs, "show_error", lambda _, text: errors.append(text))
    trace_file.write_text("prompt_tokens,input_length,response_tokens\n1,2,3\n")
    tab = show()
    tab.click("open_trace")
    tab.settle()
    assert "'prompt_tokens' and 'input_length'" in errors[0]
    assert not tab.document.can_undo


@pytest.mark.parametrize("max_model_len", [None, 2048])
def test_the_context_is_raised_no_further_than_the_model_allows(show, max_model_len):
    roomy = scenario(context=2048, engine="vllm", settings=VllmSettings(max_model_len=max_model_len))
    tab = show(roomy, replace(GROWING, classes=(RequestClass(1, 5000, 10),)))
    assert tab.settle() == "Every request is too long to be served"
    tab.take("Raise the context to 4,096")
    assert tab.page.replay.answer.replay.longest_tokens == 4096


def test_cancel_and_run_again(show, qtbot):
    tab = show()
    tab.settle()
    tab.type("request_count", "3000")
    qtbot.waitSignal(tab.page.replay.runner.busy_changed).wait()
    tab.click("cancel_replay")
    tab.document.set_units(tab.document.units)
    assert not tab.page.replay.working
    assert tab.findings.status.text() == "Cancelled. These results are out of date."
    tab.click("run_again")
    qtbot.waitUntil(lambda: tab.findings.status.text().startswith("3,000 requests"), timeout=30_000)
    tab.page.replay.cancel()


def test_a_hidden_tab_does_no_work(show):
    tab = show()
    tab.widget.hide()
    assert not tab.page.replay.working
    tab.widget.show()
    assert "preemptions" in tab.settle()


@pytest.mark.parametrize(
    ("stuck", "way_on"),
    [
        (scenario(), "Switch to vLLM"),
        (scenario(context=8192, engine="vllm"), "Lower the context to 4,096"),
        (scenario("llama-2-7b", vram=12 * GIB, engine="vllm"), "Use 2 GPUs"),
    ],
)
def test_one_click_leads_on_from_nothing_to_replay(show, stuck, way_on):
    tab = show(stuck, replace(GROWING, users=1))
    assert tab.settle() == "Nothing to replay"
    assert tab.take(way_on) == "No preemption at saturation"


def test_the_workload_is_the_traffic_until_a_mix_is_asked_for(show):
    # Eight requests of 64 blocks that share 48 hold 48 + 8 × 16 = 176 of the 255.
    tab = show(
        replace(SMALL_POOL, workload=Workload((Sequences(1024, 8),), 100, 768)), Traffic(request_count=16)
    )
    assert tab.settle() == "No preemption at saturation"
    assert (tab.figure("Running at once"), tab.figure("Peak cache use")) == ("8", "69%")
    assert tab.page.replay.answer.health is Verdict.FITS and not tab.text.strip()
    assert not tab.find("users").isVisible()
    tab.click("own_mix")
    assert tab.document.profile.traffic == Traffic(8, 16, (RequestClass(8, 924, 100, 768),))
    tab.click("use_workload")
    assert tab.document.profile.traffic == Traffic()


def test_a_queue_for_room_is_not_called_healthy(show):
    # Prompts of 100 blocks that hardly grow: two of the eight run.
    workload = Workload((Sequences(1600, 8),), 4)
    tab = show(replace(SMALL_POOL, workload=workload), Traffic(request_count=16))
    assert tab.settle() == "No preemption, but requests wait for room"
    assert tab.page.replay.answer.health is Verdict.TIGHT and tab.figure("Running at once") == "2"


def test_an_offered_context_says_why_it_is_not_the_longest_context(show):
    # One request can have all 255 blocks of 16, and each of eight has 31.
    tab = show(replace(SMALL_POOL, workload=Workload.uniform(4096, 8)), Traffic())
    tab.settle()
    assert "only one request of 4,080" in tab.text
    assert "Longest context, 496, is for 8 sequences at once" in tab.text


def test_a_bin_ends_at_a_power_of_two():
    lengths = binned([Request(1000, 24), Request(1000, 25), Request(1, 1)], context=1024)
    assert (lengths.start_tokens, lengths.end_tokens) == (1, 4096)
    assert [index for index, count in enumerate(lengths.requests) if count] == [3, 39, 40]
    assert [index for index, count in enumerate(lengths.served) if count] == [3, 39]
