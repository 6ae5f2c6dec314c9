"""A reader types each page's shell blocks, in order, beside one running service."""

import json
import os
import re
import shlex
import shutil
import subprocess
from io import BytesIO, TextIOWrapper
from pathlib import Path
from unittest.mock import patch

import pytest
from openpyxl import Workbook

from tests.manual.pages import PAGES, arguments_in, each_page
from tests.receivers import Automation
from tests.running import ADMIN_KEY, ROOT, command
from tests.senders import SOURCES, TOKEN, deliveries, events, post
from tests.vendors import Strands

ADDRESS = "http://127.0.0.1:8000"
# These never end, take minutes, or change the machine. test_names.py checks their options and paths.
NOT_RUN = re.compile(
    r"""
    (\w+=\S+\ )*(leadgate|\./dev)\ (serve|worker|test|restore|model\ (train|activate|rollback|prepare))\b
    | .*--(data-dir|database-url)\b
    | (docker|export|pip|psql|pg_dump|python3?)\b
    """,
    re.VERBOSE,
)
LABELS = "message,owner\n" + "We need 400 seats,strategic\nWhat do 5 seats cost?,smb\n" * 10
FILES = {
    "labels.csv": LABELS,
    "test.jsonl": '{"lead": {"message": "We need 400 seats"}, "labels": {"owner": "strategic"}}',
    "contacts.csv": "Name,Email,Contact owner\nInes Falk,ines@norvik.example,Dana Reyes\n",
    "unsubscribed.txt": "ivy@moss.example\n",
}
WORKBOOKS = {
    "companies.xlsx": [("Company", "Website", "Owner"), ("Norvik", "norvik.example", "dana@seller.example")],
    "export.xlsx": [("Name", "Q1"), ("Kai Dune", "kai@dune.example")],
}


@pytest.fixture(scope="module")
def leadgate(shared_configured):
    """With the connections that the pages name, and the default policy."""
    quiz = SOURCES["form"] | {"fields": {"employees": "team_size", "email": "contacts.0.address"}}
    with Automation() as crm, Strands() as clef:
        connections = {"sources": {"site": SOURCES["form"], "quiz": quiz}, "sinks": {"crm": crm.entry()}}
        with shared_configured(**connections, deciders={"clef": clef.entry(timeout=60)}) as leadgate:
            shutil.copytree(ROOT / "policies", leadgate.folder, dirs_exist_ok=True)
            default = (leadgate.folder / "default.yaml").read_text()
            shutil.copy(leadgate.folder / "default.tests.yaml", leadgate.folder / "policy.tests.yaml")
            leadgate.edit_policy(leadgate.policy_file.read_text(), f"{default}\nshadow: clef\n")
            (leadgate.folder / "draft.yaml").write_text(default)
            yield leadgate


@pytest.fixture(scope="module")
def shell(leadgate):
    """The reader's folder and variables. Returns a function that runs one line there, and gives its output."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(leadgate.folder)
        Path("examples").symlink_to(ROOT / "examples")
        write_files()
        for name, value in variables(leadgate).items():
            monkeypatch.setenv(name, str(value))
        yield lambda line: run(os.path.expandvars(line).replace(ADDRESS, leadgate.url), leadgate.url)


def write_files():
    for name, text in FILES.items():
        Path(name).write_text(text)
    for name, rows in WORKBOOKS.items():
        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(name)


def variables(leadgate):
    held = leadgate.send(email="rob@gruff.example", message="Refund me today or I will sue you.")
    leadgate.review(leadgate.send(email="pat@gruff.example", message="I will sue you."), "block")
    automatic = leadgate.send(email="ola@fjord.example", message="What do 5 seats cost?")
    post(leadgate, "quiz", {"colour": "blue"})
    return {
        "LEADGATE_DATABASE_URL": leadgate.settings.database_url,
        "LEADGATE_DATA_DIR": leadgate.folder,
        "LEADGATE_CONFIG": leadgate.settings.config,
        "KEY": ADMIN_KEY,
        "SITE_TOKEN": TOKEN,
        "HELD": held.id,
        "DECISION": automatic.id,
        "EVENT": events(leadgate, source="quiz")[0].id,
        "DELIVERY": deliveries(leadgate)[0].id,
    }


def run(line, url):
    if arguments := arguments_in(line):
        piped = shlex.split(line)[1] if line.startswith("echo ") else ""
        with patch("sys.stdin", TextIOWrapper(BytesIO(piped.encode()))):
            ended = command(*arguments)
        assert ended.status == 0, f"{line}\n{ended.out}{ended.err}"
        return ended.out
    assert line.startswith("curl "), f"Neither leadgate nor curl, and not in NOT_RUN: {line}"
    assert re.findall(r"https?://[^/\s]+", line) == [url], f"It must call {ADDRESS} alone: {line}"
    curl = ["curl", "--silent", "--fail-with-body", "--noproxy", "*", *shlex.split(line)[1:]]
    ended = subprocess.run(curl, capture_output=True, text=True)
    assert ended.returncode == 0, f"{line}\n{ended.stdout}"
    return ended.stdout


def test_the_readmes_line_gets_the_answer_that_it_shows(shell):
    readme = PAGES[ROOT / "README.md"]
    answer = json.loads(shell(next(line for line in readme.lines if line.startswith("curl"))))
    shown = json.loads(readme.blocks("json")[0].replace(", ...}", "}"))
    assert {field: answer[field] for field in shown} == shown


@each_page(lambda page: not all(map(NOT_RUN.match, page.lines)))
def test_every_line_succeeds(page, leadgate, shell):
    leadgate.send(name="Mira Holt", email="mira@alder.example")  # An earlier page may have erased her.
    for line in page.lines:
        if not NOT_RUN.match(line):
            leadgate.finish_jobs()
            shell(line)
