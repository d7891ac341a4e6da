"""Splitting HTML into segments, and joining their translations."""

import re

import pytest

from nmt.documents.html import HtmlFragment
from nmt.errors import NmtError
from tests.helpers.documents import uppercase_translate


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "<button>a</button><button>b</button><legend>c</legend><summary>d</summary>",
            list("abcd"),
        ),
        ('<label>a</label><span class="btn">b</span><i role=tab>c</i>', list("abc")),
        ("<a href=x>a</a> | <a href=y>b</a>", ["<>a<> |", "<>b<>"]),
        ("<a href=x>a</a> or <a href=y>b</a>", ["<>a<> or <>b<>"]),
        ("<p>a <code>b <b>c</b></code> d</p>", ["a {} d"]),
        ('<p>a <span translate="no">b</span> c</p>', ["a {} c"]),
        ('a <b class="x notranslate">b</b><div class=notranslate><p>c</div>', ["a {}"]),
        ('<div translate="no">a<p translate="yes">b</p>c</div>', ["b"]),
        ('<html translate="no"><!DOCTYPE html><title>a</title>', ["a"]),
        ("a &lt; b&nbsp;&amp; caf&eacute;&#39;s", ["a < b<>& café's"]),
        ('x\n  <a title="&quot;  >">y</a>', ["x <>y<>"]),
        ('<i translate="no">a<i>b</i>c</i>d<img translate="no">e', ["{}d<>e"]),
        ("<ul><li translate=NO>a<ul><li>b</ul><li>c<li translate=no>d</ul>e", ["c", "e"]),
        ("<p translate=no>a<br>b<p>c<wbr translate=no>d", ["c<>d"]),
        ("a <!-- b --> c<pre>d</pre><style>e", ["a <> c"]),
        ("a <![if gt]]> b <?php c ?>", ["a <> b <>"]),
    ],
)
def test_segments(source, expected):
    fragment = HtmlFragment(source)
    segments = [re.sub(r"(?<=[{<])[:/]?code\d+/?", "", segment) for segment in fragment.segments]
    assert segments == expected
    assert fragment.join(fragment.segments) == source


def test_only_the_text_changes():
    template = '<div\n title="a">\n  {} <code>ls  -l</code> <b>{}</b> {{% if a > b %}}\n</div>'
    fragment = HtmlFragment(template.format("run", "now"))
    assert fragment.join(uppercase_translate(fragment.segments)) == template.format("RUN", "NOW")


def test_translation_is_html_escaped():
    assert HtmlFragment("<p>a</p>").join(["<script> & b"]) == "<p>&lt;script&gt; &amp; b</p>"


def test_translation_that_lost_an_element_is_discarded():
    assert HtmlFragment("a <code>b</code>").join(["c"]) == "a <code>b</code>"


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("&#" + "1" * 5000, "32 digits"),
        (f'<a title="&#{"1" * 5000};">', "32 digits"),
        ("<b>" * 600, "512 nested elements"),
    ],
    ids=["text", "attribute", "depth"],
)
def test_exceeded_limit_raises(source, limit):
    with pytest.raises(NmtError, match=f"limit of {limit}"):
        HtmlFragment(source)


def test_label_does_not_gain_a_period():
    fragment = HtmlFragment("<button>Save</button><p>Saved.</p>")
    assert fragment.join(["Sichern.", "Gesichert."]) == "<button>Sichern</button><p>Gesichert.</p>"
