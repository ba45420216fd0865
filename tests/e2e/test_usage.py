"""Mistakes on the command line."""

import pytest

from program import run


@pytest.mark.parametrize("arguments, message", [
    (["dump", "--secret=hunter2"], 'unrecognized option "--secret"'),
    (["dump", "--password=hunter2"], 'option "--password" takes no value'),
    (["dump", "-Z"], 'unrecognized option "-Z"'),
    (["dump", "--format"], 'option "--format" needs a value'),
    (["dump", "--target", "replica.db"], 'option "--target" does not apply to dump'),
    (["dump", "one.db", "postgres://ann:hunter2@/shop"], "too many arguments"),
    (["dupm", "one.db"], "unrecognized command"),
])
def test_a_mistake_is_named_and_no_value_is_repeated(arguments, message):
    done = run(*arguments, status=2)
    assert message in done.stderr and "--help" in done.stderr
    assert "hunter2" not in done.stderr and done.stdout == ""
