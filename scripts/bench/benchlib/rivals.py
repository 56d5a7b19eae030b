"""The peers as servers under test. Their programs are in node/.

Settings, written PEER:NAME=NUMBER,...:
  concurrency    tasks at once. pg-boss: calls to the sink at once. DBOS: 0 means no queue
  pool           database connections in each process
  lanes          0: an insert for each request. N: waiting requests share an insert, N inserts at once
  split          1: the HTTP front and the worker are separate processes
  graphile       local_queue, refetch_ms: localQueue.size and its refetchDelay; complete_ms:
                 completeJobBatchDelay; keep=1 stores results, which status reads need
  pgboss         batch: batchSize; workers: localConcurrency; notify: LISTEN and NOTIFY
  restate        partitions; command_batch: max-command-batch-size; http1: to the service
  dbos           poll_ms: the queue's polling interval
  taskwell       workers: 0 leaves its default; untuned=1 does not set the supplier's max_concurrent;
                 jobs=1 runs echo as jobs, which a Node process takes and reports
"""

import json
import shutil

from . import BENCH, Failure, packages
from .isolation import is_isolated
from .processes import serving
from .site import Server
from .wire import Address, Client, wait_until


class NodePeer(Server):
    script: str

    def start_node(self, role: str, port: int) -> None:
        installed = self.site.options.packages
        if not (self.home / "node_modules").exists():
            (self.home / "node_modules").symlink_to(installed / "node_modules")
            for script in BENCH.glob("node/*.mjs"):
                shutil.copy(script, self.home)
        places = {"role": role, "port": port, "sink": self.sink.plain.url, "database": self.database.url}
        env = packages.variables(installed) | {"PEER_SETTINGS": json.dumps({**self.settings, **places})}
        env |= {"NODE_ENV": "production", "NO_LOG_SUCCESS": "1", "RESTATE_LOGGING": "ERROR"}
        log = self.home / f"{role}.log"
        node = serving(["node", self.script], log, lambda: "peer ready" in log.read_text(), env)
        self.pids.append(self.stack.enter_context(node))


class PostgresPeer(NodePeer):
    finished_sql: str

    def start(self) -> None:
        for role in ["front", "worker"] if self.settings.get("split") else ["both"]:
            self.start_node(role, self.address.port)

    def finished(self, prefix: str) -> int:
        return int(self.database.sql(self.finished_sql))


class Graphile(PostgresPeer):
    script = "graphile.mjs"
    defaults = dict(
        concurrency=16, lanes=0, split=0, pool=10, local_queue=500, complete_ms=0, refetch_ms=0, keep=0
    )
    submit_sql = "SELECT id FROM graphile_worker.add_job('task', '%s')"
    # It deletes finished jobs, so count the ids handed out, less the jobs that remain.
    finished_sql = """SELECT coalesce(pg_sequence_last_value(
                                 pg_get_serial_sequence('graphile_worker._private_jobs', 'id')), 0) - count(*)
                        FROM graphile_worker._private_jobs"""


class PgBoss(PostgresPeer):
    script = "pgboss.mjs"
    defaults = dict(concurrency=16, lanes=0, split=0, pool=10, batch=500, workers=2, notify=1)
    finished_sql = "SELECT count(*) FROM pgboss.job WHERE state = 'completed'"


class Dbos(PostgresPeer):
    script = "dbos.mjs"
    defaults = dict(concurrency=0, pool=20, poll_ms=10)
    finished_sql = "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'"


class Restate(NodePeer):
    script = "restate.mjs"
    defaults = dict(concurrency=16, partitions=1, http1=0, command_batch=32)
    submit_path = queue_path = "/Tasks/run/send"
    status_path = "/restate/invocation/Tasks/run/%s/output"

    def start(self) -> None:
        if not is_isolated():
            raise Failure("Restate may run only where there is no network but loopback")
        self.admin, service, fabric = Address(), Address(), Address()
        ports = {"ingress": self.address.port, "admin": self.admin.port, "fabric": fabric.port}
        config = self.home / "server.toml"
        template = (BENCH / "node/restate.toml").read_text()
        config.write_text(template.format(data=self.home / "data", **ports, **self.settings))

        installed = self.site.options.packages
        program = next(installed.glob("node_modules/@restatedev/restate-server-*/bin/restate-server"))
        server = serving(
            [program, "--no-logo", "-c", config],
            self.home / "restate.log",
            lambda: Client(self.admin).call("GET", "/version"),
            packages.QUIET,
        )
        self.pids.append(self.stack.enter_context(server))
        self.start_node("worker", service.port)

        deployment = {"uri": service.url, "use_http_11": bool(self.settings["http1"])}
        wait_until("the deployment", lambda: Client(self.admin).call("POST", "/deployments", deployment))
        wait_until("the ingress", lambda: Client(self.address).call("POST", "/Tasks/run", {"id": "probe"}))
        wait_until("the query engine", lambda: self.finished("") >= 0)

    def finished(self, prefix: str) -> int:
        query = "SELECT count(*) AS n FROM sys_invocation_status WHERE status = 'completed'"
        return int(Client(self.admin).call("POST", "/query", {"query": query})["rows"][0]["n"])
