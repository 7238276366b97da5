"""A regression test for a whole configuration. Run it with pytest after changing a line, a rule or hogd."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

CONFIG = Path(__file__).with_name("premises.yaml")
CLOSING = datetime.fromisoformat("2026-03-27T19:00+01:00").timestamp()


def test_the_yard_at_closing_time() -> None:
    lines = subprocess.check_output([sys.executable, "-m", "hogd", "detect", "--config", CONFIG]).splitlines()
    messages = [json.loads(line) for line in lines]

    alerts = [(m["rule"], m["type"], round(m["time"] - CLOSING)) for m in messages if "rule" in m]
    assert alerts == [("after-hours", "alert_raised", 2)]

    *_, last = (m for m in messages if m.get("type") == "area_changed")
    assert 2 <= last["entered"] + last["left"] <= 8
