"""What looking for DDL costs a server that has many tables, and how soon a step shows."""

import statistics
import subprocess
import time
from pathlib import Path

from measure import print_heading, print_row
from postgres import Database, Server
from program import BINARY, environment, wait_until
from settings import Settings
from workloads import pgbench, prepare_pgbench, scaled

SECONDS = 20


def busy_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def share_of_core(db: Database, backend: int, is_loaded: bool) -> float:
    start, used = time.monotonic(), busy_seconds(backend)
    if is_loaded:
        subprocess.run(pgbench(db, "-n", "-c", 4, "-T", SECONDS), env=environment(), check=True, capture_output=True)
    else:
        time.sleep(SECONDS)
    return 100 * (busy_seconds(backend) - used) / (time.monotonic() - start)


def measure_tables(server: Server, tables: int, plugin: str) -> None:
    db = server.create_database()
    prepare_pgbench(db)
    db.sql(*(f"CREATE TABLE t{n} (id serial PRIMARY KEY, name text NOT NULL UNIQUE, price numeric CHECK (price > 0), "
             "placed timestamptz DEFAULT now())" for n in range(tables)), "ANALYZE")
    source = db.slot(plugin)
    with subprocess.Popen([BINARY, "dump", *source, "--follow", "--filter", "is:schema"], env=environment(),
                          stdout=subprocess.PIPE, text=True) as reader:
        assert reader.stdout
        wait_until(lambda: db.sql("SELECT FROM pg_stat_replication WHERE write_lsn IS NOT NULL"))
        backend = db.value("SELECT pid FROM pg_stat_activity WHERE application_name = 'cdcscope' "
                           "AND backend_type = 'client backend'")
        delays = []
        for number in range(9):
            db.sql(f"ALTER TABLE t0 ADD c{number} text")
            start = time.monotonic()
            next(line for line in reader.stdout if f"c{number}" in line)
            delays.append(time.monotonic() - start)
        shares = [share_of_core(db, backend, is_loaded) for is_loaded in (False, True)]
        reader.terminate()
    print_row([f"{tables:,}", plugin, f"{1000 * statistics.median(delays):.0f} ms", f"{1000 * max(delays):.0f} ms",
               *(f"{share:.2f} %" for share in shares)])
    db.sql(f"SELECT pg_drop_replication_slot('{source[-1]}')")


def measure_catalog(server: Server, section: str, settings: Settings) -> None:
    print_heading("Looking for DDL", ["Tables", "Plugin", "Delay", "Longest", "Of a core, idle", "Under pgbench"])
    for plugin in settings.plugins:
        for tables in 30, scaled(3000, settings.scale):
            measure_tables(server, tables, plugin)
