"""`leadgate serve` as a real process."""

import json
import signal
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.processes import databases_in, started
from tests.running import ADMIN_KEY, ROOT, command, eventually
from tests.uploading import uploading

MIRA = {"name": "Mira Holt", "email": "mira@alder.example", "message": "We need 400 seats across five locations"}
SAMPLE = ROOT / "examples" / "leads.csv"
SERVE = "serve", "--port", "0"


def test_the_first_start_shows_a_line_to_paste_and_its_decision_outlives_a_restart(tmp_path, preloaded):
    data = tmp_path / "data"
    with started(tmp_path, *SERVE, "--data-dir", data) as first:
        key, line = first.says(r"lg_\w+"), first.says(r"curl .*'\n").strip()
        mira = json.loads(subprocess.check_output(f"{line} --silent --noproxy '*'", shell=True))
        assert (mira["input"], mira["action"], mira["stage"], mira["team"]) == (MIRA, "assign", "model", "strategic")

        assert command("route", SAMPLE, "--data-dir", data).status == 0
        assert databases_in(data), "a command that ends leaves the database to the service"
        assert first.stop(signal.SIGINT) == 0
    assert databases_in(data) == []

    with started(tmp_path, *SERVE, LEADGATE_DATA_DIR=str(data)) as second, second.client(key) as http:
        log = http.get("/v1/decisions").json()["items"]
        assert (len(log), log[-1]) == (13, mira)
        assert second.stop(signal.SIGHUP) == 0
    assert "lg_" not in second.out
    assert databases_in(data) == []


def test_the_log_is_json_with_request_ids_and_holds_no_personal_data_or_key(leadgate):
    url = leadgate.settings.database_url
    with started(leadgate.folder, *SERVE, "--database-url", url) as service, service.client(ADMIN_KEY) as http:
        decided = http.post("/v1/leads", json=MIRA)
        http.get("/v1/decisions", params={"email": MIRA["email"]})
        http.get(f"/v1/people/{MIRA['email']}")
        http.post("/v1/leads", json=MIRA, headers={"Authorization": "Bearer lg_mistyped"})
        leadgate.sql("ALTER TABLE records ADD CHECK (false) NOT VALID")  # PostgreSQL's error quotes the row.
        failed = http.post("/v1/leads", json=MIRA)
    lines = [json.loads(line) for line in service.err.splitlines()]

    def events_of(answer):
        return [line["event"] for line in lines if line.get("request_id") == answer.headers["x-request-id"]]

    assert events_of(decided) == ["lead.decided", "request"]
    assert (failed.status_code, events_of(failed)) == (500, ["request.failed", "request"])
    for secret in ("mira", "holt", "alder", "400 seats", ADMIN_KEY, "lg_mistyped"):
        assert secret not in service.err.lower() + failed.text.lower()
    assert decided.json()["policy_version"] == leadgate.get("/v1/policy")["version"], "a replica keeps the policy"


def test_a_port_in_use_is_said_before_anything_is_made(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = command("serve", "--port", taken.getsockname()[1], "--data-dir", tmp_path / "data")
    assert (ended.status, "already in use" in ended.err, (tmp_path / "data" / "postgres").exists()) == (1, True, False)


def test_a_redis_url_without_a_scheme_is_refused_at_once():
    ended = command("serve", "--redis-url", "redis.example:6379")
    assert (ended.status, "redis://HOST:PORT" in ended.err) == (2, True)


@pytest.fixture
def installed(tmp_path):
    """The `leadgate` of a new environment, which holds the built wheel and borrows this one's dependencies."""
    environment, wheels = tmp_path / "environment", tmp_path / "wheels"
    venv.create(environment, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "--python", environment]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", wheels], cwd=ROOT, check=True)
    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--no-compile", *wheels.iterdir()], check=True)
    # A path in a .pth file is not searched for further .pth files, so the checkout stays out of reach.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return environment / "bin" / "leadgate"


def is_closed(port):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", port)) != 0


def test_the_built_wheel_serves_and_routes_from_a_folder_with_another_app_in_it(installed, tmp_path):
    for package in ("app", "models", "pipeline", "migrations", "policies"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise RuntimeError('this is another project')")
    data = tmp_path / "data"
    as_installed = {"program": installed, "LEADGATE_DATA_DIR": str(data)}

    with started(tmp_path, *SERVE, "--workers", 2, **as_installed) as service, service.client() as http:
        assert http.post("/v1/leads", json=MIRA).json()["team"] == "strategic"
        assert http.get("/assets/swagger/swagger-ui.css").status_code == 200
        assert 'path="/v1/leads",status_code="200"} 1.0' in http.get("/metrics").text
        with started(tmp_path, "route", SAMPLE, "--json", **as_installed) as routing:
            assert (routing.popen.wait(300), len(routing.out.splitlines())) == (0, 12), routing.err

        eventually(lambda: service.err.count("model.loaded") == 2, seconds=600)
        with uploading(http, len(body := json.dumps(MIRA).encode())) as under_way:
            under_way.wait_until_asked()
            service.popen.terminate()
            eventually(lambda: is_closed(http.base_url.port))
            under_way.send(body)
            assert under_way.answer().status == 200, "new callers are turned away, and this one is answered"
        assert service.popen.wait(60) == 0
    assert str(data / "policies" / "default.yaml") in service.out
    assert databases_in(data) == []
