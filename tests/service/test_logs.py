import logging
import os

from hogd.core.backoff import FIRST_DELAY, LONGEST_DELAY, Backoff
from hogd.service.logs import ALWAYS, BURST, WINDOW, JournalFormatter, RepeatFilter, log_fatal


def record(at, message, *args, **extra):
    return logging.makeLogRecord(
        {"msg": message, "args": args, "created": at, "levelno": logging.WARNING, **extra}
    )


def passed(records):
    repeats = RepeatFilter()
    return [record.getMessage() for record in records if repeats.filter(record)]


def test_a_repeating_fault_is_held_back_and_then_counted():
    lines = passed(
        record(second, "%s: no frame for %d s", "door", second) for second in range(int(WINDOW) + 1)
    )
    assert len(lines) == BURST + 1
    assert "held back" in lines[-2]
    assert lines[-1] == f"door: no frame for 600 s ({600 - BURST} more like this were not logged)"


def test_one_streams_flood_hides_nothing_else():
    flood = [record(0, "%s: %s", "cam1", "refused") for _ in range(50)]
    others = [record(1, "%s: %s", "cam2", "refused"), record(1, "%s: %s", "cam1", "100% silent")]
    assert passed(flood + others)[BURST:] == ["cam2: refused", "cam1: 100% silent"]


def test_answers_to_the_operator_are_never_held_back():
    assert len(passed(record(0, "reloaded", **ALWAYS) for _ in range(10))) == 10


def test_every_line_for_the_journal_has_its_priority():
    assert JournalFormatter().format(record(0, "first\n<0>second")) == "<4>first\n<4><0>second"


def test_priorities_are_only_for_the_stream_that_systemd_names(monkeypatch, tmp_path):
    with (tmp_path / "log").open("w") as stream:
        monkeypatch.setattr("sys.stderr", stream)
        identity = os.fstat(stream.fileno())
        for inode in (identity.st_ino, identity.st_ino + 1):
            monkeypatch.setenv("JOURNAL_STREAM", f"{identity.st_dev}:{inode}")
            log_fatal(ValueError("no device"))
    assert (tmp_path / "log").read_text() == "<3>hogd: no device\nhogd: no device\n"


def test_back_off_grows_to_its_limit_with_jitter_and_starts_afresh():
    backoff = Backoff()
    delays = [backoff.next_delay() for _ in range(50)]
    assert delays[0] <= FIRST_DELAY
    assert all(LONGEST_DELAY / 2 <= delay <= LONGEST_DELAY for delay in delays[3:])
    assert len(set(delays)) == 50
    backoff.reset()
    assert backoff.next_delay() <= FIRST_DELAY
