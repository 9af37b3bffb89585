"""A private cluster in the shape of a made-up site."""
import json
import os
import re
import shutil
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
    def __init__(self, site, port, accounts, settings=()):
        self.folder = Path(tempfile.mkdtemp(prefix="sledger-prices."))
        slurm = site.slurm + ["SchedulerParameters=bf_continue,batch_sched_delay=0,bf_interval=2,sched_interval=1",
                              "PlugStackConfig=@DIR@/etc/none.conf", "AccountingStorageEnforce=associations,limits"]
        subprocess.run([TOOL, "up", self.folder, str(port)], check=True, env=os.environ | {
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

    def drain(self):
        """Waits for every job to end, and cancels those that an idle cluster does not start."""
        def is_done():
            states = self.run("squeue", "-h", "-o", "%T %r").stdout.splitlines()
            cycle = re.search(r"Total cycles:\s+(\d+)", self.run("sdiag").stdout)
            if any(not state.startswith("PENDING") for state in states) or len(states) != seen[0]:
                seen[:] = len(states), int(cycle[1])
            elif int(cycle[1]) > seen[1] + 6:
                self.run("scancel", "-t", "PENDING")
            return not states

        seen = [-1, 0]
        eventually(is_done, "the queue to empty", 900)
        eventually(lambda: not any(account["held"] for account in self.ask("balance")["accounts"]), "the last charges")
