import pytest

from tercet.core.personal import find_personal, mask_personal


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Thanks, u/some_one and /u/Other-1!", "Thanks, [user] and [user]!"),
        ("See https://old.reddit.com/user/some_one now", "See [user] now"),
        ("Ask @some_one.", "Ask [user]."),
        ("Write to a.b+c@mail.example.org.", "Write to [email]."),
        ("name [at] example [dot] org", "[email]"),
        ("Ring (202) 555-0143 or 202.555.0143.", "Ring [phone] or [phone]."),
        ("Ring 1-800-555-0143, or 2025550143", "Ring [phone], or [phone]"),
        ("It is +44 20 7946 0958, or 020 7946 0958.", "It is [phone], or [phone]."),
        ("Mobile 07700 900123", "Mobile [phone]"),
        ("Just call 555-0143 today", "Just call [phone] today"),
    ],
)
def test_personal_data_is_masked(text, masked):
    assert mask_personal(text) == masked
    assert not find_personal(masked)


@pytest.mark.parametrize(
    "text",
    [
        "The war of 1939-1945 followed that of 1914 - 1918, and 500-1000 were lost.",
        "It cost $2,500,000,000, or 3000000000 marks, on 2019-08-01 at 10:30:15.",
        "Pi is 3.2415926535, and the ISBN is 978-0-306-40615-7.",
        "The menu/list says you/they meet @5pm, said @user on r/Jokes.",
    ],
)
def test_years_sums_and_placeholders_are_not_personal(text):
    assert find_personal(text) == []
    assert mask_personal(text) == text


def test_each_find_has_its_kind_and_place():
    text = "u/some_one wrote from a@example.org"
    found = [(one.kind, text[one.start : one.end]) for one in find_personal(text)]
    assert found == [("user", "u/some_one"), ("email", "a@example.org")]
