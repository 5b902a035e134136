"""A database that is locked, frozen, pooled or wrongly set up."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress

import psycopg
import pytest

from errorbar.errors import DatabaseDown, ErrorbarError, Unavailable
from errorbar.store import runs
from errorbar.store.sql import tables
from errorbar.store.sql.database import Database
from errorbar.store.sql.migrate import migrate
from errorbar.workers.ledger import Ledger
from tests.servers import wait_until
from tests.services import PgBouncer, installed
from tests.store.made import count, succeeded_run
from tests.workers.jobs import SMALL

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def impatient(database):
    with closing(Database(database.url, 0.5)) as opened:
        yield opened


def locking(url):
    """Return another connection that holds SQLite's write lock."""
    connection = sqlite3.connect(url.removeprefix("sqlite:///"))
    connection.execute("BEGIN IMMEDIATE")
    return closing(connection)


@on_sqlite
def test_a_locked_sqlite_refuses_writes_and_is_not_ready_but_is_read(impatient, database_url):
    run_id = succeeded_run(impatient)
    with locking(database_url):
        with pytest.raises(DatabaseDown, match="locked"):
            succeeded_run(impatient)
        with pytest.raises(Unavailable, match="database"):
            Ledger(impatient, 30).check()
        assert runs.get(impatient, run_id).status == "succeeded"
    succeeded_run(impatient)
    assert count(impatient, tables.runs) == 2


def test_only_the_transaction_that_asks_for_it_spares_the_wait_for_the_disk(database):
    question, waits = ("PRAGMA synchronous", 2) if database.is_sqlite else ("SHOW synchronous_commit", "on")

    def is_durable(**options):
        with database.write(**options) as connection:
            return connection.exec_driver_sql(question).scalar() == waits

    if not database.is_sqlite:
        with database.read() as connection:
            connection.exec_driver_sql("SET synchronous_commit = on")
    assert [is_durable(), is_durable(durable=False), is_durable()] == [True, False, True]


@on_sqlite
def test_only_one_thread_waits_out_a_locked_sqlite(database, database_url):
    with closing(Database(database.url, 4)) as waiting, ThreadPoolExecutor(6) as pool:
        with locking(database_url):
            writes = as_completed([pool.submit(succeeded_run, waiting) for _ in range(6)])
            assert all(isinstance(next(writes).exception(), DatabaseDown) for _ in range(5))
        assert next(writes).exception() is None


@pytest.mark.slow
@on_postgres
def test_a_frozen_postgresql_is_given_up_on_and_used_again_when_it_thaws(impatient, postgres):
    run_id = succeeded_run(impatient)
    with ThreadPoolExecutor(1) as pool, postgres.frozen():
        assert isinstance(pool.submit(runs.get, impatient, run_id).exception(30), DatabaseDown)

    def read():
        with suppress(DatabaseDown):
            return runs.get(impatient, run_id)

    assert wait_until(read, 20).status == "succeeded"


@on_postgres
def test_a_statement_that_is_given_up_on_does_not_stay_on_the_server(impatient, database_url):
    with psycopg.connect(database_url) as other:
        other.execute("LOCK TABLE runs")
        with pytest.raises(DatabaseDown, match="ERRORBAR_DATABASE_TIMEOUT_SECONDS"):
            count(impatient, tables.runs)
        wait_until(lambda: other.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone() == (0,), 20)
        assert count(impatient, tables.tasks) == 0


@on_postgres
def test_a_client_that_stalls_in_a_transaction_loses_its_locks(database, database_url):
    def stall(connection):
        connection.exec_driver_sql("LOCK TABLE runs")
        with psycopg.connect(database_url, options="-c lock_timeout=20s") as other:
            other.execute("LOCK TABLE runs")

    with closing(Database(database.url, 0.25)) as stalling, pytest.raises(DatabaseDown), stalling.write() as connection:
        stall(connection)


def test_pgbouncer_may_pool_by_transaction(postgres):
    with installed(lambda: PgBouncer(postgres)) as pooler, closing(Database(pooler.new_database())) as database:
        migrate(database)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: succeeded_run(database), range(40)))
        assert count(database, tables.runs) == 40


@pytest.mark.parametrize("revoked", ["CREATE", "ALL"])
def test_a_user_without_rights_on_the_schema_is_given_a_remedy_that_works(postgres, revoked):
    url, user = postgres.new_database(), f"without_{revoked.lower()}"
    guest = Database(url.replace("errorbar@", f"{user}@"))
    with psycopg.connect(url, autocommit=True) as owner, closing(guest):
        owner.execute(f"CREATE USER {user}; REVOKE {revoked} ON SCHEMA public FROM PUBLIC")
        with pytest.raises(ErrorbarError, match=r"\A.*GRANT USAGE, CREATE ON SCHEMA public TO.*\Z"):
            migrate(guest)
        owner.execute(f"GRANT USAGE, CREATE ON SCHEMA public TO {user}")
        migrate(guest)


def test_an_sql_ascii_database_is_refused_with_the_remedy(postgres):
    url = postgres.new_database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    with closing(Database(url)) as database, pytest.raises(ErrorbarError, match=r"SQL_ASCII.*ENCODING 'UTF8'"):
        migrate(database)


def test_every_request_of_a_burst_gets_a_503_while_the_database_is_stuck(start_server, database_url, request):
    """Were each to wait its turn and then the time-out, the last would wait for longer than the client does."""
    server = start_server(database_url=database_url, database_timeout_seconds=3)
    server.api.run("evaluations", SMALL)
    is_sqlite = database_url.startswith("sqlite")
    stuck = locking(database_url) if is_sqlite else request.getfixturevalue("postgres").frozen()
    with stuck, ThreadPoolExecutor(80) as pool:
        posts = [pool.submit(server.api.post, "/v1/evaluations", json=SMALL, timeout=30) for _ in range(80)]
        assert server.api.get("/readyz", timeout=30).status_code == 503
        assert server.api.get("/v1/runs", timeout=30).status_code == (200 if is_sqlite else 503)
        assert {post.result().status_code for post in posts} == {503}
    wait_until(lambda: server.api.get("/readyz").is_success)
    server.api.run("evaluations", SMALL)
    assert server.events("unexpected error") == []
