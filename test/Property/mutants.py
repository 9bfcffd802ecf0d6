"""Plants one fault in each of many programs, and counts those that `check` finds.

A mutant counts if `run` gives it results that are far from the original's, on inputs that `check` never sees.
"""

import argparse
import itertools
import random
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import driver
import graphs
import numpy as np
from mirrored import count_differences, run

KIN = [["arith.addf", "arith.subf", "arith.mulf", "arith.divf", "arith.maximumf", "arith.minimumf"],
       ["math.exp", "math.tanh", "math.sin", "math.cos", "math.absf", "arith.negf", "math.rsqrt", "math.sqrt"],
       ["arith.addi", "arith.subi", "arith.muli"], ["ogt,", "olt,"], ["sge,", "sgt,", "sle,", "slt,"],
       ["arith.extsi", "arith.extui"]]
TARGET = ["--target", "sm_80"]
PASSES = {}


def change_op(match, random):
    return random.choice([each for kin in KIN if match[0] in kin for each in kin if each != match[0]])


def change_constant(match, random):
    if "." not in match[0]:
        return str(int(match[0]) + 1)
    return f"{float(match[0]) * random.choice([-1, 0.5, 1.1, 2]) or random.choice([0.25, 1]):.6e}"


def change_index(match, random):
    """A subscript, the loop of a `linalg.index`, or an offset."""
    if match[0].isdigit():
        return str(int(match[0]) ^ 1)
    return random.choice(["0", f"{match[0]} floordiv 2", f"d{int(match[0][1:]) ^ 1}"])


def change_operand(match, random):
    first, second = match[0].split(", ")
    return random.choice([f"{second}, {first}", f"{first}, {first}", f"{second}, {second}"])


KINDS = {change_op: "|".join(rf"{re.escape(each)}(?= )" for kin in KIN for each in kin),
         change_constant: r"(?:(?<=constant )|(?<=dense<))-?\d+(\.\d*(e[-+]?\d+)?)?(?=[ >])",
         change_index: r"d\d(?=(, d\d| \+ d\d|, 0)*\)>)|(?<=linalg.index )\d|(?<=\[)\d+(?=[\d, ]*\] \[)",
         change_operand: r"%[\w#]+, %[\w#]+(?= :)"}


def draw_program(random, models):
    if models and random.random() < 0.5:
        path = random.choice(models)
        arrays = np.load(path.with_suffix(".npz"))
        return path.read_text(), [arrays[f"arg{number}"] for number in range(sum("arg" in name for name in arrays))]
    graph, results = graphs.draw(random)
    return (graph.text(results), graph.list_arguments()) if not graph.special else draw_program(random, models)


def passes(text, source):
    """A `check` that fails the original too has found nothing."""
    if text not in PASSES:
        PASSES[text] = not driver.check(source, TARGET)
    return PASSES[text]


def try_mutant(seed, folder, models):
    """Returns its kind and whether `check` finds it, or None if it does not count."""
    draws = random.Random(seed)
    text, arguments = draw_program(draws, models)
    change = draws.choice(list(KINDS))
    if not (places := list(re.finditer(KINDS[change], text))):
        return None
    place = draws.choice(places)
    source, mutant = folder / f"{seed}.mlir", folder / f"{seed}.mutant.mlir"
    source.write_text(text)
    mutant.write_text(text[:place.start()] + change(place, draws) + text[place.end():])
    tolerance, verdict = 0.1 if "bf16" in text else 2 * graphs.get_tolerance(text), None
    if not isinstance(wrong := run(mutant, TARGET, arguments), str):
        right = run(source, TARGET, arguments)
        if not isinstance(right, str) and any(count_differences(a, b, tolerance) for a, b in zip(wrong, right)):
            fault = driver.check(source, [*TARGET, "--lowered", mutant])
            is_excused = not fault or re.search("could show no fault|crashed|did not finish|no model", fault)
            verdict = change.__name__, not is_excused and passes(text, source)
    if verdict and not verdict[1]:
        print(f"check misses {mutant}", flush=True)
    else:
        source.unlink(), mutant.unlink()
    return verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="*", help="each NAME.mlir has its arguments in NAME.npz")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--share", type=float, default=0.99, help="of the mutants that must be found")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    verdicts, seeds = [], itertools.count(args.first)
    with ThreadPoolExecutor(args.jobs) as pool:
        while len(verdicts) < args.count:
            verdicts += filter(None, pool.map(lambda seed: try_mutant(seed, args.folder, args.models),
                                              itertools.islice(seeds, args.count - len(verdicts))))
    found = sum(is_found for _, is_found in verdicts)
    print(f"check finds {found} of {args.count} mutants:", dict(Counter(kind for kind, _ in verdicts)))
    sys.exit(found < args.share * args.count)


main()
