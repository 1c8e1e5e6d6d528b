"""Scores every method of `register` on the pairs with checkpoints, and tries pairs of different places."""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from measuring import print_table, timed

import aerloom
from aerloom.registration.methods import NAMES

HERE = Path(__file__).parent
# Sets in which two pairs never show one place. In the others, strangers come from another set.
DISTINCT_PLACES = ("srif-sar", "srif-dates", "roadscene", "mmim")


def row(name, printed):
    score = json.loads(printed.splitlines()[-1])
    return {
        "method": name,
        "under 3 px": f"{score['under_3px']:.0%}",
        "under 5 px": f"{score['under_5px']:.0%}",
        "median px": score["median_px"],
        "refused": f"{score['refused']:.0%}",
        "wrong": score["wrong"],
        "unrelated accepted": score["unrelated_accepted"],
        "CPU s": score["cpu_s"],
    }


def methods(manifest, options):
    scorer = options.shared / "tools/score_register.py"
    commands = {
        f"`{name}`": [sys.executable, scorer, manifest, f"method={name}"] for name in options.methods or NAMES
    }
    for peer in ("sift", "simpleitk") if options.peers else ():
        commands[f"peer: {peer}"] = [options.peers, HERE / "peers/register_peers.py", scorer, manifest, peer]
    with ProcessPoolExecutor(options.jobs) as pool:
        runs = [pool.submit(timed, *command) for command in commands.values()]
        print_table([row(name, run.result().printed) for name, run in zip(commands, runs, strict=True)])


def accepted(method, paths):
    try:
        return paths, aerloom.register(*paths, method=method).quality
    except aerloom.AlignmentError:
        return None


def strangers(manifest, pairs, options):
    """Half are drawn within one set, and half across two."""
    everything = [(a, b) for a in pairs for b in pairs if a is not b]
    within = [(a, b) for a, b in everything if a["set"] == b["set"] in DISTINCT_PLACES]
    across = [(a, b) for a, b in everything if a["set"] != b["set"]]
    random = np.random.default_rng(options.seed)
    drawn = [
        kind[number]
        for kind in (within, across)
        for number in random.permutation(len(kind))[: options.strangers // 2]
    ]
    with ProcessPoolExecutor(options.jobs) as pool:
        paths = [(manifest.parent / a["reference"], manifest.parent / b["moving"]) for a, b in drawn]
        answers = list(
            filter(None, pool.map(partial(accepted, (options.methods or NAMES)[0]), paths, chunksize=10))
        )
    print(f"{len(answers)} of {len(drawn)} pairs of different places were accepted.", *answers, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared", help="the test data and scorers")
    parser.add_argument("--peers", type=Path, help="the Python of the peers' environment (`make peers`)")
    parser.add_argument("--methods", nargs="+", help="by default, all")
    parser.add_argument("--strangers", type=int, metavar="N", help="try N pairs of different places instead")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    manifest = options.shared / "data/pairs/pairs.jsonl"
    if options.strangers:
        strangers(manifest, [json.loads(line) for line in manifest.read_text().splitlines()], options)
    else:
        methods(manifest, options)


if __name__ == "__main__":
    main()
