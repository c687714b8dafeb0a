"""What is written is there whole, or not at all."""

import pytest

from wordspan.files import renamed_when_whole, write_whole


def test_a_file_is_replaced_through_its_link(tmp_path):
    target = tmp_path / "target"
    target.write_text("old")
    link = tmp_path / "link"
    link.symlink_to(target)
    write_whole(link, "né")
    assert link.is_symlink()
    assert target.read_bytes() == "né".encode()
    assert sorted(tmp_path.iterdir()) == [link, target]


def test_a_write_that_fails_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "text"
    path.write_text("old")
    with pytest.raises(UnicodeEncodeError):
        write_whole(path, "\ud800")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_holds_nothing_of_an_earlier_attempt(tmp_path):
    partial = tmp_path / "partial"
    (partial / "stale").mkdir(parents=True)
    with renamed_when_whole(partial, tmp_path / "whole"):
        partial.mkdir()
        (partial / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "whole"]
