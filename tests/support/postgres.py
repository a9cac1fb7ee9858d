"""A PostgreSQL and a PgBouncer on loopback that are ours to stop, suspend and reconfigure."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.needs import absent
from tests.support.ports import reserved_port
from tests.support.server import until

_USER = "postgres" if os.getuid() == 0 else None  # both refuse to run as root


def postgres_tools():
    """The folder of initdb and pg_ctl, or None."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).parent


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def execute(url, *statements):
    """Each in a transaction of its own. Returns the last one's rows, if it has any."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as admin:
        for statement in statements:
            result = admin.execute(statement)
        return result.description and result.fetchall()


def set_defaults(url, **settings):
    """For the database's later connections."""
    name = urlsplit(url).path[1:]
    execute(url, *(f"ALTER DATABASE {name} SET {k} = '{v}'" for k, v in settings.items()))


def _folder():
    folder = Path(tempfile.mkdtemp(prefix="pentad-postgres-"))
    if _USER:
        shutil.chown(folder, _USER)
    return folder


class Postgres:
    def __init__(self):
        self._kept = ExitStack()
        self._folder, self.port = _folder(), self._kept.enter_context(reserved_port())
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def _run(self, tool, *arguments):
        command = [postgres_tools() / tool, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=_USER, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -k {self._folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", "-l", "log", "-w", "-o", f"{options} -c max_connections=200", "start")

    def crash(self):
        """With no checkpoint, so that it recovers from its log as after a power cut."""
        self._run("pg_ctl", "-m", "immediate", "stop")

    def restart(self, *, as_replica=False):
        """Cleanly. A replica is read-only until it is promoted."""
        self._run("pg_ctl", "-m", "fast", "stop")
        if as_replica:
            (self._folder / "data" / "standby.signal").touch()
        self.start()

    def promote(self):
        self._run("pg_ctl", "-w", "promote")

    @contextmanager
    def suspended(self):
        """Its connections stay open, and nothing answers."""
        first = int((self._folder / "data" / "postmaster.pid").read_text().split()[0])
        processes = [first]
        try:
            # Only once it stands still are its children all that there will be.
            _signal(processes, signal.SIGSTOP)
            until(lambda: "State:\tT" in Path(f"/proc/{first}/status").read_text())
            processes += map(int, Path(f"/proc/{first}/task/{first}/children").read_text().split())
            _signal(processes, signal.SIGSTOP)
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def close(self):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.crash()
        self._kept.close()
        shutil.rmtree(self._folder)


def _signal(processes, which):
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, which)


class PgBouncer:
    """In transaction mode, before the database of that URL. It hands out its connections in turn,
    so whatever is left on a session is soon missed.
    """

    def __init__(self, url, connections=8):
        self._folder, self._kept, behind = _folder(), ExitStack(), urlsplit(url)
        port = self._kept.enter_context(reserved_port())
        self.url = f"postgresql://{behind.username}@127.0.0.1:{port}/pooled"
        password = f"password={behind.password}" if behind.password else ""
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\npooled = host={behind.hostname} port={behind.port or 5432} "
            f"dbname={behind.path[1:]} user={behind.username} {password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {connections}\n"
            "server_round_robin = 1\nmax_client_conn = 200\nserver_login_retry = 1\n"
        )
        log = self._folder / "log"
        with log.open("w") as out:
            command = [pgbouncer_program(), "pgbouncer.ini"]
            self._process = subprocess.Popen(command, cwd=self._folder, user=_USER, stderr=out)
        until(lambda: self._process.poll() is not None or "process up" in log.read_text())
        assert self._process.poll() is None, log.read_text()

    def close(self):
        self._process.kill()
        self._process.wait()
        self._kept.close()
        shutil.rmtree(self._folder)


@pytest.fixture
def own_postgres():
    if not postgres_tools():
        absent("PostgreSQL's initdb is not installed")
    with closing(Postgres()) as postgres:
        yield postgres


@pytest.fixture
def pooled_url(postgres_url):
    """The database of `postgres_url`, through a PgBouncer."""
    if not pgbouncer_program():
        absent("PgBouncer is not installed")
    with closing(PgBouncer(postgres_url)) as pooler:
        yield pooler.url
