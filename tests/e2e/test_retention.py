"""At --max-store the viewer drops the oldest transactions and reads on, unless the user needs them."""

import os
import re
from pathlib import Path

from program import wait_until
from slot_tools import ITEMS, insert_backlog, slot_state

LIMIT = 1 << 20


def number(text):
    return int(text.replace(",", ""))


class Feeder:
    """Writes a capture whose rows alternate between two shapes. One in four is marked."""

    def __init__(self, path):
        self.path, self.count = path, 0
        self.add(size=1000)

    def add(self, size):
        with self.path.open("a") as file:
            for _ in range(size // 250):
                self.count += 1
                n, extra = self.count, " extra[integer]:1" * (self.count % 2)
                file.write(f"BEGIN {n}\ntable public.t: INSERT: id[integer]:{n} marked[boolean]:"
                           f"{str(n % 4 == 0).lower()} v[text]:'{'x' * 100}'{extra}\nCOMMIT {n}\n")

    def newest_marked(self):
        return f"id={self.count - self.count % 4},"


def footprint(pid, directory):
    links = list(Path(f"/proc/{pid}/fd").iterdir())
    disk = sum(link.stat().st_size for link in links if str(directory) in os.readlink(link))
    memory = int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10
    return disk, memory, len(links)


def start(tmp_path, viewer, *arguments):
    (tmp_path / "spool").mkdir()
    feeder = Feeder(tmp_path / "capture")
    # AddressSanitizer would hold on to what is freed.
    env = {"TMPDIR": str(tmp_path / "spool"), "ASAN_OPTIONS": "exitcode=99:quarantine_size_mb=0"}
    screen = viewer(feeder.path, "--max-store", "1MB", *arguments, env=env)
    screen.wait_for("FILE · live")
    return feeder, screen


def test_a_steady_load_of_many_times_the_limit(tmp_path, viewer):
    feeder, screen = start(tmp_path, viewer, "--filter", "marked=t")
    screen.press("F")
    screen.wait_for("following")
    footprints = []
    for _ in range(8):
        feeder.add(3 * LIMIT)
        screen.wait_for(feeder.newest_marked())

        def counts_are_right():
            found = re.search(r"(\S+) txns · (\S+) changes.* (\S+) txns dropped.* (\S+) shown · (\S+) hidden",
                              screen.screen(), re.S)
            kept, changes, dropped, shown, hidden = map(number, found.groups()) if found else [0] * 5
            marked = feeder.count // 4 - dropped // 4
            return (kept + dropped, changes, shown, hidden) == (feeder.count, kept, marked, kept - marked)
        wait_until(counts_are_right, screen.screen)
        footprints.append(footprint(screen.pid(), tmp_path / "spool"))
    disk, memory, descriptors = zip(*footprints[1:])
    assert max(disk) < 2 * LIMIT and memory[-1] - memory[2] < LIMIT and max(descriptors) - min(descriptors) < 12
    screen.press("g")
    screen.wait_for("dropped to make room")
    screen.quit()


def test_it_pauses_while_the_oldest_part_is_being_read(tmp_path, viewer):
    feeder, screen = start(tmp_path, viewer)
    screen.press("g", "J")
    screen.wait_for_selected("id=1,")
    feeder.add(3 * LIMIT)
    screen.wait_for("FILE · full", "X drops the oldest")
    assert "id=1," in screen.selected() and "dropped" not in screen.screen()
    screen.press("X")
    screen.wait_for("FILE · live", f"id={feeder.count},", "txns dropped")


def test_a_first_load_keeps_its_start_and_lets_go_of_the_server(new_server, viewer):
    db = new_server().create_database()
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 200, 100)
    screen = viewer(*source, "--max-store", "1MB")
    screen.wait_for("PEEK · full", "X drops the oldest")
    wait_until(lambda: not db.copies())
    before = slot_state(db, source)
    screen.press("X")
    screen.wait_for("PEEK · live", "following")
    kept, dropped = re.search(r"at least (\d+) txns.* (\d+) txns dropped", screen.screen(), re.S).groups()
    assert int(kept) + int(dropped) == 200 and slot_state(db, source) == before
    db.server.stop(timeout=20)
