"""Measures cdcscope beside its peers on a server of its own, and prints Markdown."""

import argparse
import os
import re
import subprocess
from pathlib import Path

import captures
import catalog
import comparisons
import everyday
import footprints
import live
import replicas
import responses
import throughput
import tracking
import watchers
import workloads
from measure import progress
from postgres import PLUGINS, Database, Server
from program import BINARY
from settings import Settings

SECTIONS = {
    **dict.fromkeys(workloads.backlogs(1), throughput.measure_backlog),
    "captures": captures.measure_captures,
    "catalog": catalog.measure_catalog,
    "everyday": everyday.measure_everyday,
    "memory": footprints.measure_memory,
    "sqlite": throughput.measure_changelog,
    "watch": watchers.measure_watching,
    "track": tracking.measure_tracking,
    "apply": replicas.measure_growth,
    "verify": comparisons.measure_verify,
    "scroll": responses.measure_scrolling,
    "follow": responses.measure_following,
    "pgbench": live.measure_pgbench,
}
SERVER = {"shared_buffers": "256MB", "max_wal_size": "8GB", "log_temp_files": 0, "max_connections": 150}


def parse_arguments() -> tuple[list[str], Settings]:
    parser = argparse.ArgumentParser(description=__doc__)

    def add_list(option: str, choices: list[str]) -> None:
        parser.add_argument(option, nargs="+", choices=choices, default=choices, metavar="NAME",
                            help=f"any of {', '.join(choices)} (default: all)")

    add_list("--sections", list(SECTIONS))
    add_list("--plugins", PLUGINS)
    add_list("--readers", list(throughput.READERS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies each workload's size (default: 1)")
    parser.add_argument("--rounds", type=int, default=3, help="runs behind each median (default: 3)")
    parser.add_argument("--huge-rounds", type=int, default=1,
                        help="the same for the race of the huge section, which takes minutes a round (default: 1)")
    parser.add_argument("--soak", type=float, metavar="MINUTES", help="run a steady load instead of the sections")
    parser.add_argument("--against", metavar="PROGRAM", help="another build of cdcscope, to race as \"other\"")
    chosen = vars(parser.parse_args())
    for name in "scale", "rounds", "huge_rounds", "soak":
        if chosen[name] is not None and not chosen[name] > 0:
            parser.error(f"--{name.replace('_', '-')} must be greater than zero")
    return chosen.pop("sections"), Settings(**chosen)


def allow_wal2json(server: Server) -> None:
    """Recent minor releases load only the plugins on a list, which older ones do not have."""
    db = Database(server, "postgres")
    if db.sql("SELECT FROM pg_settings WHERE name = 'output_plugin_libraries'"):
        db.sql("ALTER SYSTEM SET output_plugin_libraries = pgoutput, test_decoding, wal2json",
               "SELECT pg_reload_conf()")


def describe(server: Server, settings: Settings) -> str:
    program = subprocess.check_output([BINARY, "--version"], text=True).splitlines()[0]
    version = Database(server, "postgres").value("SHOW server_version").split()[0]
    processor = "".join(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1])
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (f"{program}, PostgreSQL {version}, {os.cpu_count()} cores of {processor or os.uname().machine}, "
            f"{gigabytes:.0f} GB of memory. Rounds: {settings.rounds}.")


def main() -> None:
    sections, settings = parse_arguments()
    server = Server(**SERVER)
    try:
        allow_wal2json(server)
        print(describe(server, settings))
        if settings.soak:
            live.soak(server, settings.soak, settings.plugins[0])
            return
        for section in sections:
            progress(section)
            SECTIONS[section](server, section, settings)
        progress("done")
    finally:
        server.destroy()


if __name__ == "__main__":
    main()
