"""Runs `hogd` in this process, which saves a start and keeps the compiled kernels."""

import logging
import sys
from typing import NamedTuple
from unittest import mock

import pytest
from click.testing import CliRunner

from hogd.cli.main import main


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str


def run_hogd(*arguments):
    with (
        mock.patch.object(sys, "argv", ["hogd", *map(str, arguments)]),
        mock.patch.object(logging.getLogger(), "handlers", []),
        CliRunner().isolation() as (output, errors, _),
    ):
        with pytest.raises(SystemExit) as ended:
            main()
        sys.stdout.flush()
        sys.stderr.flush()
        return Outcome(ended.value.code, output.getvalue().decode(), errors.getvalue().decode())
