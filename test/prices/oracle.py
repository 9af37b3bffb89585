"""Prices a run by doc/tariffs.md, from what scontrol shows, with none of sledger's code."""
import math
import re
from fractions import Fraction


def fields(text):
    return dict(re.findall(r"(?:^|\s)([\w/:]+)=(\S*)", text))


def in_mib(text):
    return Fraction(text.rstrip("KMGT")) * 1024 ** max("MGT".find(text[-1]), 0)


def gres_terms(text):
    """From "gpu:a100:2(IDX:0-1),shard:4" to (name, type, count)."""
    terms = [term.split(":") for term in re.sub(r"\(null\)|\([^)]*\)", "", text).split(",") if term]
    return [(term[0], term[1] if len(term) > 2 else "", int(term[-1])) for term in terms]


def card_part(model):
    slices = re.match(r"(\d)g\.", model)
    return Fraction(int(slices[1]), 7) if slices else 1


class Capacity:
    """The sum over some nodes, as "scontrol show node" has them."""

    def __init__(self, nodes):
        gres = [term for node in nodes for term in gres_terms(node["Gres"])]
        self.cpus = sum(int(node["CPUEfctv"]) for node in nodes)
        self.cores = sum(int(node["CPUEfctv"]) // int(node["ThreadsPerCore"]) for node in nodes)
        self.memory = sum(int(node["RealMemory"]) - int(node.get("MemSpecLimit", 0)) for node in nodes)
        self.cards = sum(count * card_part(model) for name, model, count in gres if name == "gpu")
        self.shards = sum(count for name, _, count in gres if name == "shard")
        models = {model for name, model, _ in gres if name == "gpu" and card_part(model) == 1}
        self.model = models.pop() if len(models) == 1 else ""


def gpu_use(gres, nodes, rates):
    """Returns the price of the GPUs whose model has a rate, their cards, and the cards of the others."""
    rated = rated_cards = others = 0
    for name, model, count in gres:
        if name == "shard" and any(term[0] == "gpu" for term in gres):
            continue
        cards = count * card_part(model) if name == "gpu" else Fraction(count * nodes.cards, nodes.shards)
        rate = rates.get(model if model and card_part(model) == 1 else nodes.model)
        rated += cards * (rate or 0)
        rated_cards += cards if rate else 0
        others += 0 if rate else cards
    return rated, rated_cards, others


def by_weights(weights, tres, use, rates, takes_max):
    terms = [use[0]]
    for term in weights.lower().split(","):
        name, weight = term.split("=")
        count = in_mib(tres.get(name, "0")) / 1024 if name == "mem" else int(tres.get(name, 0))
        if name.partition(":")[2] in rates:
            count = 0
        elif name in ("gres/gpu", "gres/shard") and use[1]:
            count *= Fraction(use[2]) / (use[1] + use[2])
        terms.append(count * Fraction(weight.rstrip("g")))
    return max(terms) if takes_max else sum(terms)


def by_rates(tariff, cores, memory, use):
    def key(name):
        return Fraction(str(tariff.get(name, 0)))

    slices = math.ceil(memory / in_mib(tariff["memory_slice"])) if "memory_slice" in tariff else memory / 1024
    terms = [math.ceil(Fraction(cores, tariff.get("core_slice", 1))) * key("core_rate"), slices * key("memory_rate"),
             use[0] + use[2] * key("gpu_rate")]
    return sum(terms) if tariff.get("rule") == "sum" else max(terms)


def rate_of(job, nodes, partition, site):
    """`job` is the text of "scontrol -d show job" while it ran; `nodes` are those that it had."""
    record = fields(job)
    tres = dict(term.split("=") for term in record.get("AllocTRES", record.get("TRES")).split(","))
    tariff = site.tariffs[record["Partition"]]
    whole = Capacity(nodes)
    cpus, memory, count = int(tres["cpu"]), in_mib(tres.get("mem", "0")), len(nodes)
    gres = gres_terms(record.get("JOB_GRES", ""))
    if site.linear and not any(term[2] for term in gres):
        gres = [term for node in nodes for term in gres_terms(node["Gres"])]
        for _, model, gpus in gres:
            for name in {"gres/gpu", f"gres/gpu:{model}"}:
                tres[name] = int(tres.get(name, 0)) + gpus
    use = gpu_use(gres, whole, site.gpu_rates)
    if "TRESBillingWeights" in partition:
        rate = by_weights(partition["TRESBillingWeights"], tres, use, site.gpu_rates, "PriorityFlags=MAX_TRES" in site.slurm)
    elif tariff.get("rule") == "nodes":
        rate = tariff["node_rate"] * count
    elif "core_rate" in tariff:
        rate = by_rates(tariff, math.ceil(Fraction(cpus * whole.cores, whole.cpus)), memory, use)
    else:
        price = tariff["node_rate"] * count if "node_rate" in tariff else whole.cores
        fraction = max(Fraction(count, whole.cores), Fraction(cpus, whole.cpus), memory / whole.memory)
        rate = max(price * min(fraction, 1), use[0] + (price * Fraction(use[2]) / whole.cards if whole.cards else 0))
    if count >= tariff.get("large_job_nodes", math.inf):
        rate *= tariff["large_job_factor"]
    return float(rate) * tariff.get("factor", 1) * {"dear": 2.5}.get(record["QOS"], 1)
