"""Leadgate as a larger user runs it, each part a process that can be killed and started again.

The database is the embedded one, which the replicas and the worker share. So it is they who must bring it back.
"""

import json
import secrets
import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from app.store.embedded.folder import open_folder
from app.store.embedded.postmaster import find_postmaster
from app.store.embedded.server import Server
from tests.processes import started
from tests.receivers import Automation
from tests.running import command, eventually, sql
from tests.senders import SOURCES

POLICY = Path(__file__).with_name("policy.yaml")
REPLICAS = (0, 1)
PATIENCE = 300
"""Seconds for any one wait. It only ends a run that has failed."""


class Receiver(Automation):
    def handle(self, request):
        """A worker can be killed halfway through a request."""
        is_whole = len(request.text.encode()) == int(request.headers.get("content-length", -1))
        return super().handle(request) if is_whole else None

    @contextmanager
    def holding_one(self):
        """The next delivery gets no answer until the end of the block, and is then dropped as if it had never come."""
        arrived, released = threading.Event(), threading.Event()

        def hold(request):
            request.body = json.loads(request.text)
            arrived.set()
            released.wait()

        self._script(hold, times=1)
        try:
            yield arrived
        finally:
            released.set()


class Site:
    def __init__(self, stack):
        self._stack = stack
        self.folder = Path(stack.enter_context(TemporaryDirectory(prefix="faults-")))
        self.postgres = stack.enter_context(open_folder(self.folder / "data"))
        server = Server(self.postgres, print)
        self.database_url = server.url
        stack.callback(server.stop)
        self.receiver = stack.enter_context(Receiver())
        self.redis_socket = self.folder / "redis"
        self.key = secrets.token_hex(16)
        self.replicas, self.worker = {}, None
        self.urls = {}
        """Of the replicas that are up, as a load balancer knows them."""
        config = {"version": 1, "sources": {"site": SOURCES["form"]}, "sinks": {"automation": self.receiver.entry()}}
        (self.folder / "config.yaml").write_text(json.dumps(config))
        self._start_redis()

    def supervise(self):
        """Starts whatever has been killed, all at once, and waits until all is ready."""
        if self.redis.poll() is not None:
            self._start_redis()
        for number in set(REPLICAS) - self.replicas.keys():
            self.replicas[number] = self._start("serve", "--no-jobs", "--port", 0)
        self.worker = self.worker or self._start("worker")
        for number, replica in self.replicas.items():
            with replica.client(self.key) as http:
                eventually(lambda http=http: http.get("/readyz").is_success, PATIENCE)
            self.urls[number] = replica.says(r"http://[\d.]+:\d+")
        self.worker.says("worker.started")

    def kill_replica(self, number):
        del self.urls[number]
        self.replicas.pop(number).stop(signal.SIGKILL)

    def kill_worker(self):
        self.worker.stop(signal.SIGKILL)
        self.worker = None

    def kill_redis(self):
        self.redis.kill()
        self.redis.wait()

    def kill_postmaster(self):
        find_postmaster(self.postgres).kill()

    def kill_checkpointer(self):
        """PostgreSQL answers the death of any of its processes by ending the others and recovering."""
        children = find_postmaster(self.postgres).children()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                if "checkpointer" in " ".join(child.cmdline()):
                    return child.kill()
        raise AssertionError("PostgreSQL has no checkpointer.")

    def kill_postgres(self):
        postmaster = find_postmaster(self.postgres)
        postmaster.suspend()  # Or it would see the others die, and start new ones.
        for process in (*postmaster.children(), postmaster):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def kill_all(self):
        self.kill_postgres()
        for number in REPLICAS:
            self.kill_replica(number)
        self.kill_worker()
        self.kill_redis()

    def keeping_postgres_down(self):
        return self.postgres.gate.held()

    def logged(self, text):
        """The lines with this text, of every process that has run."""
        lines = (line for log in self.folder.glob("*.err") for line in log.read_text().splitlines())
        return "\n".join(line for line in lines if text in line)

    def sql(self, query):
        return sql(self.database_url, query)

    def run(self, *arguments):
        return command(*arguments, "--database-url", self.database_url, "--data-dir", self.folder / "data")

    def _start(self, *arguments):
        options = "--data-dir", "data", "--config", "config.yaml", "--policy", POLICY
        variables = {"LEADGATE_ADMIN_KEY": self.key, "LEADGATE_REDIS_URL": f"unix://{self.redis_socket}"}
        process = self._stack.enter_context(started(self.folder, *arguments, *options, **variables))
        self._stack.callback(process.popen.kill)  # Nothing is left to drain.
        return process

    def _start_redis(self):
        self.redis_socket.unlink(missing_ok=True)
        arguments = ["redis-server", "--port", "0", "--unixsocket", self.redis_socket, "--save", ""]
        self.redis = self._stack.enter_context(subprocess.Popen(arguments, cwd=self.folder, stdout=subprocess.DEVNULL))
        self._stack.callback(self.redis.kill)
        eventually(self.redis_socket.exists, PATIENCE)


@contextmanager
def running_site():
    with ExitStack() as stack:
        site = Site(stack)
        site.supervise()
        yield site
