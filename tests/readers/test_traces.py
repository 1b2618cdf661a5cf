import gzip
import json
import random
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.readers import traces
from kvgui.readers.traces import read_trace
from kvgui.reports.trace import rows_taken

CLEAN = "prompt_tokens,output_tokens\n4808,10\n96,300\n"
RUN = {"date": "x", "burstiness": float("inf"), "input_lens": [4808, 7, 96], "output_lens": [10, 0, 300]}
BENCHMARK = json.dumps(RUN)


@pytest.fixture
def read(tmp_path):
    def lengths(content):
        path = tmp_path / "след.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        trace = read_trace(path)
        return list(zip(trace.prompt_tokens, trace.response_tokens, strict=True))

    return lengths


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        pytest.param(gzip.compress(CLEAN.encode("utf-16")), id="gzip"),
        BENCHMARK,
        json.dumps(RUN, indent=2),
        pytest.param(json.dumps(RUN | {"generated_texts": ["a" * 2**23]}), id="a long benchmark"),
        "isl,osl\n4808.000,10.000\n96.000,300.000\n",
        "prompt,isl,osl\n# Task,4808,10\n// fix this,96,300\n",
        "prompt,isl,osl\nSum,4808,10\nTotal,96,300\n",
        "prompt,isl,osl\n2 + 2?,4808,10\nSum,96,300\n",
        "id,isl,osl\n#1,4808,10\n#2,96,300\n",
        "id,isl,osl\n1,4808,10\n# 2,5,5\n3,96,300\n",
        "id;isl;osl\n1;4.808;10\n2;96;300\nSumme;4.904;310\nMittelwert;2.452;155\n",
        '{"error": "busy"}\n{"isl": 4808, "osl": 10}\n{"isl": 96, "osl": 300, "error": null}',
        CLEAN.encode("utf-8-sig"),
        "# exported\nid,isl,osl\n1,4.808E+03,10\n2,96,300\nTotal,4904,310\n",
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        "TIMESTAMP,ContextTokens,GeneratedTokens\n18:15:46.68,4808,10\n18:15:50.99,96,300",
        "arrived_at,num_prefill_tokens,num_decode_tokens\n0.0,4808,10\n0.052,96,300\n",
        '{"t": 0, "input_length": 4808, "output_length": 10}\n\n{"input_length": 96, "output_length": 300}',
        "Traffic, März\n\nZeit;Prompt Tokens;RESPONSE TOKENS\n0,5;4.808;10,0\n;;\n1,5;96;300\n".encode(
            "cp1252"
        ),
        'prompt\tprompt_len\toutput_len\n"hello\nthere"\t4808\t10\nhi\t96\t300\n',
        'prompt,isl,osl\n"hello\n\n# a heading",4808,10\n# a "comment\n"# hi",96,300\n',
        pytest.param(f"prompt,isl,osl\n{'a' * 200_000},4808,10\nhi,96,300\n", id="a long prompt"),
        '{"prompt": "a\u2028b\x85", "isl": 4808, "osl": 10}\n{"isl": 96, "osl": 300}',
        "#,isl,osl\r1,4808,10\r2,96,300\r",
        'input tokens, output tokens\n"4,808", 10\n96, 300.0\n',
    ],
)
def test_traces_as_people_save_them(read, content):
    assert read(content) == [(4808, 10), (96, 300)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "input_tokens,prompt_len,output_tokens\n1,2,3",
            "'input_tokens' and 'prompt_len' could each be the prompt",
        ),
        ("a,b\n1,2", "no column of prompt lengths.*'a, b'"),
        ("\n", "is empty"),
        (CLEAN + "374.000,1\n", "line 4.*may be 374 or 374000"),
        ('{"isl": 1.234, "osl": 1}', "'1.234', not a number"),
        (b"PK\x03\x04", "spreadsheet.*as CSV"),
        pytest.param(gzip.compress(CLEAN.encode())[:-9], "cut short", id="cut gzip"),
        ('{"total_input_tokens": 5}', "--save-detailed"),
        ('{"input_lens": [5], "output_lens": [0]}', "all of them failed"),
        ("prompt,response\n", "no requests"),
        (CLEAN + "7.5,1\n", "line 4: the prompt length is '7.5'"),
        (CLEAN + "7\n", "line 4: the response length is missing"),
        (CLEAN + "4,808,10\n", "line 4: it has more cells"),
        ('{"input_length": 1, "output_length": 1}\n{"input', "line 2"),
    ],
)
def test_a_bad_trace_names_its_fault(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(CLEAN)), st.binary(max_size=12))
def test_damage_gets_an_answer_or_a_refusal(read, at, junk):
    with suppress(InputError):
        assert min(map(min, read(CLEAN[:at].encode() + junk + CLEAN[at:].encode()))) >= 1


@pytest.mark.parametrize(
    "content",
    [
        "gen_ai.usage.input_tokens,gen_ai.usage.output_tokens\n100,20\n",
        '{"prompt": "Hi", "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}',
    ],
)
def test_a_servers_usage_records_are_a_trace(read, content):
    assert read(content) == [(100, 20)]


@pytest.mark.parametrize(
    ("rows", "prompts"),
    [
        ("a,374.000,44\nb,12.000,5", [374, 12]),
        ('a,"1,000",44\nb,"2,000",5', [1000, 2000]),
        ("a,100,10\nb,100,10\nc,200,20", [100, 100, 200]),
        ("a,1,1\nb,2,2\nc,4,4\n合計,7,7", [1, 2, 4]),
        ("a,1,1\nb,2,2\nSubtotal,3,3\nc,4,4\nTotal,7,7", [1, 2, 4]),
    ],
)
def test_the_column_decides(read, rows, prompts):
    assert [prompt for prompt, _ in read(f"name,isl,osl\n{rows}")] == prompts


def test_rows_left_out_are_counted(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("May\nid,isl,osl\n1,5,5\n# a\n# b\nid,isl,osl\n2,6,6\nSumme,11,11\n")
    assert rows_taken(read_trace(path)) == (
        "Took 2 requests from t.csv. Left out 1 title row (line 1), 2 comments (first on line 4), "
        "1 repeated header (line 6), 1 summary row (line 8)."
    )


def test_gzip_is_bounded_by_what_it_holds(read, monkeypatch):
    monkeypatch.setattr(traces, "MAX_TRACE_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read(gzip.compress(b"isl,osl,note\n" + (b"1,2," + b"a" * 1000 + b"\n") * 2000))


@pytest.mark.parametrize("sound", [BENCHMARK, "id;isl;osl\n1;4.000;1,0\n# 2;9;3\nSumme;4.009;4\n"])
def test_seeded_damage_gets_an_answer_or_a_refusal(read, sound):
    chance = random.Random(0)
    for pack in (bytes, gzip.compress) * 200:
        content = bytearray(pack(sound.encode()))
        content[chance.randrange(len(content))] = chance.choice(b'\0\xff\n"#,.;-09e[{')
        with suppress(InputError):
            assert min(map(min, read(bytes(content)))) >= 1
