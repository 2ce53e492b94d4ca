import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.github.slash import Command, Mistake, parse_command


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("/flaky rerun 100000", Command("rerun", 100_000)),
        ("/flaky rerun 100,000", Command("rerun", 100_000)),
        ("/FLAKY Rerun 100K", Command("rerun", 100_000)),
        ("/flaky rerun 1.5k test_a", Command("rerun", 1500, "test_a")),
        ("/flaky rerun 1e5", Command("rerun", 100_000)),
        ("/flaky rerun test_a 500", Command("rerun", 500, "test_a")),
        ("/flaky rerun", Command("rerun")),
        ("/flaky rerun 10 softmax", Command("rerun", 10, "softmax")),
        ("/flaky rerun 10 `a test with spaces`", Command("rerun", 10, "a test with spaces")),
        ("/flaky rerun t.py::T::test_a[1, 2-x]", Command("rerun", None, "t.py::T::test_a[1, 2-x]")),
        ("Looks odd.\r\n/flaky rerun 100k\r\nThanks!", Command("rerun", 100_000)),
        ("Let's see: /flaky rerun 100k please.", Command("rerun", 100_000)),
        ("/flaky rerun 100k to see if it is fixed", Command("rerun", 100_000)),
        ("/flaky rerun 100k test_a, and then 2 more if needed", Command("rerun", 100_000, "test_a")),
        ("/flaky rerun 100 000", Command("rerun", 100_000)),
        ("/flaky rerun 500 on test_a", Command("rerun", 500, "test_a")),
        ("/flaky rerun 500 overnight?", Command("rerun", 500, "overnight")),
        ("/flaky investigate Pooling.SumMatches", Command("investigate", None, "Pooling.SumMatches")),
        ("/flaky rerun test_a[b] n = 100 [thanks a million]", Command("rerun", 100, "test_a[b]")),
        ("/flaky audit tests", Command("audit", None, "tests")),
        ("/flaky audit the tests/", Command("audit", None, "tests/")),
        ("/flaky fix the flake, many thanks", Command("fix")),
        ("/flaky cancel that", Command("cancel")),
        ("/flaky", Command("help")),
        ("```\n/flaky cancel\n```\n/flaky help", Command("help")),
    ],
)
def test_a_command_is_read_as_people_write_it(text, command):
    assert parse_command(text) == command


@pytest.mark.parametrize(
    "text",
    [
        "> /flaky rerun 100",
        "```\n/flaky rerun 100\n```",
        "~~~~\n~~~\n/flaky rerun 100",
        "You can use `/flaky rerun 100` here",
        "Like this:\n\n    /flaky rerun 100",
        "<!--\n/flaky rerun 100\n-->",
        "see tests/flaky rerun",
        "/flakyness rerun",
        "The /flaky command is handy",
    ],
)
def test_quoted_fenced_and_mentioned_commands_are_not_obeyed(text):
    assert parse_command(text) is None


@pytest.mark.parametrize("arguments", ["-5", "0", "1.5", "10,00", "100kk", "5 6", "9" * 5000])
def test_a_wrong_count_is_a_mistake_not_a_guess(arguments):
    assert isinstance(parse_command(f"/flaky rerun {arguments}"), Mistake)


@pytest.mark.parametrize("arguments", ["-n 500", "--trials=500", "test_a test_b 500", "t.py::a, t.py::b"])
def test_an_option_or_a_second_test_is_not_dropped_in_silence(arguments):
    assert isinstance(parse_command(f"/flaky rerun {arguments}"), Mistake)


COUNTS = {
    1000: "1000 thx|1000 times|x1000|1000x|1000 ×|× 1000|１０００|١٠٠٠|1000!!|1000。|(1000)|**1000**"
    "|`1000`|n=1000"
    "|1000🙏|1000 :pray:|1000, thank you!|1000 please @ada|a thousand times|~1000|1.000|1\u200b000|1000 more"
    "|the failed tests 1000 times|it with 1000 seeds|1000. Weird|1000 - looks flaky to me|1000 in a row",
    1500: "1,5k|1.5 K|1.5e3|fifteen hundred",
    25_000: "twenty-five thousand|25 thousand|25 K|25kx",
    100_000: "100\u00a0000|100\u202f000|100\u2009000|100.000|100'000|1,00,000|1E+05|10^5|10**5|10⁵|１００Ｋ"
    "|one hundred thousand|0.1m",
    1_000_000: "1 million|1million|a million|1 M|1.000.000|1 000 000 trials",
}


@pytest.mark.parametrize(("count", "spellings"), COUNTS.items(), ids=COUNTS)
def test_a_count_with_one_reading_is_run(count, spellings):
    read = {typed: parse_command(f"/flaky rerun {typed}") for typed in spellings.split("|")}
    assert read == dict.fromkeys(read, Command("rerun", count))


@pytest.mark.parametrize(
    "typed",
    ["sum 1000", "sum x1000 thx", "the sum test 1 K times", "1000 sum to see if it holds", '"sum", 1000'],
)
def test_a_short_name_is_kept_on_either_side_of_the_count(typed):
    assert parse_command(f"/flaky rerun {typed}") == Command("rerun", 1000, "sum")


@pytest.mark.parametrize(
    ("typed", "question"),
    [
        *((one, f"`{one}` is not a count") for one in ("1.500k", "1,000.000", "1.2345k", "1e-5", "50%")),
        *((one, f"`{one}` is not a count") for one in ("100-200", "100 or 200", "10 x 100", "5 minutes")),
        *((one, f"`{one}` is not a count") for one in ("half a million", "a few hundred", "2 mil", "10 万")),
        ("with seed 42", "takes no seed"),
        ("1000 test_a and test_b", "takes one test"),
        ("1000 on 2 GPUs", "Is the count `1000` or `2`?"),
        ("since it failed 3 times", "Is `3` the count? If so, write `/flaky rerun 3`."),
        ("sum pooling 1000", "Is `1000` the count?"),
        ("1k to see if test_a holds", "Is `test_a` the test? If so, write `/flaky rerun 1000 test_a`."),
    ],
)
def test_what_could_mean_two_things_is_asked_about(typed, question):
    assert question in parse_command(f"/flaky rerun {typed}").problem


@given(st.integers(1, 10**9), st.sampled_from(["", *",._ '\u00a0\u202f"]))
def test_any_count_survives_any_thousands_separator(count, separator):
    typed = f"{count:,}".replace(",", separator)
    assert parse_command(f"/flaky rerun 2d_conv {typed}.") == Command("rerun", count, "2d_conv")


@given(st.text() | st.text("0159٣.,_ ekmx^*-`"))
def test_any_text_after_the_verb_gives_a_usable_command_or_a_mistake(text):
    command = parse_command(f"/flaky rerun {text}")
    assert isinstance(command, Mistake) or command.trials is None or command.trials > 0
