"""Makes up sites and requests from a seed."""
from dataclasses import dataclass, field


@dataclass
class Node:
    sockets: int
    cores: int  # on each socket
    threads: int
    memory: int
    gpus: list  # of (type or None, count)
    shards: int
    more: str
    feature: str

    def gres(self):
        terms = [f"gpu:{kind}:{count}" if kind else f"gpu:{count}" for kind, count in self.gpus]
        return ",".join(terms + [f"shard:{self.shards}"] * bool(self.shards))


@dataclass
class Site:
    nodes: dict = field(default_factory=dict)
    partitions: dict = field(default_factory=dict)  # name to the names of its nodes
    slurm: list = field(default_factory=list)
    machines: list = field(default_factory=list)
    gres: list = field(default_factory=list)
    tariffs: dict = field(default_factory=dict)  # partition to its keys
    gpu_rates: dict = field(default_factory=dict)
    linear: bool = False

    def settings(self):
        lines = ["[qos dear]", "factor = 2.5"]
        for name, keys in self.tariffs.items():
            lines += [f"[partition {name}]"] + [f"{key} = {value}" for key, value in keys.items()]
        for model, rate in self.gpu_rates.items():
            lines += [f"[gpu {model}]", f"rate = {rate}"]
        return lines


def make_node(rng, feature, with_gpus, linear):
    gpus = rng.choice([[(None, 4)], [("a100", 4)], [("v100", 2)], [("a100", 2), ("v100", 2)],
                       [("a100", 1), ("1g.10gb", 4), ("3g.40gb", 1)]]) if with_gpus else []
    shards = 8 if len(gpus) == 1 and not linear and rng.random() < 0.4 else 0
    more = rng.choice(["", "", "", " MemSpecLimit=2000", " CoreSpecCount=2"])
    return Node(rng.choice([1, 2, 2, 4]), rng.choice([4, 6, 8]), rng.choice([1, 1, 2, 2, 4]),
                rng.choice([48000, 64000, 192000]), gpus, shards, more, feature)


def add_nodes(site, node, count):
    names = [f"nid{len(site.nodes) + i + 1}" for i in range(count)]
    for name in names:
        site.nodes[name] = node
        site.machines.append(f"NodeName={name} Sockets={node.sockets} CoresPerSocket={node.cores} "
                             f"ThreadsPerCore={node.threads} RealMemory={node.memory} Feature={node.feature}"
                             + node.more + (f" Gres={node.gres()}" if node.gpus else ""))
        first = 0
        for kind, number in node.gpus:
            files = f"[{first}-{first + number - 1}]" if number > 1 else first
            site.gres.append(f"NodeName={name} Name=gpu {f'Type={kind} ' if kind else ''}File=@DIR@/tmp/gpu{files}")
            first += number
        if node.shards:
            site.gres.append(f"NodeName={name} Name=shard Count={node.shards}")
    return names


def make_tariff(rng):
    return rng.choice([
        {}, {}, {"node_rate": 512}, {"rule": "nodes", "node_rate": 10},
        {"core_rate": 0.75, "memory_rate": 0.375, "gpu_rate": 20},
        {"rule": "sum", "core_rate": 1, "memory_rate": 0.1, "gpu_rate": 60},
        {"rule": "sum", "core_rate": 1, "large_job_nodes": 3, "large_job_factor": 0.5},
        {"core_rate": 2, "core_slice": 4, "memory_rate": 1, "memory_slice": "2G", "factor": 1.5}])


def add_partition(rng, site, name, nodes, selection, tracked):
    words = [f"PartitionName={name} Nodes={nodes} MaxTime=1-0", "Default=YES" * (not site.tariffs)]
    words.append(rng.choice(["DefMemPerCPU=1000"] * 4 + ["DefMemPerNode=8000", "", "DefMemPerCPU=500 MaxMemPerCPU=2000"]))
    words.append(rng.choice([""] * 9 + ["OverSubscribe=EXCLUSIVE", "MinNodes=2", "LLN=YES", "MaxNodes=2"]))
    if "CR_Core" in selection and rng.random() < 0.12:
        words.append("SelectTypeParameters=CR_Socket_Memory")
    if not site.linear:
        words.append(rng.choice(["", "", "DefCpuPerGPU=2", "DefMemPerGPU=6000", "DefCpuPerGPU=3 DefMemPerGPU=4000"]))
    site.tariffs[name] = make_tariff(rng)
    if rng.random() < 0.3:
        terms = ["CPU=1.5", "Mem=0.25G"] + [f"{tres}={rng.choice([3, 10, 100])}" for tres in tracked]
        words.append(f'TRESBillingWeights="{",".join(terms)}"')
        site.tariffs[name] = {}
    site.machines.append(" ".join(word for word in words if word))


