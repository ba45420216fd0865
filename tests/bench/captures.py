"""Reading large captures, beside jq."""

import subprocess
import tempfile
from pathlib import Path

from measure import megabytes, print_heading, print_row, run_timed, summarize
from postgres import Server, bindir
from program import BINARY, environment
from settings import Settings
from workloads import ORDERS, scaled

INSERTS = """DO $$ BEGIN FOR t IN 0..{} LOOP INSERT INTO orders SELECT n, 'customer ' || n, 'new', n % 100000 / 100.0
             FROM generate_series(t * 100 + 1, t * 100 + 100) n; COMMIT; END LOOP; END $$"""


def measure_captures(server: Server, section: str, settings: Settings) -> None:
    db = server.create_database()
    db.sql(ORDERS)
    source = db.slot("wal2json")
    count = scaled(1_000_000, settings.scale)
    db.sql(INSERTS.format(count // 100 - 1))
    peek = f"SELECT data FROM pg_logical_slot_peek_changes('{source[-1]}', NULL, NULL, 'format-version', '{{}}')"
    psql = [str(bindir() / "psql"), "-XAt", "-v", "FETCH_COUNT=1000", db.conninfo, "-c"]
    writers = {"Debezium": [BINARY, "dump", *source, "--format", "debezium"],
               "wal2json 1": [*psql, peek.format(1)], "wal2json 2": [*psql, peek.format(2)]}
    print_heading(f"A capture of {count:,} inserts", ["Format", "Size", "dump --format json", "jq -c .", "Resident"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "capture"
        for name, command in writers.items():
            with path.open("wb") as file:
                subprocess.run(command, stdout=file, env=environment(), check=True)
            ours, peer = (summarize([run_timed([*reader, path]) for _ in range(settings.rounds)])
                          for reader in ([BINARY, "dump", "--format", "json"], ["jq", "-c", "."]))
            print_row([name, megabytes(path.stat().st_size), f"{ours.seconds:.1f} s", f"{peer.seconds:.1f} s",
                       megabytes(ours.resident)])
    db.sql(f"SELECT pg_drop_replication_slot('{source[-1]}')")
