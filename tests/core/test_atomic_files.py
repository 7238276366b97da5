import pytest

from hogd.core.atomic_files import replacing


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_a_link_and_a_private_mode_survive(tmp_path):
    path, link = tmp_path / ("a" * 255), tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with replacing(link) as partial:
        partial.write_text("new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)
