import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from marline.domain.errors import ConfigError, ToolError
from marline.permissions.commands.searches import files_searched
from marline.permissions.rules import parse_rule
from marline.workspace.search.globs import glob_matcher, split_list
from marline.workspace.search.patterns import Patterns

PARTS = ["a", "b", "*", "*", "?", "/", "/**/", "/**/", "[ab]", "[]a]", "[*(]", "\\*", "("]


def joined(parts):
    return st.lists(st.sampled_from(parts), min_size=1, max_size=10).map("".join)


@given(joined(PARTS), st.lists(joined(["a", "b", "a/", "b/", "ab", "*", "("]), min_size=5))
def test_a_pattern_matches_what_pathspec_s_own_does(pattern, paths):
    ours = Patterns([pattern := pattern + "b"], cover_folders=True)
    regex, _ = GitIgnoreSpecPattern.pattern_to_regex(pattern)
    for path in paths:
        assert bool(ours.match(path)) == bool(re.search(regex, path))


@pytest.mark.parametrize(
    ("wildcard", "part"), [("*", "a"), ("*a", "a"), ("*?", "a"), ("*[a]", "a"), ("**/a/", "a/")]
)
def test_many_wildcards_do_not_multiply_the_time(wildcard, part):
    matches = glob_matcher(wildcard * 30 + "b")
    assert (matches(part * 100 + "b"), matches(part * 100 + "c")) == (True, False)


def test_a_long_run_of_open_brackets_is_one_glob():
    assert split_list("[" * 100_000) == ["[" * 100_000]


def test_too_many_alternatives_are_never_dropped_in_silence(tmp_path):
    assert glob_matcher("{a,b}" * 8)("a" * 8)
    with pytest.raises(ToolError, match="more than 256 patterns"):
        glob_matcher(glob := "{a,b}" * 9)
    with pytest.raises(ConfigError, match="more than 256 patterns"):
        parse_rule(f"read({glob})")
    (file := tmp_path / ("a" * 9)).touch()
    assert list(files_searched(["rg", "-g", glob, "x"], tmp_path, False)) == [str(file)]
