#!/usr/bin/env python3
"""Times rolldiff and its peers side by side. See README.md."""
import argparse
import json
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True

import build_c
import build_rust
from cases import MODELS
from measure import measure
from toolbox import HERE, PYTHON, ROOT, Failure, note, pip

ALL = [model.name for model in MODELS]
ROLLED = ["rosenbrock", "plugflow", "collocation", "brusselator"]
GENERATED = [model.name for model in MODELS if not model.is_workload]
ENZYME = [path.stem for path in HERE.glob("peers/enzyme/*.cpp")]
LARGE = ["brusselator", "lennard_jones", "logistic"]
# Which models each peer runs.
PEERS = {
    "hand": [path.stem for path in HERE.glob("rust/hand/*.rs")],
    "num-dual": [path.stem for path in HERE.glob("rust/num_dual/*.rs")],
    "casadi-sx": GENERATED,
    "casadi-map": ROLLED + ["lennard_jones", "logistic", "shooting"],
    "casadi-mx": ROLLED + ["lennard_jones", "logistic"],
    "cppadcg-flat": GENERATED,
    "cppadcg-loops": ROLLED,
    "jax": [path.stem for path in HERE.glob("peers/jax/*.py")],
    "enzyme": ENZYME,
    "enzyme-fast": ENZYME,
}
ROLLDIFF = ["rolldiff", "rolldiff-native"]


def contenders(model, derivative, options):
    def wanted(peer):
        return any(peer == word or peer.startswith(word + "-") for word in options.peers)

    def slow(peer):
        return peer in ("casadi-sx", "cppadcg-flat") and model.name in LARGE

    is_first = derivative == next(iter(model.checksums))
    peers = [peer for peer, models in PEERS.items() if model.name in models and wanted(peer)
             and (options.all or not slow(peer)) and (is_first or not peer.startswith(("num-dual", "enzyme")))]
    twins = build_rust.TWINS if is_first else ()
    return ["primal", *twins, *peers, *ROLLDIFF]


def build(contender, model, derivative, project):
    """(the worker's command or None, facts for the table)"""
    try:
        if contender.startswith(("jax", "enzyme")):
            pip("jax==0.10.2", "enzyme-ad==0.0.16")
            twin = f"jax/{model.name}.py" if contender == "jax" else f"enzyme/{model.name}.cpp"
            points = [build_rust.points(model)] if model.is_workload else []
            return [PYTHON, HERE / "peers/twin_worker.py", contender, HERE / "peers" / twin, derivative, *points], {}
        if contender.startswith(("casadi", "cppadcg")):
            return build_c.build(contender, model, derivative)
        return build_rust.build(contender, model, derivative, project if contender in (*ROLLDIFF, "annotated") else None)
    except Failure as failure:
        return None, {"status": failure.status, "detail": failure.detail}


def add_ratios(rows):
    """Returns the name of the fastest peer."""
    times = {name: row["ns"] for name, row in rows.items() if "ns" in row}
    best = min((name for name in times if name in PEERS), key=times.get, default=None)
    for name, ns in times.items():
        for key, other in (("to_best_peer", best), ("to_primal", "primal")):
            if other in times:
                rows[name][key] = ns / times[other]
    return best


def print_table(case):
    columns = [("ns/call", "ns", ",.1f"), ("/best", "to_best_peer", ".2f"), ("/primal", "to_primal", ".2f"),
               ("generate s", "generate_s", ".1f"), ("compile s", "compile_s", ".1f"),
               ("text bytes", "text_bytes", ","), ("gcc", "level", "")]
    print(f"\n{case['model']} {case['derivative']} (best peer: {case['best_peer']})")
    print(" " * 18 + "".join(f"{title:>12}" for title, _, _ in columns))
    for name, row in case["contenders"].items():
        cells = "".join(f"{format(row[key], style) if key in row else '':>12}" for _, key, style in columns)
        label = name + ("*" if row.get("derivative_only") else "")
        print(f"  {label:16}{row.get('status', cells)}".rstrip())


def print_summary(report):
    """How many times faster rolldiff, built with default flags, is than the best tool and than the hand-derived code."""
    for title, rivals in (("hand-derived code", {"hand"}), ("Enzyme", {"enzyme", "enzyme-fast"}),
                          ("the best tool", {*PEERS} - {"hand"})):
        speedups = {}
        for case in report:
            times = {name: row["ns"] for name, row in case["contenders"].items() if "ns" in row}
            if "rolldiff" in times and rivals & {*times}:
                speedups[f"{case['model']} {case['derivative']}"] = min(times[n] for n in rivals & {*times}) / times["rolldiff"]
        if speedups:
            worst = min(speedups, key=speedups.get)
            print(f"against {title}: {statistics.geometric_mean(speedups.values()):.2f}x over {len(speedups)} cases, "
                  f"least {speedups[worst]:.2f}x ({worst})")


def arguments():
    def names(text):
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", type=lambda text: Path(text).resolve(), default=ROOT, metavar="DIR",
                        help="the checkout of rolldiff to time (default: this one)")
    parser.add_argument("--only", type=names, default=ALL, metavar="MODEL,..", help=", ".join(ALL))
    parser.add_argument("--peers", type=names, default=list(PEERS), metavar="PEER,..",
                        help=", ".join(PEERS) + "; casadi or cppadcg for all their forms; none")
    parser.add_argument("--all", action="store_true", help="also unroll the large models (a very long build)")
    parser.add_argument("--launches", type=int, default=3, help="fresh processes for each contender")
    parser.add_argument("--rounds", type=int, default=10, help="turns of each contender in a launch")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    options = parser.parse_args()
    unknown = {*options.only} - {*ALL} | {*options.peers} - {*PEERS, "casadi", "cppadcg", "none"}
    if unknown:
        parser.error(f"unknown name: {', '.join(sorted(unknown))}")
    return options


def main():
    options = arguments()
    cases = [(model, derivative) for model in MODELS if model.name in options.only for derivative in model.checksums]
    with ThreadPoolExecutor(100) as pool:  # toolbox.run limits how many commands run at once
        builds = [{name: pool.submit(build, name, *case, options.project) for name in contenders(*case, options)}
                  for case in cases]

    jobs = []
    for case, futures in zip(cases, builds):
        built = {name: future.result() for name, future in futures.items()}
        commands = {name: command for name, (command, _) in built.items() if command}
        jobs.append((*case, commands, {name: facts for name, (_, facts) in built.items()}))
    note("timing")
    measure(jobs, options.launches, options.rounds)

    report = [{"model": model.name, "derivative": derivative, "best_peer": add_ratios(rows), "contenders": rows}
              for model, derivative, _, rows in jobs]
    failed = [(case, name, row) for case in report for name, row in case["contenders"].items() if "status" in row]
    for case, name, row in failed:
        note(f"{case['model']} {case['derivative']}: {name} {row['status']}: {row['detail']}")
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        for case in report:
            print_table(case)
        print("\n* computes the derivative alone, without the model's outputs")
        print_summary(report)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
