"""The Markdown pages: their links, their lists, and the first run as a reader would make it."""

import re
import shlex

from program import run
from tables import ROOT

PAGES = [ROOT / "README.md", ROOT / "NEWS.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each file of ours that the page links to, with the anchor."""
    return [((page.parent / path).resolve() if path else page, anchor)
            for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose(page))]


def test_every_link_leads_somewhere():
    assert [(page, target, anchor) for page in PAGES for target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_the_architecture_page_names_real_files():
    paths = re.findall(r"`((?:src|ui|tests|docs)/[a-z0-9_./]*)`", prose(ROOT / "docs/internals/architecture.md"))
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []


def test_the_doctors_ids_are_listed():
    source = "".join(path.read_text() for folder in ("doctor", "subscriber")
                     for path in (ROOT / "src/diagnose" / folder).glob("*.c"))
    added = re.findall(r'SEVERITY_(?:NOTE|PROBLEM),\s*(?:\w+ \? "(\w+)" : )?"(\w+)"', source)
    checks = re.findall(r'\{\s*"([a-z]+_\w+)",', source)
    table = re.search(r"\| About \| Problems \| Notes \|.*?\n\n", prose(ROOT / "docs/debugging.md"), re.S)[0]
    assert set(re.findall(r"`(\w+)`", table)) == {name for names in added for name in names if name} | set(checks)


def test_the_first_run(new_server, viewer):
    server = new_server(wal_level="replica")
    server.database("postgres").sql("CREATE DATABASE shop")
    db = server.database("shop")
    (server.data / "pg_hba.conf").write_text("local all postgres trust\nlocal shop watcher scram-sha-256\n")
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/first-run.md").read_text(), re.S)
    wal_level, role, slot, watch, change, doctor, clean_up, temporary = blocks
    password = {"PGPASSWORD": re.search("PASSWORD '(.*)'", role)[1]}

    def arguments(command):
        program, *words = shlex.split(command)
        assert program == "cdcscope" and "db1" in words
        return [server.host if word == "db1" else word for word in words]

    db.psql(input=wal_level.encode())
    server.stop()
    server.start()
    db.psql(input=(role + slot).encode())
    screen = viewer(*arguments(watch), env=password)
    screen.wait_for("Nothing is pending")
    db.psql(input=change.encode())
    screen.wait_for("public.greetings", "hello")
    screen.press("q")
    screen.wait_for("status=0")
    findings = run(*arguments(doctor), env=password, status=3).stdout
    assert "no consumer" in findings and "1 problem found" in findings
    db.psql(input=clean_up.encode())
    assert db.sql("SELECT FROM pg_replication_slots WHERE NOT temporary") == []

    screen = viewer(*arguments(temporary), env=password)
    screen.wait_for("live")
    db.sql("CREATE TABLE unpublished AS SELECT 'seen too' AS body")
    screen.wait_for("seen too")
