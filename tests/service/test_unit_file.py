import re
import subprocess
from pathlib import Path

UNIT = Path(__file__).parents[2] / "systemd" / "hogd.service"


def analyse(find_program, *arguments):
    return subprocess.run([find_program("systemd-analyze"), *arguments, UNIT], capture_output=True, text=True)


def test_systemd_accepts_every_line(find_program):
    result = analyse(find_program, "verify", "--man=no")
    assert result.returncode == 0
    assert UNIT.name not in result.stderr


def test_the_exposure_is_low(find_program):
    report = analyse(find_program, "security", "--offline=true").stdout
    assert float(re.search(r"exposure level for hogd.service: ([\d.]+)", report)[1]) <= 2.5
