"""`every_op.py FOLDER FORM INCLUDES [OPTION...]` checks a sample of each op of the tensor and linalg dialects.

In a sample, N and S are two sizes that FORM makes static, dynamic or zero, and %n and %s are their values. P is S + 3.
"""

import re
import subprocess
import sys
from pathlib import Path

FORMS = {"static": [("6", "5")], "dynamic": [("?", "?")], "empty": [("0", "5"), ("6", "0")]}
REFUSED = "winograd|unranked|sparse"
SAMPLES = {}


def t(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape.split())}{element}>"


def add(name, inputs, body, *results):
    """The inputs are %a, %b and so on, and the body defines %r."""
    SAMPLES[name] = inputs, body, results


def named(name, inputs, result, attributes="", after=None):
    """The last parameter is the initial value."""
    operands = ", ".join(f"%{chr(97 + number)}" for number in range(len(inputs)))
    add(name, [*inputs, result], f"%r = linalg.{name.split('/')[0]} {attributes} ins({operands} : {', '.join(inputs)}) "
        f"outs(%{chr(97 + len(inputs))} : {result}) {'-> ' + result if after is None else after}", result)


X, INTEGERS = t("N S"), t("N S", "i32")
for op in "abs ceil copy erf exp floor log negf reciprocal round rsqrt sqrt square tanh".split():
    named(op, [X], X)
for op in "add div max min mul powf sub".split():
    named(op, [X, X], X)
named("div_unsigned", [INTEGERS] * 2, INTEGERS)
named("select", [t("N S", "i1"), X, X], X)
named("elementwise", [X, X], X, "kind=#linalg.elementwise_kind<sub>")
named("fill", ["f32"], X)
named("fill_rng_2d", ["f64", "f64", "i32"], X)
named("softmax", [X], X, "dimension(1)")
named("softmax/half", [t("N S", "f16")], t("N S", "f16"), "dimension(0)")
named("transpose", [X], t("S N"), after="permutation = [1, 0]")
named("broadcast", [t("S")], X, after="dimensions = [0]")
named("reduce", [X], t("N"), "{ arith.addf }", "dimensions = [1]")
named("map", [X, X], X, "{ arith.mulf }", "")
named("contract", [X, t("7 S")], t("N 7"), "indexing_maps = [affine_map<(i, j, k) -> (i, k)>, "
      "affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]")
for op, *shapes in [
        ("dot", "S", "S", ""), ("matvec", "N S", "S", "N"), ("vecmat", "S", "S N", "N"),
        ("matmul", "N S", "S 7", "N 7"),
        ("batch_matmul", "N 3 S", "N S 7", "N 3 7"), ("batch_matvec", "N 3 S", "N S", "N 3"),
        ("batch_vecmat", "N S", "N S 7", "N 7"), ("batch_reduce_matmul", "N 3 S", "N S 7", "3 7"),
        ("mmt4d", "N S 2 3", "2 S 4 3", "N 2 2 4"), ("batch_mmt4d", "N 2 S 2 3", "N 2 S 4 3", "N 2 2 2 4"),
        ("conv_1d", "8", "3", "6"), ("conv_2d", "N 8", "1 3", "N 6"), ("conv_3d", "N 8 8", "1 3 3", "N 6 6")]:
    named(op, [t(shapes[0]), t(shapes[1])], t(shapes[2]))
named("quantized_matmul", [t("N S", "i8"), t("S 7", "i8"), "i32", "i32"], t("N 7", "i32"))
named("quantized_batch_matmul", [t("N 3 S", "i8"), t("N S 7", "i8"), "i32", "i32"], t("N 3 7", "i32"))


