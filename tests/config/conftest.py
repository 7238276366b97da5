import textwrap
import traceback

import pytest

from hogd.config.loading import load_config
from hogd.core.errors import InputError


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        content = textwrap.dedent(text).lstrip("\n").encode() if isinstance(text, str) else text
        (tmp_path / "hogd.yaml").write_bytes(content)
        return load_config(tmp_path / "hogd.yaml")

    return load_text


@pytest.fixture
def refuse(load, tmp_path):
    """Gives the message after the file's name. Test secrets all hold Zq9, which must show nowhere."""

    def refuse_text(text):
        with pytest.raises(InputError) as caught:
            load(text)
        message = str(caught.value)
        assert message.startswith(f"{tmp_path / 'hogd.yaml'}:")
        assert "\n" not in message
        assert "Zq9" not in "".join(traceback.format_exception(caught.value.with_traceback(None)))
        return message.removeprefix(f"{tmp_path / 'hogd.yaml'}:").strip()

    return refuse_text
