"""taskwell as a server under test, with its default settings but for those written here."""

from . import BENCH, daemon, packages
from .processes import output_of, serving
from .site import Server
from .wire import Address

TOKEN = "only-for-benchmarks-on-loopback"

SETTINGS = """[server]
max_active = {concurrency}

[supplier.sink]
url = {url}
# The sink withholds its answers while a backlog builds up.
read_timeout = 10m
"""
CALLS_BACK = """oauth_token_url = {sink}/token
oauth_client_id = bench
oauth_client_secret = env:BENCH_TOKEN
callback_secret = env:BENCH_TOKEN
callback_within = 1h
"""
PAUSED_SUPPLIER = """
[supplier.paused]
url = {url}
paused = yes
"""
COMMANDS = """
[tenant.default]
token = env:BENCH_TOKEN
suppliers = *
commands = *

[command.cat]
argv = cat
"""


class Taskwell(Server):
    # workers=0 leaves the daemon's own default.
    defaults = dict(
        concurrency=16, workers=0, untuned=0, https_in=0, https_out=0, delay_ms=0, commands=0, paused=0,
        callbacks=0, jobs=0,
    )  # fmt: skip
    queue_path = "/tasks?when_full=queue"
    submit_sql = "SELECT taskwell.submit('%s')"

    def settings_text(self) -> str:
        wanted = self.settings
        url = (self.sink.secure if wanted["https_out"] else self.sink.plain).url + "/orders"
        url += f"?delay_ms={wanted['delay_ms']}" if wanted["delay_ms"] else ""
        url += f"?call_back={self.address.port}" if wanted["callbacks"] else ""
        text = SETTINGS.format(url=url, **wanted)
        text += CALLS_BACK.format(sink=self.sink.secure.url) if wanted["callbacks"] else ""
        text += "" if wanted["untuned"] else f"max_concurrent = {wanted['concurrency']}\n"
        text += f"ca_file = {self.site.certificate}\n" if wanted["https_out"] else ""
        text += PAUSED_SUPPLIER.format(url=url) if wanted["paused"] else ""
        return text + (COMMANDS if wanted["commands"] else "")

    def start(self) -> None:
        certificate = self.site.certificate if self.settings["https_in"] else None
        headers = {"Authorization": f"Bearer {TOKEN}"} if self.settings["commands"] else {}
        self.address = Address(certificate=certificate, headers=headers)

        config = self.home / "taskwell.ini"
        config.write_text(self.settings_text())
        flags = [f"--config={config}"]
        flags += [f"--workers={self.settings['workers']}"] if self.settings["workers"] else []
        flags += [f"--tls-cert={certificate}", f"--tls-key={certificate}"] if certificate else []

        program, env = self.site.options.program, {"TASK_DB_URL": self.database.url, "BENCH_TOKEN": TOKEN}
        output_of([program, "migrate", *flags], env)
        master = daemon.running(self.home, self.address, *flags, program=program, env=env)
        self.pids.append(self.stack.enter_context(master))
        if self.settings["jobs"]:
            self.start_job_worker()

    def start_job_worker(self) -> None:
        log, env = self.home / "worker.log", packages.variables(self.site.options.packages)
        argv = ["node", str(BENCH / "node/jobs.mjs"), self.address.url]
        worker = serving(argv, log, lambda: "ready" in log.read_text(), env)
        self.pids.append(self.stack.enter_context(worker))

    def count(self, prefix: str, state: str) -> int:
        """By a range of the primary key, so that it is as quick in a large store."""
        ids = f"id >= '{prefix}-' AND id < '{prefix}.'"
        return int(
            self.database.sql(f"SELECT count(*) FROM taskwell.tasks WHERE {ids} AND state = '{state}'")
        )

    def finished(self, prefix: str) -> int:
        return self.count(prefix, "Succeeded")