def add_window(op):
    """The name spells the dimensions of the input and the filter."""
    layout, *rest = re.search(r"_(n[a-z]+(_[a-z]+)*)$", op)[1].split("_")
    filter = [each for each in layout if each in "dhw"] if "pooling" in op else rest[0]
    output = layout.replace("c", "f") if "f" in filter else layout + "m" * ("m" in filter)
    sizes = {"n": "N", "c": "S", "f": "4", "g": "2", "m": "2"}
    is_whole = rest[-1] in ("q", "unsigned")
    operands = [t(" ".join(sizes.get(each, side) for each in dims), "i8" if is_whole else "f32")
                for dims, side in ((layout, "5"), (filter, "2"))]
    named(op, operands + ["i32"] * 2 * (rest[-1] == "q"),
          t(" ".join(sizes.get(each, "4") for each in output), "i32" if is_whole else "f32"))


named("winograd_filter_transform", [t("2 3 3 5")], t("6 6 5 2"), "fmr(F_4_3)")
named("winograd_input_transform", [t("2 6 6 5")], t("6 6 1 1 2 5"), "fmr(F_4_3)")
named("winograd_output_transform", [t("6 6 1 1 2 2")], t("2 4 4 2"), "fmr(F_4_3)")
add("pack", [t("N 7"), t("4 N 2"), "f32"], "%r = linalg.pack %a padding_value(%c : f32) outer_dims_perm = [1, 0] "
    f"inner_dims_pos = [1] inner_tiles = [2] into %b : {t('N 7')} -> {t('4 N 2')}", t("4 N 2"))
add("unpack", [t("4 N 2"), t("N 7")], "%r = linalg.unpack %a outer_dims_perm = [1, 0] inner_dims_pos = [1] "
    f"inner_tiles = [2] into %b : {t('4 N 2')} -> {t('N 7')}", t("N 7"))
add("unpack/dynamic", [t("6 8")], "%three = arith.constant 3 : index %e = tensor.empty(%three) : tensor<2x8x?xf32> "
    "%p = linalg.pack %a inner_dims_pos = [0] inner_tiles = [%three] into %e : tensor<6x8xf32> -> tensor<2x8x?xf32> "
    "%r = linalg.unpack %p inner_dims_pos = [0] inner_tiles = [%three] into %a : tensor<2x8x?xf32> -> tensor<6x8xf32>",
    t("6 8"))
add("generic/index/yield", [INTEGERS], "%r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], "
    f'iterator_types = ["parallel", "parallel"]}} outs(%a : {INTEGERS}) {{ ^bb0(%old: i32): '
    "%i = linalg.index 1 : index %j = arith.index_cast %i : index to i32 %k = arith.addi %old, %j : i32 "
    f"linalg.yield %k : i32 }} -> {INTEGERS}", INTEGERS)


def tensor_op(name, inputs, body, result):
    """Alone, and between two ops that it can fuse with."""
    add(name, inputs, body, result)
    if inputs[0].endswith("xf32>") and result.endswith("xf32>") and "*" not in result:
        body = re.sub(r"%r\b", "%after", re.sub(r"%a\b", "%before", body))
        add(f"{name}/fused", inputs,
            f"%before = math.sin %a : {inputs[0]} {body} %r = math.exp %after : {result}", result)


ANY, IDS = t("? ?"), t("N 1", "index")
tensor_op("bitcast", [X], f"%r = tensor.bitcast %a : {X} to {INTEGERS}", INTEGERS)
tensor_op("bitcast/unsigned", [t("N", "ui32")], f"%r = tensor.bitcast %a : {t('N', 'ui32')} to {t('N', 'si32')}",
          t("N", "si32"))
tensor_op("cast", [X], f"%r = tensor.cast %a : {X} to {ANY}", ANY)
tensor_op("rank", [X], f"%u = tensor.cast %a : {X} to tensor<*xf32> %r = tensor.rank %u : tensor<*xf32>", "index")
tensor_op("dim", [X], f"%r = tensor.dim %a, %one : {X}", "index")
tensor_op("collapse_shape", [t("N S 2")], f"%c = tensor.cast %a : {t('N S 2')} to {t('? S 2')} "
          f"%r = tensor.collapse_shape %c [[0, 1], [2]] : {t('? S 2')} into {t('? 2')}", t("? 2"))
