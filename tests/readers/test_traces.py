from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.readers.traces import read_trace

CLEAN = "prompt_tokens,output_tokens\n4808,10\n96,300\n"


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
