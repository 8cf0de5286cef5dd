import pytest

from marline.app.commands.findings import findings_in


@pytest.mark.parametrize("letter", "a*`")
def test_a_very_long_word_does_not_stall_the_reading(tmp_path, letter):
    (tmp_path / "a.py").touch()
    [finding] = findings_in(f"{letter * 100_000}\n\n- a.py:3 is wrong.", [tmp_path])
    assert (finding.line, finding.message) == (3, "is wrong.")
