import json

import pytest

from kvgui.domain.base import InputError
from kvgui.domain.units import GIB, MIB
from kvgui.planning.logs import MAX_LOG_BYTES, parse_log, read_log
from tests.readers import logs


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", logs.ALL, ids=range(len(logs.ALL)))
def test_a_log_saved_on_windows_reads_the_same(tmp_path, text, encoding):
    (path := tmp_path / "a.log").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_log(path) == parse_log(text)


def test_a_log_copied_from_a_web_page_reads_the_same():
    assert parse_log(logs.OLD_MOE.replace(" ", "\xa0")) == parse_log(logs.OLD_MOE)


def test_neither_paths_nor_keys_are_kept():
    kept = repr(parse_log(logs.OLD_MOE))
    assert "secret" not in kept
    assert "ada" not in kept


def test_arguments_may_be_any_object():
    odd = "'compilation_config': Config(level=<A: 3>, n=[1, 2], s='a, }'), 'max_num_seqs': 7, 'api_key'"
    flags = parse_log(logs.OLD_MOE.replace("'api_key'", odd)).flags
    assert {"--compilation-config", "--max-num-seqs=7"} <= set(flags)


def test_newer_releases_count_graphs_in_the_activation_peak():
    [card] = parse_log(logs.NEW_MOE).cards
    parts = card.activation_bytes, card.non_torch_bytes, card.graphs_bytes
    assert parts == pytest.approx((0.08 * GIB, 0.33 * GIB, 0.15 * GIB))


def test_stages_stay_apart_and_the_tightest_rank_counts():
    ranks = (("PP0_TP0", 9), ("PP0_TP1", 8), ("PP1_TP0", 7))
    text = "".join(f"(Worker_{rank} pid=1) Available KV cache memory: {gib} GiB\n" for rank, gib in ranks)
    assert [card.available_bytes for card in parse_log(text).cards] == [8 * GIB, 7 * GIB]


def test_the_last_start_with_figures_is_taken():
    barely_begun = logs.vllm("0.30.0", {"model": "a/b"})
    assert parse_log(logs.OLD_MOE + logs.FOUR_RANKS + barely_begun) == parse_log(logs.FOUR_RANKS)
    assert parse_log(logs.GEMMA_ON_T4 + logs.TWO_DEVICES).cards == parse_log(logs.TWO_DEVICES).cards


def test_dry_runs_drafts_and_projectors_are_not_the_model():
    build, rest = logs.HYBRID_ON_GB10.split("\n", 1)
    other = "llama_model_loader: loaded meta data\nload_tensors: CUDA0 model buffer size = {} MiB\n"
    [card] = parse_log(f"{build}\n{other.format('0.00')}{rest}{other.format('500.00')}").cards
    assert (card.weights_bytes, card.compute_bytes) == (round(22454.03 * MIB), 271.75 * MIB)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[12:00] server_args=ServerArgs(model_path='a')", "no memory figures"),
        ("nginx: started", "not a start-up log"),
        (logs.vllm("0.30.0", {"model": "a/b"}), "no memory figures"),
        ("srv    load_model: loading model 'a.gguf'", "no memory figures"),
    ],
)
def test_other_text_gets_a_reason(text, message):
    with pytest.raises(InputError, match=message):
        parse_log(text)


def test_the_size_limit_is_stated():
    with pytest.raises(InputError, match="limit of 32 MiB"):
        parse_log(" " * (MAX_LOG_BYTES + 1))


def test_a_name_ends_with_its_line_in_dockers_json_log():
    lines = (json.dumps({"log": f"{line}\n"}) for line in logs.UNNAMED_FILE_ON_CPU.splitlines())
    assert parse_log("\n".join(lines)).model_names == parse_log(logs.UNNAMED_FILE_ON_CPU).model_names
