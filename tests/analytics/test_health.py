"""CameraHealth on made-up reports, one letter for each second."""

import pytest

from hogd.analytics.health import CameraHealth
from hogd.core.edge_report import EdgeReport, View

# View, change, noise and motion.
LETTERS = {
    ".": (View.CLEAR, 0.5, 0.5, 0.03),  # people walk
    "n": (View.CLEAR, 0.3, 0.3, 0),  # only noise, or a key frame
    "p": (View.CLEAR, 0.05, 0, 0.01),  # somebody passes a camera that compresses all noise away
    "q": (View.CLEAR, 0.004, 0, 0),  # a few blocks flicker
    "=": (View.CLEAR, 0, 0, 0),  # identical
    "?": (View.UNKNOWN, 0.5, 0.5, 0.03),
    "u": (View.UNSETTLED, 1, 1, 0.6),
    "x": (View.CROWDED, 1, 1, 0.5),
    "c": (View.COVERED, 0, 0, 0),
    "b": (View.BLURRED, 0.3, 0.3, 0.01),
    "m": (View.MOVED, 0.5, 0.5, 0.03),
}


def events(story, interval=1.0):
    health = CameraHealth()
    reports = (EdgeReport(second * interval, *LETTERS[letter]) for second, letter in enumerate(story))
    return [event for report in reports for event in health.update(report)]


def told(story, interval=1.0):
    return " ".join(
        f"{event.type.removeprefix('camera_')}@{event.pts:g}" for event in events(story, interval)
    )


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("....." + "c" * 60 + ".....", "covered@11 recovered@68"),
        (".....bbbbbbb", "blurred@11"),
        (".....mmm.mmm", "moved@11"),
        (".....mbccccc", "covered@11"),
        (".....cccccc.....cccccc.....", ""),
        (".....cc..cc..cc..cc", ""),
        (".....mxxmmxmxxmmx", ""),
        (".....ccccccc..cc...cc", "covered@11"),
        (".....ccccccc" + "m" * 12 + "....", "covered@11 moved@20 recovered@27"),
        (".....mmmmmmm" + "bbbm" * 5, "moved@11"),
        (".....mmmmmmm" + "?" * 20 + "....", "moved@11 recovered@35"),
        (".....mmmmmmm" + "u" * 20, "moved@11"),
        ("uuuuuccccccc????uuuu", "covered@11 recovered@19"),
        ("?" * 60, ""),
    ],
)
def test_a_fault_of_the_view_must_last_and_is_told_once(story, expected):
    assert told(story) == expected


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ("....." + "=" * 60 + "..", "frozen@10 recovered@65"),
        ("nnnnn======nn", "frozen@10 recovered@12"),
        ("?????======", "frozen@10"),
        (".....nqq==q=====n======n======", "frozen@11"),
        (".....======...======", "frozen@10 recovered@11 frozen@19"),
        (".....====.....======", "frozen@19"),
        ("=" * 60, ""),
        ("n" * 60, ""),
        ("....." + "q" * 20 + "=" * 20, ""),
        ("ppppp" + "=" * 20, ""),
        ("n======" * 9, ""),
        ("=" * 10 + "....." + "=" * 20, ""),
        ("=" * 10 + "." * 3700 + "======", "frozen@3715"),
    ],
)
def test_only_a_sudden_stillness_is_a_freeze(story, expected):
    assert told(story) == expected


def test_durations_are_stream_time_but_one_report_proves_nothing():
    assert told(".....cccc", interval=2) == "covered@16"
    assert told(".....c.....", interval=60) == ""


def test_recovery_names_the_last_fault_and_the_whole_duration():
    recovered = events(".....ccccccc" + "m" * 12 + "....")[-1]
    assert (recovered.type, recovered.fields) == ("camera_recovered", {"fault": "moved", "duration": 16})


def test_a_view_is_impaired_from_the_first_sign_until_it_has_recovered():
    health, impairments = CameraHealth(), ""
    for second, letter in enumerate("..c..cccccccc....."):
        health.update(EdgeReport(second, *LETTERS[letter]))
        impairments += (health.impairment or ".")[0]
    assert impairments == "..c..ccccccccccc.."
