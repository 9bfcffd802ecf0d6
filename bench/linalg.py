"""Writes linalg on tensors as front ends do: one op for each step of a layer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional, Sequence

Size = Optional[int]
Shape = Sequence[Size]
LOWEST = {"f16": "0xFC00", "bf16": "0xFF80", "f32": "0xFF800000", "f64": "0xFFF0000000000000"}


@dataclass(frozen=True)
class Tensor:
    """A size of None is that of the function's first dynamic dimension."""

    name: str
    shape: tuple[Size, ...]
    element: str

    @property
    def type(self) -> str:
        return f"tensor<{''.join(f'{spell(size, chr(63))}x' for size in self.shape)}{self.element}>"


def spell(size: Size, dynamic: str = "%n") -> str:
    return dynamic if size is None else str(size)


def join(words: Sequence[object]) -> str:
    return ", ".join(map(str, words))


def dims(rank: int) -> list[str]:
    return [f"d{dim}" for dim in range(rank)]


def typed(tensors: Sequence[Tensor]) -> str:
    return f"{join([each.name for each in tensors])} : {join([each.type for each in tensors])}"


class Function:
    def __init__(self) -> None:
        self.parameters: list[Tensor] = []
        self.lines: list[str] = []
        self.is_dynamic = False

    def text(self, results: Sequence[Tensor]) -> str:
        parameters = join([f"{each.name}: {each.type}" for each in self.parameters])
        head = f"func.func @main({parameters}) -> ({join([each.type for each in results])}) {{"
        return "\n  ".join([head, *self.lines, f"return {typed(results)}"]) + "\n}\n"

    def add(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def make(self, shape: Shape, element: str, text: str) -> Tensor:
        """In `text`, RESULT stands for the type of the result."""
        return Tensor(self.add(text.replace("RESULT", Tensor("", tuple(shape), element).type)), tuple(shape), element)

    def input(self, shape: Shape, element: str) -> Tensor:
        tensor = Tensor(f"%arg{len(self.parameters)}", tuple(shape), element)
        self.parameters.append(tensor)
        if None in shape and not self.is_dynamic:
            self.is_dynamic = True
            dim = self.number(shape.index(None), "index")
            self.lines.append(f"%n = tensor.dim {tensor.name}, {dim} : {tensor.type}")
        return tensor

    def number(self, value: object, element: str) -> str:
        return self.add(f"arith.constant {float(value) if 'f' in element and isinstance(value, int) else value}"
                        f" : {element}")

    def empty(self, shape: Shape, element: str) -> Tensor:
        return self.make(shape, element, f"tensor.empty({join(['%n'] * shape.count(None))}) : RESULT")

    def named(self, op: str, inputs: Sequence[Tensor], init: Tensor, attributes: str = "") -> Tensor:
        text = f"linalg.{op} {attributes} ins({typed(inputs)}) outs({typed([init])}) -> RESULT"
        return self.make(init.shape, init.element, text)

    def fill(self, shape: Shape, element: str, value: object = 0) -> Tensor:
        text = f"linalg.fill ins({self.number(value, element)} : {element}) outs({typed([self.empty(shape, element)])})"
        return self.make(shape, element, text + " -> RESULT")

    def generic(self, inputs: Sequence[Tensor], inits: Sequence[Tensor], maps: Sequence[Sequence[str]],
                iterators: Sequence[str], body: str) -> list[Tensor]:
        """The body takes %a, %b and so on, with the inits last, and has `;` between its ops."""
        loops = join(dims(len(iterators)))
        indexing = join([f"affine_map<({loops}) -> ({join(each)})>" for each in maps])
        kinds = join([f'"{each}"' for each in iterators])
        arguments = join([f"%{chr(97 + i)}: {each.element}" for i, each in enumerate([*inputs, *inits])])
        name = f"%v{len(self.lines)}"
        self.lines.append(
            f"{name}:{len(inits)} = linalg.generic {{indexing_maps = [{indexing}], iterator_types = [{kinds}]}} "
            f"{f'ins({typed(inputs)})' if inputs else ''} outs({typed(inits)}) {{ ^bb0({arguments}): "
            f"{body.replace(';', ' ')} }} -> ({join([each.type for each in inits])})")
        return [Tensor(f"{name}#{i}", each.shape, each.element) for i, each in enumerate(inits)]

    def map(self, body: str, *inputs: Tensor, element: str = "") -> Tensor:
        """Broadcasts to the first input as NumPy does. The body defines %r, and T stands for the first input's type."""
        shape, element = inputs[0].shape, element or inputs[0].element
        loops = dims(len(shape))
        maps = [["0" if size == 1 else loop for size, loop in zip(each.shape, loops[len(shape) - len(each.shape):])]
                for each in inputs]
        body = f"{body.replace(': T', ': ' + inputs[0].element)}; linalg.yield %r : {element}"
        return self.generic(inputs, [self.empty(shape, element)], [*maps, loops], ["parallel"] * len(shape), body)[0]

    def binary(self, op: str, a: Tensor, b: Tensor | float | str) -> Tensor:
        if isinstance(b, Tensor):
            return self.map(f"%r = arith.{op} %a, %b : T", a, self.cast(b, a.element))
        return self.map(f"%r = arith.{op} %a, {self.number(b, a.element)} : T", a)

    def cast(self, x: Tensor, element: str) -> Tensor:
        if x.element == element:
            return x
        before, after = (int(each.lstrip("bfi")) for each in (x.element, element))
        op = {(True, True): "extf" if before < after else "truncf", (False, True): "sitofp", (True, False): "fptosi",
              (False, False): "extsi" if before < after else "trunci"}["f" in x.element, "f" in element]
        if before == after and op == "truncf":
            return self.cast(self.cast(x, "f32"), element)
        return self.map(f"%r = arith.{op} %a : T to {element}", x, element=element)

    def reduce(self, op: str, x: Tensor, reduced: Sequence[int], first: object = 0, keeps: bool = True) -> Tensor:
        loops = dims(len(x.shape))
        kept = [dim for dim in range(len(loops)) if keeps or dim not in reduced]
        init = self.fill([1 if dim in reduced else x.shape[dim] for dim in kept], x.element, first)
        return self.generic([x], [init], [loops, ["0" if dim in reduced else loops[dim] for dim in kept]],
                            ["reduction" if dim in reduced else "parallel" for dim in range(len(loops))],
                            f"%r = arith.{op} %a, %b : {x.element}; linalg.yield %r : {x.element}")[0]

    def transpose(self, x: Tensor, order: Sequence[int]) -> Tensor:
        init = self.empty([x.shape[dim] for dim in order], x.element)
        text = f"linalg.transpose ins({typed([x])}) outs({typed([init])}) permutation = [{join(order)}]"
        return self.make(init.shape, x.element, text)

    @staticmethod
    def groups(rank: int, dim: int) -> list[list[int]]:
        return [[each] for each in range(dim)] + [[dim, dim + 1]] + [[each] for each in range(dim + 2, rank)]

    def split(self, x: Tensor, dim: int, outer: Size, inner: int) -> Tensor:
        shape = [*x.shape[:dim], outer, inner, *x.shape[dim + 1:]]
        return self.make(shape, x.element, f"tensor.expand_shape {x.name} {self.groups(len(shape), dim)} output_shape "
                                           f"[{join([spell(size) for size in shape])}] : {x.type} into RESULT")

    def merge(self, x: Tensor, dim: int) -> Tensor:
        outer, inner = x.shape[dim:dim + 2]
        both = None if outer is None or inner is None else outer * inner
        return self.make([*x.shape[:dim], both, *x.shape[dim + 2:]], x.element,
                         f"tensor.collapse_shape {x.name} {self.groups(len(x.shape), dim)} : {x.type} into RESULT")

    def pad(self, x: Tensor, low: Sequence[int], high: Sequence[int], value: object = 0) -> Tensor:
        arguments = join([f"%i{dim}: index" for dim in range(len(low))])
        shape = [None if size is None else size + a + b for size, a, b in zip(x.shape, low, high)]
        return self.make(shape, x.element,
                         f"tensor.pad {x.name} low[{join(low)}] high[{join(high)}] {{ ^bb0({arguments}): "
                         f"tensor.yield {self.number(value, x.element)} : {x.element} }} : {x.type} to RESULT")

    def matmul(self, a: Tensor, b: Tensor, element: str = "f32") -> Tensor:
        init = self.fill([*a.shape[:-1], b.shape[-1]], element)
        return self.named("batch_matmul" if len(a.shape) == 3 else "matmul", [a, b], init)

    def window(self, op: str, x: Tensor, kernel: Tensor, channels: Size, side: int, stride: int,
               element: str = "f32", first: object = 0) -> Tensor:
        """A convolution or pooling, whose layout is in its name."""
        height, width = (size and (size - side) // stride + 1 for size in x.shape[2 if "nchw" in op else 1:][:2])
        shape = [x.shape[0], channels, height, width] if "nchw" in op else [x.shape[0], height, width, channels]
        steps = f"{{dilations = dense<1> : vector<2xi64>, strides = dense<{stride}> : vector<2xi64>}}"
        return self.named(op, [x, kernel], self.fill(shape, element, first), steps)

    def softmax(self, x: Tensor, dim: int) -> Tensor:
        shifted = self.binary("subf", x, self.reduce("maximumf", x, [dim], LOWEST[x.element]))
        powers = self.map("%r = math.exp %a : T", shifted)
        return self.binary("divf", powers, self.reduce("addf", powers, [dim]))

    def normalize(self, x: Tensor, dim: int) -> Tensor:
        count = x.shape[dim] or 64
        centred = self.binary("subf", x, self.binary("divf", self.reduce("addf", x, [dim]), count))
        variance = self.binary("divf", self.reduce("addf", self.binary("mulf", centred, centred), [dim]), count)
        return self.binary("mulf", centred, self.map("%r = math.rsqrt %a : T", self.binary("addf", variance, 0.01)))

    def attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        scores = self.binary("mulf", self.matmul(q, self.transpose(k, [0, 2, 1])), 0.125)
        return self.matmul(self.cast(self.softmax(scores, 2), v.element), v)
