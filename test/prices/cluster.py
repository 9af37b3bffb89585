"""A private cluster in the shape of a made-up site."""
import json
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

from oracle import fields

TOOL = Path(__file__).resolve().parents[2] / "tools/demo/cluster"


def eventually(condition, what, patience=120):
    deadline = time.monotonic() + patience
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.2)
    return outcome


class Cluster:
    def __init__(self, site, port, accounts, settings=(), environment=None):
        self.folder = Path(tempfile.mkdtemp(prefix="sledger-prices."))
        slurm = site.slurm + ["SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=2,sched_interval=1",
                              "PlugStackConfig=@DIR@/etc/none.conf", "AccountingStorageEnforce=associations,limits"]
        subprocess.run([TOOL, "up", self.folder, str(port)], check=True, env=os.environ | (environment or {}) | {
            "MACHINES": "\n".join(site.machines), "GRES_LINES": "\n".join(site.gres), "SLURM_LINES": "\n".join(slurm),
            "SLEDGER_LINES": "\n".join(site.settings() + list(settings)), "ACCOUNTS": "add qos dear\n" + accounts})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run([TOOL, "down", self.folder], check=True)
        if not os.environ.get("KEEP"):
            shutil.rmtree(self.folder)

    def run(self, *command, user="root"):
        return subprocess.run([self.folder / "bin/as_user", user, self.folder / "bin" / command[0], *command[1:]],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)

    def start(self, *command, user):
        return subprocess.Popen([self.folder / "bin/as_user", user, self.folder / "bin" / command[0], *command[1:]],
                                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def rows(self, query, file="state/sledger.db"):
        ledger = sqlite3.connect(f"file:{self.folder}/{file}?mode=ro", uri=True, timeout=30)
        ledger.row_factory = sqlite3.Row
        rows = [dict(row) for row in ledger.execute(query)]
        ledger.close()
        return rows

    def log(self):
        return (self.folder / "log/slurmctld.log").read_text(errors="replace")

    def ask(self, *arguments, user="root"):
        """sledger's JSON, or its complaint."""
        done = self.run("sledger", arguments[0], "--json", *arguments[1:], user=user)
        return done.stdout if done.returncode else json.loads(done.stdout)

    def show(self, what, key):
        records = map(fields, self.run("scontrol", "-o", "show", what).stdout.splitlines())
        return {record[key]: record for record in records}

    def submit(self, user, options, script):
        """Returns the job's id or None, and all that sbatch said."""
        said = self.run("sbatch", *options, "--wrap", script, user=user).stdout
        job = re.search(r"Submitted batch job (\d+)", said)
        return job and job[1], said

    def priced_otherwise(self, tally):
        """Once all has ended: where import, reconcile or reprice would charge a run otherwise than the plugin did."""
        def is_settled():
            return not self.run("sacct", "-anXDP", "-o", "State", "-S", "now-1days").stdout.count("RUNNING")

        eventually(is_settled, "slurmdbd to have every end")
        query = "SELECT job_id, started, ended, partition_name, rate, su FROM entries WHERE kind = 'charge'"
        charged = {(run["job_id"], run["started"]): run for run in self.rows(query)}
        imported = self.ask("import", "-S", "now-1days", "--unpriced", "skip", "--ledger", self.folder / "tmp/fresh.db")
        tally["unpriced"] += imported["unpriced"]
        for run in self.rows(query, "tmp/fresh.db"):
            tally["imported"] += 1
            own = charged.get((run["job_id"], run["started"]))
            # slurmdbd writes over the rows of some requeued jobs, which then end at another time.
            if own and own["ended"] == run["ended"] and own["rate"] != run["rate"]:
                row = self.run("sacct", "-nXDP", "-j", str(run["job_id"]), "-o", "Partition,QOS,State,NodeList,AllocTRES")
                yield f"the plugin charged {own}, and an import {run}; sacct has {row.stdout.split()}"
        repriced = self.ask("reprice", "-n", "-S", "now-1days", "-E", "now+1days")
        if repriced["changed"] or repriced["lacking_detail"]:
            yield f"reprice would change runs: {repriced['notes']}"
        found = json.loads(self.run("sledger", "reconcile", "--json", "-S", "now-1days").stdout)["findings"]
        for finding in found:
            # slurmdbd loses some runs of requeued jobs, and those stay charged.
            tally["lost by slurmdbd"] += finding["problem"] == "extra"
            if finding["problem"] != "extra":
                rows = self.run("sacct", "-nXDP", "-j", finding["job"], "-o", "State,Submit,Start,End,Elapsed,Suspended")
                own = self.rows(f"SELECT started, ended, end_state FROM entries WHERE job_id = {finding['job_id']}")
                yield f"reconcile finds {finding}; sacct has {rows.stdout.split()}, and the ledger {own}"

    def settle(self):
        """Waits until nothing runs, and several passes of the scheduler have started nothing."""
        def is_settled():
            states = self.run("squeue", "-h", "-o", "%T").stdout.split()
            cycle = int(re.search(r"Total cycles:\s+(\d+)", self.run("sdiag").stdout)[1])
            if set(states) - {"PENDING"} or len(states) != seen[0]:
                seen[:] = len(states), cycle
            return not states or cycle > seen[1] + 6

        seen = [-1, 0]
        eventually(is_settled, "the running jobs to end", 900)

    def drain(self):
        """Waits for every job to end, and cancels those that an idle cluster does not start."""
        while self.run("squeue", "-h").stdout:
            self.settle()
            self.run("scancel", "-t", "PENDING")
        eventually(lambda: not any(account["held"] for account in self.ask("balance")["accounts"]), "the last charges")