tensor_op("expand_shape", [t("N 6")], "%r = tensor.expand_shape %a [[0], [1, 2]] output_shape [SIZE_N, 2, 3] : "
          f"{t('N 6')} into {t('N 2 3')}", t("N 2 3"))
tensor_op("expand_shape/twice", [X], f"%c = tensor.cast %a : {X} to {ANY} %f = tensor.collapse_shape %c [[0, 1]] : "
          f"{ANY} into {t('?')} %r = tensor.expand_shape %f [[0, 1]] output_shape [%s, %n] : {t('?')} into {ANY}", ANY)
tensor_op("reshape/from_elements", [X], "%z = tensor.from_elements %s, %n : tensor<2xindex> "
          f"%r = tensor.reshape %a(%z) : ({X}, tensor<2xindex>) -> {t('S N')}", t("S N"))
tensor_op("concat", [X, t("N 3")], f"%r = tensor.concat dim(1) %a, %b, %a : ({X}, {t('N 3')}, {X}) -> {t('N ?')}",
          t("N ?"))
tensor_op("empty", [X], f"%e = tensor.empty(%n, %s) : {ANY} %r = linalg.exp ins(%a : {X}) outs(%e : {ANY}) -> {ANY}",
          ANY)
tensor_op("extract", [t("4 3"), X, "index"], "%r = tensor.extract %a[%c, %one] : tensor<4x3xf32>", "f32")
tensor_op("insert", [t("4 3"), "f32", "index"], "%r = tensor.insert %b into %a[%c, %one] : tensor<4x3xf32>", t("4 3"))
tensor_op("extract_slice", [t("N 9 S")], "%r = tensor.extract_slice %a[0, 1, 0] [SIZE_N, 3, SIZE_S] [1, 2, 1] : "
          f"{t('N 9 S')} to {t('N 3 S')}", t("N 3 S"))
tensor_op("insert_slice", [X, t("N 9 S"), "index"], "%r = tensor.insert_slice %a into %b[0, %c, 0] [SIZE_N, 1, SIZE_S] "
          f"[1, 1, 1] : {X} into {t('N 9 S')}", t("N 9 S"))
tensor_op("extract_slice/none", [t("N 9")],
          f"%r = tensor.extract_slice %a[0, 8] [SIZE_N, 0] [1, 1] : {t('N 9')} to {t('N 0')}",
          t("N 0"))
tensor_op("insert_slice/none", [t("N 0"), t("N 9")],
          f"%r = tensor.insert_slice %a into %b[0, 8] [SIZE_N, 0] [1, 1] : {t('N 0')} into {t('N 9')}", t("N 9"))
tensor_op("pad/yield", [X], "%r = tensor.pad %a low[0, 1] high[0, 2] { ^bb0(%i: index, %j: index): "
          "%k = arith.index_cast %j : index to i32 %v = arith.sitofp %k : i32 to f32 tensor.yield %v : f32 } : "
          f"{X} to {t('N P')}", t("N P"))
tensor_op("pad/constant", [X, "f32"], "%r = tensor.pad %a low[%one, 1] high[0, 2] { ^bb0(%i: index, %j: index): "
          f"tensor.yield %b : f32 }} : {X} to {t('? P')}", t("? P"))
tensor_op("splat", [X, "f32"], f"%r = tensor.splat %b[%n, %s] : {ANY}", ANY)
tensor_op("generate", [X], "%r = tensor.generate %s, %n { ^bb0(%i: index, %j: index): "
          f"%v = tensor.extract %a[%j, %i] : {X} tensor.yield %v : f32 }} : {ANY}", ANY)
