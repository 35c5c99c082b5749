import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.collection.reddit.markdown import clean_body, clean_title, sentences_of
from tercet.core.personal import find_personal
from tercet.core.text import normalise


@pytest.mark.parametrize(
    ("body", "paragraphs"),
    [
        ("**Bold**, *soft* and `code` stay.", ["Bold, soft and code stay."]),
        ("One\nline.\n\nTwo  \nthree", ["One line.", "Two", "three"]),
        ("&gt; Their words\ngo on.\n\nMy words.", ["My words."]),
        ("> Their words.\n\nMy words.", ["My words."]),
        ("See [the map](https://example.org/a_(b)) first.", ["See the map first."]),
        ("See [the map] (https://example.org/a) first.", ["See the map first."]),
        ("It sank. https://example.org/x Then it rose.", ["It sank. Then it rose."]),
        ("It sank (source: https://example.org/x).", ["It sank."]),
        ("Go to www.example.org/a_b, please.", ["Go to [link], please."]),
        ("Salt &amp;amp; pepper &amp; 1 &lt; 2&amp;nbsp;here", ["Salt & pepper & 1 < 2 here"]),
        ("A.\n\n&amp;#x200B;\n\nB.", ["A.", "B."]),
        ("It was ~~awful~~ fine, &gt;!he lied!&lt;.", ["It was fine, he lied."]),
        (
            "So ^(very small) and ^^tiny, as 2^10 is not.^[1]",
            ["So very small and tiny, as 2^10 is not."],
        ),
        ("#Heading\n\n* first point\n* second point\n\n---", ["first point", "second point"]),
        ("a|b\n-|-\n1|2\n\n    x = 1\n\nProse.", ["Prose."]),
        ("Look ![gif](giphy|abc) at snake\\_case and 2 * 3.", ["Look at snake_case and 2 * 3."]),
        ("The joke. EDIT: thanks!\n\n**Edit 2:** wow\n\nSource: me", ["The joke."]),
        ("I like to edit films.", ["I like to edit films."]),
        ("\x1b[32mGreen\x1b[0m words.", ["Green words."]),
        (
            "The ETA-linked man left. The update: he sailed.",
            ["The ETA-linked man left. The update: he sailed."],
        ),
        ("Credit to her, she stayed. Credit to u/some_one", ["Credit to her, she stayed."]),
        ("#Thrift made him think.", ["#Thrift made him think."]),
        ("It made a (short) man think. [Long]", ["It made a (short) man think."]),
        ("By^u/some_one, or [Sam](/message/compose?to=sam_1).", ["By[user], or [user]."]),
        ("TL;DR: it sank.", ["it sank."]),
        ("Oh f*** that, it is <b>bold</b>.", ["Oh f*** that, it is <b>bold</b>."]),
        (
            "Ask u/some\\_one or [Sam](https://www.reddit.com/user/sam_1).",
            ["Ask [user] or [user]."],
        ),
        ("Mail [me](mailto:a@example.org) or <a@example.org>.", ["Mail [email] or [email]."]),
    ],
)
def test_a_body_becomes_its_authors_words(body, paragraphs):
    assert clean_body(body) == paragraphs


def test_a_title_is_not_markdown():
    title = "[NSFW] 1. Was M*A*S*H *really* Q&amp;A &gt; news? (x-post r/tv)"
    assert clean_title(title) == "1. Was M*A*S*H really Q&A > news?"


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee saw vol. 2 in the U.S. in 1950.", "Henry VIII. was there."],
        ['She said "Go. Now!" and left.', "Why?"],
        ["(It was late.)", "They slept."],
        ["it rained.", "we stayed in."],
    ],
)
def test_sentences_are_cut_where_a_reader_would(sentences):
    assert list(sentences_of(" ".join(sentences), "en")) == sentences


PIECES = [*"*_`~[]()<>#|^\\!&;:.-\"' \n\t\u200b\x1bé猫", "\n\n", "&amp;", "&gt;", "&#27;", "word"]
PIECES += ["https://example.org/a", " u/some_one ", " a@example.org ", " 202-555-0143 ", "Edit:"]
markup = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
words = st.lists(
    st.sampled_from(["the", "tailor", "sews", "naïve", "it's"]), min_size=1, max_size=9
)


@given(markup)
def test_any_markup_gives_tidy_text_without_personal_data(body):
    for text in filter(None, [*clean_body(body), clean_title(body)]):
        assert text == normalise(text)
        assert text.isprintable()
        assert not find_personal(text)


@given(
    words, st.sampled_from(["{}", "**{}**", "*{}*", "[{}](https://example.org)", "* {}", "`{}`"])
)
def test_formatting_loses_no_word(some, form):
    assert clean_body(form.format(" ".join(some))) == [" ".join(some)]


@given(markup.map(lambda text: text.replace("&", "and")))
def test_a_dump_and_the_live_api_give_the_same_text(body):
    assert clean_body(body.replace("<", "&lt;").replace(">", "&gt;")) == clean_body(body)


@given(markup.map(normalise))
def test_cutting_loses_no_character(paragraph):
    assert "".join(sentences_of(paragraph, "en")).replace(" ", "") == paragraph.replace(" ", "")
