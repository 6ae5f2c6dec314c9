"""Times `leadgate policy replay` over a large log, beside only reading that log.

    python benchmarks/replay.py LEADS.jsonl [--decisions 100000]

The leads are routed once, and their decisions are copied until there are enough.
"""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import asyncpg
import click

from app.policy.files import SHIPPED
from app.store.embedded import embedded_postgres

# A copy keeps the time in its id, and has a random end.
_COPY = """
    WITH copies AS (
        SELECT (left(id::text, 24) || right(gen_random_uuid()::text, 12))::uuid AS copy, decisions.*
        FROM decisions, generate_series(1, $2::int) LIMIT $1::int
    ), made AS (
        INSERT INTO decisions (id, {columns}) SELECT copy, {columns} FROM copies
    )
    INSERT INTO decision_details (decision_id, mailbox, salt, body)
    SELECT copy, mailbox, salt, body FROM copies JOIN decision_details ON decision_id = id
"""
_COLUMNS = "lead_id, person_id, decided_at, action, stage, rule, team, owner, contact, probabilities, policy_version"


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--decisions", default=100_000)
def main(file: Path, decisions: int) -> None:
    rows = [json.loads(line)["lead"] for line in file.read_bytes().splitlines()]
    with TemporaryDirectory() as scratch, embedded_postgres(Path(scratch), print) as url:
        leads, draft = Path(scratch, "leads.json"), Path(scratch, "draft.yaml")
        leads.write_text(json.dumps([row | {"email": f"lead@firm{n}.example"} for n, row in enumerate(rows)]))
        text = (SHIPPED / "default.yaml").read_text().replace("lists/", f"{SHIPPED}/lists/")
        draft.write_text(text.replace("above: 0.90", "above: 0.95"))

        def leadgate(*arguments: str | Path) -> str:
            command = [Path(sys.executable).with_name("leadgate"), *arguments, "--database-url", url]
            return subprocess.check_output(command, text=True)

        leadgate("route", leads, "--json")
        floor = asyncio.run(grow_and_read(url, decisions - len(rows), len(rows)))
        print(f"Only reading them: {floor:.1f} s")
        for name, which in (("The active policy", ()), ("A stricter draft", (draft,))):
            started = time.perf_counter()
            summary = leadgate("policy", "replay", *which).splitlines()[-1]
            taken = time.perf_counter() - started
            print(f"{name}: {taken:.1f} s ({taken / floor:.0f}x). {summary}")


async def grow_and_read(url: str, more: int, originals: int) -> float:
    connection = await asyncpg.connect(url)
    await connection.execute(_COPY.format(columns=f"{_COLUMNS}, details_digest"), more, more // originals + 1)
    await connection.execute("ANALYZE")
    started = time.perf_counter()
    await connection.fetch("SELECT * FROM decisions JOIN decision_details ON decision_id = id")
    taken = time.perf_counter() - started
    await connection.close()
    return taken


if __name__ == "__main__":
    main()
