import pytest

from tercet.core.personal import (
    CONTACTS,
    Names,
    find_personal,
    find_secrets,
    mask_personal,
    only_masks,
)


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
        ("See x.com/some_one, or https://m.facebook.com/some.one/.", "See [user], or [user]."),
        ("(www.tiktok.com/@some_one) and uk.linkedin.com/in/some-one", "([user]) and [user]"),
        (f"It is in /home/kim/a.txt, with hf_{'a' * 30}.", "It is in [path], with [token]."),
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
        "See @url, netflix.com/title, twitter.com/search?q=tea and help.twitter.com/rules.",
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


def test_the_contacts_can_be_masked_alone():
    text = "@some_one is at x.com/some_one"
    assert mask_personal(text, kinds=CONTACTS) == "[user] is at x.com/some_one"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Wei Li, li wei and 请问Li Wei在吗", "[name], [name] and 请问[name]在吗"),
        ("Jose Garcia met García López.", "[name] met [name]."),
        ("김민수가 और राहुल शर्मा ने", "[name]가 और [name] ने"),
        ("Li met Wei, José and annotator one. 王先生", None),
    ],
)
def test_full_names(text, masked):
    names = Names(["Li Wei", "José García López", "김민수", "राहुल शर्मा", "annotator one", "王小明"])
    assert mask_personal(text, names) == (masked or text)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("**Password:** tulips", "password"),
        ("The password for the server is `tulips`.", "password"),
        ("Use the passcode 48213.", "password"),
        ("| password | tulips7 |", "password"),
        ("Join discord.gg/abc.", "invitation"),
        ("https://join.slack.com/t/lab/shared_invite/abc", "invitation"),
        ("https://lab-my.sharepoint.com/:x:/g/abc", "shared_file"),
        ("Your password is in our first e-mail. Never share a password with anyone.", None),
        ("We read https://arxiv.org/abs/2004.09456 on Slack.", None),
    ],
)
def test_secrets(text, kind):
    assert [one.kind for one in find_secrets(text)] == ([kind] if kind else [])


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("Kim says cooks write to [email]. Ring [phone].", True),
        ("[NAME] says cooks write to ***. Ring <phone>.", True),
        ("Kim says cooks write to [email 2]. Ring 202 555 0143.", True),
        ("Kim says [group] write to [email]. Ring [phone].", False),
        ("Kim says bakers write to [email]. Ring [phone].", False),
        ("Kim says cooks write to [email]. Ring [phone]. Or not.", False),
        ("[email].", False),
    ],
)
def test_only_masks(after, expected):
    assert (
        only_masks("Kim says cooks write to a.b@example.org. Ring 202 555 0143.", after) is expected
    )
