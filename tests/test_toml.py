import pytest

from veilcam.core.errors import InputError
from veilcam.formats import read_toml


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ('password\xa0= "secret"', "no-break"),
        ("password = \u201csecret\u201d", "curly quotes"),
        ('data = "C:\\Users\\secret"', "forward slashes"),
        ("password = secret", "Correct it"),
    ],
)
def test_a_refusal_names_the_cause_and_quotes_nothing(tmp_path, line, fix):
    (tmp_path / "a.toml").write_text(f"a = 1\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"line 2.*{fix}") as refused:
        read_toml(tmp_path / "a.toml")
    assert "secret" not in str(refused.value)
