"""sbatch's options and scontrol's fields, as Slurm's source names them, with values to try."""
import os
import re
from pathlib import Path

SOURCE = Path(os.environ.get("SLEDGER_BUILD", Path(__file__).resolve().parents[2] / "build")) / "slurm/src"

# These name files, people or other clusters, or make sbatch submit nothing or wait for the job.
LEFT_OUT = set("""bbf chdir cluster clusters container context error export export-file get-user-env gid help input
    mail-user nodefile output parsable quiet reboot test-only uid usage verbose version wait wrap
    JobId Clusters MailUser Reboot StdErr StdIn StdOut UserID WorkDir""".split())
COUNTS = ["0", "1", "1", "2", "2", "3", "4", "8"]
SIZES = ["0", "1", "700", "5000", "30000"]


class Vocabulary:
    def __init__(self, site):
        self.site = site
        self.options = {}  # to whether each takes a value
        for block in re.findall(r"^static slurm_cli_opt_t .*?^};", (SOURCE / "common/slurm_opt.c").read_text(), re.M | re.S):
            name = re.search(r'\.name = "([\w-]+)"', block)
            if name and name[1] not in LEFT_OUT and re.search(r"\.set_func(_sbatch)? =", block):
                self.options[name[1]] = re.search(r"\.has_arg = (\w+)", block)[1]
        tags = re.findall(r'xstrncasecmp\(tag, "([\w-]+)"', (SOURCE / "scontrol/update_job.c").read_text())
        self.tags = sorted(set(tags) - LEFT_OUT)
        assert len(self.options) > 60 and len(self.tags) > 40

    def gpus(self, rng, prefix):
        kinds = sorted({f"{kind}:" for node in self.site.nodes.values() for kind, _ in node.gpus if kind}) + [""] * 3
        terms = [prefix + rng.choice(kinds) + rng.choice(COUNTS[:-1]) for _ in range(rng.choice([1, 1, 2]))]
        return ",".join(terms)

    def value(self, rng, name):
        """One that makes sense for a name like this, and for any other a small count."""
        node = rng.choice(sorted(self.site.nodes))
        values = [
            ("^(gres)$", [self.gpus(rng, "gpu:")] * 4 + ["shard:2", "gpu", "none", ""]),
            ("^tres-?per", [self.gpus(rng, "gres:gpu:")] * 4 + [""]),
            ("^cpuspertres", ["gres:gpu:" + rng.choice(COUNTS), ""]),
            ("^mempertres", ["gres:gpu:" + rng.choice(SIZES), ""]),
            ("^gpus", [self.gpus(rng, "")]),
            ("^(mem|mem-per.*|minmemory.*)$", SIZES),
            ("^(nodes|numnodes|reqnodes|numcpus)$", COUNTS + ["1-3", "2-4"]),
            ("nodelist|^exclude", [node, node, "nid[1-2]", "nid[5-6]", ""]),
            ("partition", ["cpu", "accel", "mixed", "cpu,accel", "mixed,cpu"]),
            ("^(constraint|features|prefer|batch)$", ["plain", "graphic", "odd", "plain|odd", "[plain*1&graphic*1]", ""]),
            ("qos", ["normal", "dear"]),
            ("account", ["a", "c"]),
            ("^(time|timelimit|time-?min)$", ["1", "1", "2", "0", "1:30"]),
            ("^(begin|starttime|eligibletime|endtime|deadline)$", ["now", "now+10", "now+100"]),
            ("dependency", ["singleton", "afterany:1", "afterok:2", ""]),
            ("^array$", ["1-2", "1-3%1"]),
            ("licenses", ["tool:1", "tool:2,tool:3", ""]),
            ("distribution", ["block", "cyclic", "block:block", "cyclic:cyclic", "plane=2", "arbitrary", "block,pack"]),
            ("hint", ["nomultithread", "multithread", "compute_bound", "memory_bound"]),
            ("gres-flags", ["enforce-binding", "disable-binding"]),
            ("extra-node-info", ["1:2", "2:1:1", "2", "*:*:1"]),
            ("exclusive", ["user", "mcs"]),
            ("^(oversubscribe|shared|contiguous)$", ["yes", "no", "0", "1"]),
        ]
        return rng.choice(next((choices for pattern, choices in values if re.search(pattern, name.lower())), COUNTS))

    @staticmethod
    def pick(rng, names):
        """Any can come up, but more often those that sound as if they bear on a job's size."""
        weights = [4 if re.search("cpu|gpu|res|mem|node|task|core|thread|socket|excl|part|over|share", name.lower()) else 1
                   for name in names]
        return rng.choices(names, weights)[0]

    def option(self, rng, like):
        repeats = [name for name in self.options if any(option.startswith(f"--{name}=") for option in like)]
        name = rng.choice(repeats) if repeats and rng.random() < 0.25 else self.pick(rng, sorted(self.options))
        if self.options[name] == "no_argument" or self.options[name] == "optional_argument" and rng.random() < 0.5:
            return f"--{name}"
        return f"--{name}={self.value(rng, name)}"

    def fields(self, rng):
        names = [self.pick(rng, self.tags) for _ in range(rng.choice([1, 1, 2]))]
        return [f"{name}={self.value(rng, name)}" for name in names]
