import math

import pytest
import regex

from ghostlab_discovery.pattern_tree import match_lengths, parse_pattern
from ghostlab_discovery.values.patterns import matching

LENGTHS = {
    r"^[A-Z]{2}-\d{4}$": (7, 7),
    r"^(?:ab|c(d|ef)?){2,3}?$": (2, 9),
    r"(?i)^[^]\\]+\.txt$": (5, math.inf),
    r"^(?<quote>['\"])\w*\1$": (1, math.inf),
    r"^(?=.*\d)(?!x)\w{6,}\b": (6, math.inf),
    r"^\p{Lu}\p{Han}[\u4e00-\u9fff]\x41\t$": (5, 5),
    r"^a{b}\{\/[(|)]{,2}()*$": (6, 8),
    r"^\+?[1-9]\d{1,14}$|^$": (0, 16),
}


@pytest.mark.parametrize(("pattern", "lengths"), LENGTHS.items())
def test_a_pattern_is_measured_and_matched(pattern, lengths):
    assert match_lengths(parse_pattern(pattern)) == lengths
    texts = list(matching(pattern))
    matches = [text for text in texts if regex.search(pattern, text)]
    assert matches if "(?=" in pattern else matches == texts != []
    assert all(lengths[0] <= len(text) <= lengths[1] for text in matches)


@pytest.mark.parametrize("pattern", ["(", "a)", "[a", "*a", "a\\", r"\Qa\E", "(?x) a", "a{99999999999}", "(" * 5000])
def test_what_cannot_be_read_gives_nothing(pattern):
    assert (parse_pattern(pattern), list(matching(pattern))) == (None, [])
