from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from synctune.interop.junit import Case, junit_xml


def test_each_outcome_has_its_element_and_is_counted():
    cases = [Case(outcome, outcome, "why", 0.5) for outcome in ("pass", "slower", "broken", "inconclusive")]
    [suite] = ElementTree.fromstring(junit_xml("nightly", cases))
    totals = {"tests": "4", "failures": "1", "errors": "1", "skipped": "1", "time": "2.000"}
    assert suite.attrib == {"name": "nightly", **totals}
    assert [(case[0].tag, case[0].text) for case in suite] == [
        (tag, "why") for tag in ("system-out", "failure", "error", "skipped")
    ]


def test_control_characters_are_spelled_out():
    root = ElementTree.fromstring(junit_xml("s", [Case("a", "broken", "\x1b[31m</error>\x00", 0)]))
    assert root.find(".//error").get("message") == r"\x1b[31m</error>\x00"


@given(st.text(st.characters(codec=None)))
def test_any_text_gives_the_same_elements(text):
    root = ElementTree.fromstring(junit_xml(text, [Case(text, "slower", text, 1)]).encode())
    assert [node.tag for node in root.iter()] == ["testsuites", "testsuite", "testcase", "failure"]
