import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvgui.domain.base import InputError
from kvgui.domain.units import GIB, Units, parse_count, parse_decimal, parse_size


@pytest.mark.parametrize(
    ("size_bytes", "binary", "decimal"),
    [
        (0, "0 B", "0 B"),
        (2**31, "2 GiB", "2.15 GB"),
        (2**33, "8 GiB", "8.59 GB"),
        (327_680, "320 KiB", "328 KB"),
    ],
)
def test_sizes_name_their_unit(size_bytes, binary, decimal):
    assert (Units.BINARY.size(size_bytes), Units.DECIMAL.size(size_bytes)) == (binary, decimal)


@pytest.mark.parametrize("decimal_point", ".,")
@pytest.mark.parametrize(
    "text", ["4096", "4,096", "4.096", "4 096", "4\u00a0096", "4\u202f096", "4k", " 4 K "]
)
def test_counts_read_alike_in_every_locale(text, decimal_point):
    assert parse_count(text, decimal_point) == 4096


@pytest.mark.parametrize("text", ["", "7.5", "7,5", "4 96", "1e3", "12x", "1,2,3", "k", "."])
def test_counts_are_refused_rather_than_misread(text):
    with pytest.raises(InputError):
        parse_count(text)


@pytest.mark.parametrize("decimal_point", ".,")
@pytest.mark.parametrize("text", ["7.5", "7,5", "7.5GiB", "7,5 gib", "7680 MiB"])
def test_either_separator_makes_a_fraction(text, decimal_point):
    assert parse_size(text, Units.BINARY, decimal_point) == 15 * GIB // 2


def test_the_locale_decides_only_what_is_ambiguous():
    assert (parse_decimal("1,250", "."), parse_decimal("1,250", ",")) == (1250, 1.25)
    assert parse_decimal("0,925", ".") == 0.925
    assert parse_decimal("1.250,5", ".") == parse_decimal("1,250.5", ",") == 1250.5


def test_a_size_without_a_unit_is_refused():
    with pytest.raises(InputError, match="needs a unit"):
        parse_size("24")


@given(st.integers(0, 2**50), st.sampled_from(Units))
def test_a_printed_size_reads_back_within_its_rounding(size_bytes, units):
    assert parse_size(units.size(size_bytes)) == pytest.approx(size_bytes, rel=0.005)