def make_site(rng):
    site = Site(linear=rng.random() < 0.07)
    selection = "CR_Memory" if site.linear else rng.choice(
        ["CR_Core_Memory"] * 5 + ["CR_Core", "CR_CPU_Memory", "CR_CPU", "CR_Socket_Memory",
                                  "CR_Core_Memory,CR_ONE_TASK_PER_CORE", "CR_Core_Memory,CR_CORE_DEFAULT_DIST_BLOCK"])
    tracked = rng.choice([[], [], ["gres/gpu"], ["gres/gpu", "gres/gpu:a100", "gres/shard"]])
    site.slurm = [f"SelectType=select/{'linear' if site.linear else 'cons_tres'}", f"SelectTypeParameters={selection}",
                  f"AccountingStorageTRES={','.join(tracked)}", f"GresTypes=gpu{',shard' * (not site.linear)}",
                  f"PriorityFlags={rng.choice(['', '', 'MAX_TRES'])}"]
    plain = add_nodes(site, make_node(rng, "plain", False, site.linear), 4)
    graphic = add_nodes(site, make_node(rng, "graphic", True, site.linear), 3)
    odd = add_nodes(site, make_node(rng, "odd", rng.random() < 0.5, site.linear), 1)
    site.partitions = {"cpu": plain, "accel": graphic, "mixed": plain[:2] + graphic[:1] + odd}
    site.machines.append("NodeSet=graphics Feature=graphic")
    for name, nodes in site.partitions.items():
        add_partition(rng, site, name, "graphics" if name == "accel" else ",".join(nodes), selection, tracked)
    if rng.random() < 0.25:
        site.gpu_rates = {"a100": 70}
    return site


def ask_tasks(rng):
    nodes = rng.choice([1, 1, 2, 3])
    options = rng.choice([
        [], [], [f"-n{rng.choice([2, 3, 4, 7, 12, 30])}"], [f"-N{nodes}"], [f"-N{nodes}", f"-n{nodes * rng.choice([1, 2, 3])}"],
        [f"-N{nodes}", f"--ntasks-per-node={rng.choice([1, 2, 3])}"], ["-N1", f"-n{rng.choice([2, 3, 5])}"],
        ["-N1-3", f"-n{rng.choice([3, 6])}"], [f"-n{rng.choice([4, 5])}", "--ntasks-per-node=2"]])
    if rng.random() < 0.25:
        options.append(rng.choice([
            "--hint=nomultithread", "--hint=multithread", "--hint=compute_bound", "--threads-per-core=1",
            "--ntasks-per-core=1", "--ntasks-per-core=2", "--ntasks-per-socket=2", "--mincpus=4", "--mincpus=6",
            "--overcommit", "--spread-job", "--use-min-nodes", "-mblock:block", "-mcyclic", "-B1:2", "--core-spec=1",
            "--sockets-per-node=2", "--cores-per-socket=2"]))
    return options


def ask_gpus(rng, site, node):
    kind = rng.choice(node.gpus)[0]
    count = f"{kind + ':' if kind and rng.random() < 0.5 else ''}{rng.choice([1, 1, 2])}"
    if site.linear:
        return [f"--gres=gpu:{count}"]
    if node.shards and rng.random() < 0.3:
        return [f"--gres=shard:{rng.choice([1, 3, 4])}"]
    options = [rng.choice([f"--gres=gpu:{count}", f"--gres=gpu:{count}", f"--gpus-per-node={count}", f"--gpus={count}",
                           "--gpus=3", "--gpus=5", f"--gpus-per-task={count}"])]
    return options + rng.choice([[]] * 6 + [["--cpus-per-gpu=2"], ["--cpus-per-gpu=3"], ["--mem-per-gpu=5000"],
                                            ["--ntasks-per-gpu=2"], ["--gres-flags=enforce-binding"]])


def make_request(rng, site):
    partitions = rng.choice(["cpu", "cpu", "accel", "accel", "accel", "mixed", "cpu,accel"])
    nodes = site.partitions[partitions.split(",")[-1]]
    name = rng.choice(nodes)
    options = [f"-p{partitions}"] + ask_tasks(rng)
    if site.nodes[name].gpus and rng.random() < 0.75:
        options += ask_gpus(rng, site, site.nodes[name])
    if rng.random() < 0.4 and not any("cpus-per-gpu" in option for option in options):
        options.append(f"-c{rng.choice([2, 3, 4])}")
    if not any("mem-per-gpu" in option for option in options):
        options += rng.choice([[]] * 6 + [["--mem=3000"], ["--mem=9G"], ["--mem=30G"], ["--mem-per-cpu=700"],
                                          ["--mem-per-cpu=5000"]] + [["--mem=0"]] * (rng.random() < 0.3))
    return options + rng.choice([[]] * 12 + [["--exclusive"], ["--exclusive=user"], ["-qdear"], ["-a1-2"], [f"-w{name}"],
                                             [f"-x{name}"], [f"-C{site.nodes[name].feature}"]])
