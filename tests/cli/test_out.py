"""`--out`, in every command that has it."""

import os
import subprocess

import pytest

from opusgen.cli import main
from tests.support.cli import output, refusal


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_dash_prints_a_file_and_makes_none(tmp_path):
    printed = output("report --arch gfx942 --out -")
    assert list(tmp_path.iterdir()) == []
    output("report --arch gfx942 --out ./-")
    assert printed == (tmp_path / "-").read_text() and printed.startswith("<!doctype html>")


def test_no_command_takes_a_dash_for_a_name(tmp_path):
    commands = {name: main.get_command(None, name) for name in main.list_commands(None)}
    options = {name: one for name, command in commands.items() for one in command.params if "--out" in one.opts}
    assert options.keys() >= {"build", "check", "import", "report", "run"}
    for name, option in options.items():
        if option.type.dir_okay:
            assert "cannot be printed" in refusal(f"{name} --out -")
        else:
            assert option.callback(None, option, "-") is None
    assert list(tmp_path.iterdir()) == []


def test_a_link_or_a_pipe_is_written_through(tmp_path):
    (tmp_path / "link.html").symlink_to("page.html")
    output("report --arch gfx1030 --out link.html")
    os.mkfifo("pipe")
    with subprocess.Popen(["timeout", "60", "cmp", "pipe", "page.html"]) as reader:
        output("report --arch gfx1030 --out pipe")
    assert reader.returncode == 0 and (tmp_path / "pipe").is_fifo() and (tmp_path / "link.html").is_symlink()
