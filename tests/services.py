"""PostgreSQL and Redis servers of our own, on loopback, from the system's packages."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
import redis

from tests.servers import wait_until


class NotInstalled(Exception):
    pass


def installed(service):
    """The service, for a test that is skipped without it. In CI it fails instead."""
    try:
        return service()
    except NotInstalled as error:
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"), key=lambda path: float(path.parts[-3]))
    server = debian[-1] if debian else shutil.which("postgres")
    if server is None:
        raise NotInstalled("PostgreSQL is not installed (Debian: apt-get install postgresql)")
    return str(Path(server).with_name(name))


class _Service:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _launch(self, command, **options):
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
        wait_until(self._answers, 60, command[0])


class Postgres(_Service):
    def __init__(self):
        initdb = postgres_program("initdb")
        self.port = free_port()
        self._numbers = itertools.count()
        self._folder = tempfile.mkdtemp(prefix="errorbar-postgres-")
        # It refuses to run as root.
        self._options = {"cwd": self._folder, "user": "postgres" if os.geteuid() == 0 else None}
        if self._options["user"]:
            shutil.chown(self._folder, "postgres")
        command = [initdb, "--no-sync", "--auth=trust", "--username=errorbar", "--encoding=UTF8", self._folder]
        subprocess.run(command, check=True, capture_output=True, **self._options)

    def url(self, database):
        return f"postgresql://errorbar@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self._launch([postgres_program("postgres"), "-D", self._folder, *options], **self._options)

    def stop(self):
        """At once, as in a crash: the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)


class Redis(_Service):
    def __init__(self):
        if shutil.which("redis-server") is None:
            raise NotInstalled("Redis is not installed (Debian: apt-get install redis-server)")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self, *words):
        with redis.Redis(host="127.0.0.1", port=self.port, retry=None) as client:
            return client.execute_command(*words)

    def _answers(self):
        try:
            return self.command("PING")
        except redis.ConnectionError:
            return False

    def start(self):
        self._launch(["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""])

    def stop(self):
        """It keeps nothing."""
        self.process.kill()
        self.process.wait()
