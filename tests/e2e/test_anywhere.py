"""The program needs nothing but itself. tests/from-tarball runs these on an installed copy."""

from program import changes, dump, run


def test_the_demo_runs(tmp_path):
    assert "INSERT orders" in run("demo", cwd=tmp_path).stdout


def test_a_lesson_runs(tmp_path):
    assert "That replica was built from the events alone." in run("learn", 1, cwd=tmp_path).stdout


def test_a_slot_is_read(db, tmp_path):
    db.sql("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    source = db.slot()
    db.sql("INSERT INTO notes VALUES (1, 'installed')")
    assert [change["after"] for change in changes(dump(*source, cwd=tmp_path))] == [{"id": "1", "body": "installed"}]


def test_verify_runs(db, tmp_path):
    db.sql("CREATE TABLE notes (id int PRIMARY KEY)", "INSERT INTO notes VALUES (1)")
    source = db.slot()
    run("apply", *source, "--target", "copy.db", "--snapshot", cwd=tmp_path)
    assert "agree: 1 row" in run("verify", *source, "--target", "copy.db", cwd=tmp_path).stdout