tensor_op("gather", [t("9 S"), IDS], f"%r = tensor.gather %a[%b] gather_dims([0]) : ({t('9 S')}, {IDS}) -> {X}", X)
tensor_op("scatter", [t("3 1 S"), t("9 S")], "%i = arith.constant dense<[[7], [0], [4]]> : tensor<3x1xi32> "
          f"%r = tensor.scatter %a into %b[%i] scatter_dims([0]) unique : ({t('3 1 S')}, {t('9 S')}, tensor<3x1xi32>) "
          f"-> {t('9 S')}", t("9 S"))
tensor_op("parallel_insert_slice", [t("4 S"), t("S 4")],
          f"%r = scf.forall (%i) in (4) shared_outs(%o = %b) -> {t('S 4')} "
          f"{{ %row = tensor.extract_slice %a[%i, 0] [1, SIZE_S] [1, 1] : {t('4 S')} to {t('S')} "
          "scf.forall.in_parallel { tensor.parallel_insert_slice %row into %o[0, %i] [SIZE_S, 1] [1, 1] : "
          f"{t('S')} into {t('S 4')} }} }}", t("S 4"))
add("reshape/unranked", [X, t("?", "index")],
    f"%u = tensor.reshape %a(%b) : ({X}, tensor<?xindex>) -> tensor<*xf32> %r = tensor.rank %u : tensor<*xf32>",
    "index")
SPARSE = "tensor<8xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>"
add("empty/sparse", [X], f"%e = tensor.empty() : {SPARSE} %r = tensor.extract %e[%n] : {SPARSE}", "f32")


def write(inputs, body, results, sizes):
    parameters = ", ".join(f"%{chr(97 + number)}: {each}" for number, each in enumerate(inputs))
    text = (f"func.func @main({parameters}, %sizes: {X}) -> ({', '.join(results)}) {{\n"
            "  %zero = arith.constant 0 : index\n  %one = arith.constant 1 : index\n"
            f"  %n = tensor.dim %sizes, %zero : {X}\n  %s = tensor.dim %sizes, %one : {X}\n"
            f"  {body}\n  return %r : {', '.join(results)}\n}}\n")
    for letter, size in zip("NSP", [*sizes, "?" if sizes[1] == "?" else str(int(sizes[1]) + 3)]):
        text = text.replace(f"SIZE_{letter}", f"%{letter.lower()}" if size == "?" else size)
        text = re.sub(f"(?<=[<x]){letter}(?=x)", size, text)
    return text


def find_fault(name, path, options):
    done = subprocess.run(["laneflow", "check", path, *(options or ["--target", "sm_80"])],
                          capture_output=True, text=True)
    if not re.search(REFUSED, name):
        return done.stderr[:400] or "it crashed" if done.returncode else None
    is_named = re.search(rf"error: this '(linalg|tensor)\.{name.split('/')[0]}' .*; \w+", done.stderr)
    return None if done.returncode == 1 and is_named else f"it is not refused by its name: {done.stderr[:400]}"


def main(folder, form, includes, *options):
    declared = {name for dialect in ("Linalg", "Tensor")
                for file in Path(includes, "mlir/Dialect", dialect).rglob("*.inc")
                for name in re.findall(r'StringLiteral\("(?:linalg|tensor)\.(\w+)', file.read_text())}
    for op in sorted(declared - {part for name in SAMPLES for part in name.split("/")}):
        add_window(op)
    assert len(declared) > 100
    Path(folder).mkdir(parents=True, exist_ok=True)
    faults = 0
    for name, sample in SAMPLES.items():
        for sizes in FORMS[form]:
            # MLIR takes no constant offset into an empty dimension.
            if "0" in sizes and "_slice" in name:
                sizes = [size.replace("0", "?") for size in sizes]
            path = Path(folder, f"{name.replace('/', '-')}-{'x'.join(sizes).replace('?', 'any')}.mlir")
            path.write_text(write(*sample, sizes))
            if fault := find_fault(name, path, options):
                faults += 1
                print(path.name, fault)
    sys.exit(faults != 0)


main(*sys.argv[1:])
