import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.inputs import MAX_TOKENS
from kvgui.domain.scenario import Profile
from kvgui.domain.traffic import MAX_REQUESTS, Trace, Traffic
from kvgui.profiles.files import VERSION, decode_profile, encode_profile, load_profile, save_profile
from kvgui.profiles.recovery import State, load_state, new_state_file, save_state
from kvgui.storage.defaults import default_scenario

PROFILE = Profile(default_scenario())
TEXT = json.dumps(encode_profile(PROFILE))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "модель.kvprofile"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_survives_saving_and_any_editor(path, encoding):
    save_profile(path, PROFILE)
    text = path.read_text(encoding="utf-8")
    assert text.startswith(f'{{\n  "format": "kvprofile",\n  "version": {VERSION},')
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert load_profile(path) == PROFILE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (TEXT[:100], "is damaged"),
        ("[]", "not a kvgui profile"),
        ('{"model_type": "llama"}', "not a kvgui profile"),
        (json.dumps(encode_profile(PROFILE) | {"version": "one"}), '"version"'),
        (json.dumps(encode_profile(PROFILE) | {"version": VERSION + 1}), "needs a newer kvgui"),
        (TEXT.replace('"tokens": 4096', '"tokens": 0'), r"scenario.workload.lengths\[0\].tokens, expected"),
        (TEXT.replace('"tokens": 4096', '"tokns": 4096'), "unknown field tokns"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_by_name_and_cause(path, text, cause):
    path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"^модель.kvprofile .*{cause}"):
        load_profile(path)


def test_text_that_could_not_be_saved_again_is_refused(path):
    content = json.loads(TEXT)
    content["scenario"]["model"]["doubts"] = ["\ud800"]
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="surrogates"):
        load_profile(path)


def test_a_profile_of_countless_tiny_values_is_refused_unparsed(path):
    path.write_text("[" + "[]," * 2_500_001)
    with pytest.raises(InputError, match="limit of 5,000,000"):
        load_profile(path)


def test_a_newer_profile_is_never_overwritten(path):
    path.write_text(newer := json.dumps({"format": "kvprofile", "version": VERSION + 1}))
    with pytest.raises(InputError, match="newer kvgui"):
        save_profile(path, PROFILE)
    assert path.read_text() == newer


@given(st.data())
def test_any_damaged_field_gives_a_profile_or_one_sentence(data):
    parent = content = json.loads(TEXT)
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not (isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 4))):
            break
        parent = parent[key]
    parent[key] = data.draw(st.none() | st.integers() | st.floats() | st.text() | st.just([]) | st.just({}))
    try:
        assert isinstance(decode_profile(content, "a.kvprofile"), Profile)
    except InputError as error:
        assert str(error).startswith("a.kvprofile ") and "\n" not in str(error)


def test_the_largest_trace_saves_reopens_and_is_recovered(path):
    lengths = (MAX_TOKENS,) * MAX_REQUESTS
    profile = Profile(PROFILE.scenario, traffic=Traffic(trace=Trace("day.csv", lengths, lengths)))
    save_profile(path, profile)
    assert load_profile(path) == profile
    save_state(file := new_state_file(), state := State(profile, profile, path))
    assert load_state(file) == state
