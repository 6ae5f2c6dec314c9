"""Times `leadgate policy replay` over a large log, beside only reading that log.

    python -m benchmarks.replay LEADS.jsonl [--decisions 100000]

The leads are routed once, and their decisions are copied until there are enough.
"""

import asyncio
import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from app.policy.files import SHIPPED
from app.store.embedded import embedded_postgres
from benchmarks.serving import LEADGATE, LEADS_FILE, read_leads
from benchmarks.stores import HISTORY, connected, multiply


@click.command(help=__doc__)
@click.argument("file", type=LEADS_FILE)
@click.option("--decisions", default=100_000)
def main(file: Path, decisions: int) -> None:
    rows = read_leads(file)
    with TemporaryDirectory() as scratch, embedded_postgres(Path(scratch), print) as url:
        leads, draft = Path(scratch, "leads.json"), Path(scratch, "draft.yaml")
        leads.write_text(json.dumps([row | {"email": f"lead@firm{n}.example"} for n, row in enumerate(rows)]))
        text = (SHIPPED / "default.yaml").read_text().replace("lists/", f"{SHIPPED}/lists/")
        draft.write_text(text.replace("above: 0.90", "above: 0.95"))

        def leadgate(*arguments: str | Path) -> str:
            return subprocess.check_output([LEADGATE, *arguments, "--database-url", url], text=True)

        leadgate("route", leads, "--json")
        asyncio.run(multiply(url, decisions))
        floor = asyncio.run(only_read(url))
        print(f"Only reading them: {floor:.1f} s")
        for name, which in (("The active policy", ()), ("A stricter draft", (draft,))):
            started = time.perf_counter()
            summary = leadgate("policy", "replay", *which, f"--since={HISTORY.days + 1}d").splitlines()[-1]
            taken = time.perf_counter() - started
            print(f"{name}: {taken:.1f} s ({taken / floor:.0f}x). {summary}")


async def only_read(url: str) -> float:
    async with connected(url) as connection:
        started = time.perf_counter()
        await connection.fetch("SELECT * FROM decisions JOIN decision_details ON decision_id = id")
        return time.perf_counter() - started


if __name__ == "__main__":
    main()
