"""Every lesson and incident at 80 by 24, with a wrong answer and then the right one."""

import re

import pytest

from postgres import bindir
from program import TESTS, wait_until

LESSONS = sorted((TESTS.parent / "src/learn/lessons").glob("*.lesson"))
INCIDENTS = sorted((TESTS.parent / "src/learn/incidents").glob("*.lesson"))[1:]


def advance(key):
    def act(screen):
        screen.wait_for("task=ship")
        screen.press(key, "a")
        screen.wait_for("Type yes")
        screen.enter("yes")
    return act


def mend_the_drift(screen):
    screen.press("5")
    screen.wait_for("1 different, 1 behind")
    key, cents = screen.wait_for_row(r"~ different +accounts +id=(\d) +cents (\d+) ").groups()
    screen.ask("s", f"UPDATE accounts SET cents = {cents} WHERE id = {key}")


# A wrong answer, what the lesson says to it, and a right one that is not always the lesson's own.
ANSWERS = [
    ("DELETE FROM products WHERE id = 1", "deleted the keyboard", "DELETE FROM products WHERE name = 'mouse'"),
    ("UPDATE accounts SET balance = 80 WHERE id = 1; UPDATE accounts SET balance = 20 WHERE id = 2", "of its own",
     "BEGIN; UPDATE accounts SET balance = 80 WHERE id = 1; UPDATE accounts SET balance = 20 WHERE id = 2; COMMIT"),
    ("UPDATE orders SET status = 'lost', updated_at = '10:00'", "would get", "UPDATE orders SET status = 'lost'"),
    (advance("G"), "too far", advance("g")),
    ("UPDATE articles SET body = body WHERE id = 1", "again.", "UPDATE articles SET body = lower(body) WHERE id = 1"),
    ("ALTER SYSTEM SET max_wal_size = '1GB'", "not that limit", "ALTER SYSTEM SET max_slot_wal_keep_size = '1024MB'"),
    ("DELETE FROM naive WHERE id = 1", "gone altogether",
     "DELETE FROM naive WHERE rowid < 3; CREATE UNIQUE INDEX i ON naive (id)"),
    ("INSERT INTO page SELECT * FROM items ORDER BY id LIMIT 2 OFFSET 2", "ids 4 to 5",
     "INSERT INTO page SELECT * FROM items WHERE id >= 3 ORDER BY id LIMIT 2"),
    ("UPDATE users SET plan = 'paid'", "has changed", "UPDATE users SET name = 'boss'"),
    ("DELETE FROM customers", "gone too", "DELETE FROM customers WHERE email LIKE 'local%'"),
    ("UPDATE accounts SET cents = 25 WHERE id = 6", "only behind", mend_the_drift),
    ("COMMIT", "has committed", "ABORT"),
    ("UPDATE pens SET price = 2", "kept its key", "UPDATE pens SET id = 7"),
    ("UPDATE orders SET status = 'cancelled'; INSERT INTO outbox VALUES ('x')", "one table alone",
     "BEGIN; INSERT INTO outbox VALUES ('x'); UPDATE orders SET status = 'cancelled'; COMMIT")]


def settled(screen, unlike=None):
    def look():
        found = re.search(r"Lesson \d+, step \d+/.*(runs it|goes on|answers|H hint|done).*", screen.screen())
        return found and found.group() != unlike and found.group()
    title = wait_until(look, screen.screen)
    assert "o shows all" not in title, screen.screen()
    return title


def attempt(screen, answer):
    answer(screen) if callable(answer) else screen.ask("s", answer)


@pytest.mark.parametrize("number", range(1, len(LESSONS) + 1))
def test_only_the_right_answers_pass_a_lesson(viewer, number):
    questions = [re.findall(r"^(right|wrong):", step, re.M) for step in LESSONS[number - 1].read_text().split("\nstep")
                 if "\nask:" in step]
    wrong, objection, right = ANSWERS[number - 1]
    screen = viewer("learn", number, width=80, height=24, env={"PG_BINDIR": str(bindir())})
    title, tried = None, set()
    while "done" not in (title := settled(screen, title)):
        if "answers" in title:
            choices = questions.pop(0)
            screen.ask(".", "abc"[choices.index("wrong")])
            screen.wait_for("Think again", title)
            screen.ask(".", "abc"[choices.index("right")])
            screen.wait_for("Right.")
            tried.add("question")
        elif "your turn" in title:
            attempt(screen, wrong)
            wait_until(lambda: re.search(f"{objection}.* to start again", " ".join(screen.screen().split())),
                       screen.screen)
            screen.press(",")
            screen.wait_until_gone("again.")
            assert settled(screen) == title
            attempt(screen, right)
            tried.add("exercise")
        else:
            screen.press(".")
    assert tried == {"question", "exercise"}


# What looks like a repair, on the subscriber, and is none or only half of one.
HALF_REPAIRS = {
    "conflict": "UPDATE customers SET email = 'buyer5@example.com' WHERE id = 5",
    "column": "ALTER TABLE orders ADD voucher text", "disabled": "UPDATE orders SET cents = 450 WHERE id = 1",
    "no-updates": "UPDATE orders SET cents = 700 WHERE id = 2", "check": "ALTER SUBSCRIPTION shop ENABLE",
    "drift": "UPDATE orders SET cents = 750 WHERE id = 2", "trigger": "UPDATE orders SET cents = -750 WHERE id = 4"}


@pytest.mark.parametrize("seed, path", enumerate(INCIDENTS), ids=[path.stem for path in INCIDENTS])
def test_only_a_whole_repair_ends_an_incident(viewer, seed, path):
    screen = viewer("learn", "incident", seed + len(INCIDENTS), width=80, height=24, env={"PG_BINDIR": str(bindir())})
    assert "Hint" not in screen.wait_for("checks your repair")

    def run_sql(side, statement):
        screen.press("s")
        if side not in screen.wait_for_row(r"SQL on the \w+ \(Tab").group():
            screen.press("Tab")
        screen.enter(statement)
    run_sql("subscriber", HALF_REPAIRS[path.stem[2:]])
    screen.press(".")
    screen.wait_for("Not yet")
    screen.press("H")
    screen.wait_for("Hint: ")
    for side, statement in re.findall(r"^sql( subscriber)?: (.*)", path.read_text(), re.M):
        run_sql(side or "publisher", statement)

    def is_solved():
        if "checks your repair" in screen.screen():
            screen.press(".")
        return "Solved." in screen.screen()
    wait_until(is_solved, screen.screen)
