"""Progress is drawn on a terminal's standard error, and nowhere else."""

import pytest

from tercet.core.progress import progress_bar, tracked


def test_a_pipe_gets_nothing(capsys):
    with progress_bar("Scanning", 10) as advance:
        advance(5)
        assert list(tracked("abc", "Letters")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")


def test_nested_bars_share_a_terminal_and_leave_results_alone(terminal, capsys):
    with terminal() as drawn, progress_bar("[red]Scanning", 2_000_000, in_bytes=True) as advance:
        advance(1_500_000)
        for letter in tracked("abc", "Letters"):
            print(letter)
    assert capsys.readouterr().out == "a\nb\nc\n"
    assert all(words in drawn.getvalue() for words in ("[red]Scanning", "1.5 MB of 2.0 MB"))
    assert "Letters" in drawn.getvalue()


def test_an_error_gives_the_cursor_back(terminal):
    with terminal() as drawn, pytest.raises(ZeroDivisionError):
        [1 / number for number in tracked([1, 0], "Dividing")]
    assert drawn.getvalue().rfind("\x1b[?25h") > drawn.getvalue().rfind("\x1b[?25l") >= 0
