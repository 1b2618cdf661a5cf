import csv

import pytest
from msgspec.structs import replace
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtWidgets import QApplication, QMessageBox

from kvgui.domain.scenario import Profile
from kvgui.domain.units import Units
from kvgui.reports.as_markdown import as_markdown
from kvgui.reports.as_text import as_text
from kvgui.views import dialogs
from kvgui.views.results.chart import Chart
from kvgui.views.results.share_button import ShareButton
from tests.scenarios import estimate, scenario


def share(window, title):
    menu = window.findChild(ShareButton).menu()
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text().replace("&", "") == title).trigger()


def named(name, **fields):
    return scenario(replace(scenario().model, name=name, source=name), **fields)


def test_send_it_to_my_lead(window, monkeypatch, tmp_path):
    monkeypatch.setattr(
        dialogs, "choose_save_path", lambda _parent, _title, suggested, _suffix: tmp_path / suggested.name
    )
    window.document.load(Profile(scenario(engine="vllm"), (scenario(engine="vllm", batch=2),)))
    window.results.details.setCurrentIndex(1)
    share(window, "Copy Summary as Markdown")
    summary = QApplication.clipboard().text()
    for part in (
        "**Fits on RTX 4090.**",
        "| Context | 4,096 |",
        "| Batch | 1 | **2** |",
        "```sh\nvllm serve",
    ):
        assert part in summary

    share(window, "Save Chart as PNG…")
    assert QImage(str(tmp_path / "memory-by-context.png")).width() == 1920
    share(window, "Copy Chart")
    assert QApplication.clipboard().image().width() == 1920

    window.document.apply(scenario())
    share(window, "Save Chart Data as CSV…")
    rows = list(csv.DictReader((tmp_path / "memory-by-context.csv").read_text("utf-8-sig").splitlines()))
    assert [int(row["Context (tokens)"]) for row in rows] == list(range(128, 8193, 128))
    # Llama 2 7B: 2 × 32 layers × 4,096 wide × 2 B is 512 KiB a token.
    assert all(int(r["Full-attention cache (bytes)"]) == 2**19 * int(r["Context (tokens)"]) for r in rows)
    QApplication.clipboard().clear()


def test_a_failed_save_says_why(window, monkeypatch, tmp_path):
    monkeypatch.setattr(dialogs, "choose_save_path", lambda *_: tmp_path / "gone" / "a.csv")
    share(window, "Save Chart Data as CSV…")
    assert "a.csv could not be saved" in window.findChild(QMessageBox).text()


@pytest.mark.parametrize(
    ("name", "cell"), [("=1+1", "'=1+1"), ("\t@A1", "' @A1"), ('a;-2,"b"\nc', 'a;\'-2,"b" c')]
)
def test_a_name_stays_text_in_a_spreadsheet(window, name, cell):
    window.document.apply(named(name))
    share(window, "Copy Chart Data")
    assert {row["Model"] for row in csv.DictReader(QApplication.clipboard().text().splitlines())} == {cell}
    QApplication.clipboard().clear()


@pytest.mark.parametrize(
    "name", ["a | b", "<b>x</b> &amp;", "![x](y) *a* _b_ c_d ~~e~~", "a\n```\n# b", "a\\|b `c`"]
)
def test_a_name_stays_text_in_markdown(qapp, name):
    rendered = QTextDocument()
    rendered.setMarkdown(as_markdown(estimate(named(name).model, engine="vllm"), Units.BINARY))
    lines = rendered.toPlainText().splitlines()
    assert lines[0].startswith(name.replace("\n", " ") + ": 1 sequence")
    assert "Assumptions and notes" in lines  # the command's fence closed where it should


@pytest.mark.parametrize("report", [as_text, as_markdown])
def test_an_unverified_cache_is_not_called_exact(report):
    def cache_line(model):
        lines = report(estimate(model), Units.BINARY).splitlines()
        return next(line for line in lines if "32 layers" in line and "2 GiB" in line)

    assert "exact" in cache_line(scenario().model)
    doubted = cache_line(replace(scenario().model, doubts=("An unknown key.",)))
    assert "unverified" in doubted
    assert "exact" not in doubted


def test_the_data_holds_the_workload_that_the_window_shows(window):
    window.document.apply(scenario(context=3001))
    share(window, "Copy Chart Data")
    rows = {
        row["Context (tokens)"]: row for row in csv.DictReader(QApplication.clipboard().text().splitlines())
    }
    assert int(rows["3001"]["Full-attention cache (bytes)"]) == 3001 * 512 * 1024
    assert int(rows["3001"]["Total (bytes)"]) == window.document.estimate.usage.tightest.used_bytes
    QApplication.clipboard().clear()


def test_the_data_follows_the_chart_that_is_shown(window):
    def copied(subject):
        window.findChild(Chart).subject.setCurrentText(subject)
        share(window, "Copy Chart Data")
        rows = csv.DictReader(QApplication.clipboard().text().splitlines())
        return next(row for row in rows if row["Context (tokens)"] == "4096")

    window.document.apply(scenario())
    assert int(copied("Cache")["Total (bytes)"]) == 4096 * 512 * 1024
    shown = window.document.estimate.speed.tokens_per_s
    assert float(copied("Speed")["One user (tokens/s)"]) == pytest.approx(shown, abs=0.01)
    QApplication.clipboard().clear()
