import pytest

from mislogit.report.summary import Summary, format_list, format_number, format_pvalue


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.0, "0"),
        (-1.5, "-1.500"),
        (0.0012345, "0.001234"),
        (999.96, "1000"),
        (2e-7, "2.000e-07"),
        (1e400, "inf"),
    ],
)
def test_numbers(value, text):
    assert format_number(value) == text


def test_pvalues_never_print_as_zero():
    assert [format_pvalue(value) for value in (0.04321, 3e-12, 0.0)] == ["0.0432", "3.0e-12", "<1e-300"]


def test_long_lists_are_cut():
    assert format_list(range(1003), 3) == "0, 1, 2 and 1,000 more"


def test_labels_cannot_break_the_table():
    summary = Summary("Title", {"Event": "<i>"}, {"term": ["a\nb", "long name"], "coef": ["1", "22"]})
    assert str(summary).splitlines()[3:] == [
        "term       coef",
        "-" * 15,
        "a\\nb          1",
        "long name    22",
    ]
    assert "<i>" not in summary._repr_html_()
