// Who holds the elements of a tile, and which of them a conversion moves. See include/laneflow/TileLayout/Layout.h.
import { product, range } from "./dom.js";
import { hsl, makePicture } from "./figure.js";

const MOVES = [[hsl(0, 0, 88), "stays in its thread"], [hsl(48, 95, 60), "goes to another lane"],
               [hsl(15, 90, 72), "stays in its subgroup and goes to others too"], [hsl(355, 65, 45), "leaves its subgroup"]];

function remember(compute) {
  const known = new Map();
  return (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
}

// The indices that a position has in these dimensions, its first holder, and its register there.
function getOwner(dims, position) {
  const owner = { element: [], subgroup: 0, lane: 0, register: 0 };
  let registers = 1;
  for (let i = dims.length - 1; i >= 0; --i) {
    const dim = dims[i];
    let index = position % dim.size;
    position = Math.floor(position / dim.size);
    owner.element[i] = index;
    for (const level of ["subgroup", "lane"]) {
      const { count, data, stride } = dim[level];
      owner[level] += (Math.floor(index / data) % count) * stride;
      index = Math.floor(index / (count * data)) * data + (index % data);
    }
    owner.register += index * registers;
    registers *= dim.size / (dim.subgroup.count * dim.lane.count);
  }
  return owner;
}

// The first holder at a level is the sum of that of the row and that of the column.
function makeHolders(dims) {
  const [ofRow, ofColumn] = [dims.slice(0, -1), dims.slice(-1)].map((some) => remember((i) => getOwner(some, i)));
  return (level, y, x) => ofRow(y)[level] + ofColumn(x)[level];
}

// The first of the subgroups or lanes that hold the same elements as `id`.
function getFirstAlike(dims, level, id) {
  return dims.reduce((first, { [level]: { count, stride } }) => first + (Math.floor(id / stride) % count) * stride, 0);
}

function getShade(subgroup, lane, lanes) {
  return hsl((215 + subgroup * 137.5) % 360, 62, 88 - lane * 40 / lanes);
}

function makeTileGrid(title, dims, { subgroups, lanes }, prefix = "") {
  const width = dims.at(-1).size, getHolder = makeHolders(dims);
  const shade = remember((thread) => getShade(Math.floor(thread / lanes), thread % lanes, lanes));
  return {
    title,
    width,
    height: product(dims.slice(0, -1).map((dim) => dim.size)),
    colour: (y, x) => shade(getHolder("subgroup", y, x) * lanes + getHolder("lane", y, x)),
    label: (y, x) => getHolder("lane", y, x),
    nameRow: (y) => getOwner(dims.slice(0, -1), y).element.join(),
    describe(y, x) {
      const owner = getOwner(dims, y * width + x);
      const name = (level, total) => {
        const others = Math.floor(total / product(dims.map((dim) => dim[level].count))) - 1;
        return `${level} ${owner[level]}${others > 0 ? ` and ${others} more` : ""}`;
      };
      return `${prefix}[${owner.element.join(", ")}]: ${name("subgroup", subgroups)}, ${name("lane", lanes)}, ` +
        `register ${owner.register}`;
    },
  };
}

function makeMoveGrid(like, { from_dims: from, dims: to, subgroups, lanes }) {
  const [getGiver, getTaker] = [from, to].map(makeHolders);
  // The share of those who take an element at a level that have it already.
  const [amongSubgroups, amongLanes] = [["subgroup", subgroups], ["lane", lanes]].map(([level, total]) => {
    const getShare = remember((pair) => {
      const takers = range(total).filter((id) => getFirstAlike(to, level, id) === pair % total);
      return takers.filter((id) => getFirstAlike(from, level, id) === Math.floor(pair / total)).length / takers.length;
    });
    return (y, x) => getShare(getGiver(level, y, x) * total + getTaker(level, y, x));
  });
  const getMove = (y, x) => {
    const share = amongSubgroups(y, x);
    return MOVES[share === 0 ? 3 : share < 1 ? 2 : amongLanes(y, x) < 1 ? 1 : 0];
  };
  return {
    ...like,
    title: "What changes hands",
    colour: (y, x) => getMove(y, x)[0],
    label: null,
    describe: (y, x) => `It ${getMove(y, x)[1]}.`,
  };
}

function listHolders({ subgroups, lanes }) {
  const shown = Math.min(subgroups, 8);
  return [...range(shown).map((id) => [getShade(id, lanes / 2, lanes), `subgroup ${id}`]),
          ...(shown < subgroups ? [[null, `and ${subgroups - shown} more hues`]] : []),
          [getShade(0, 0, lanes), "lane 0"], [getShade(0, lanes - 1, lanes), `lane ${lanes - 1}`],
          [null, "a cell's number is its lane"]];
}

// Null if no thread holds the tile.
export function drawTile(entry) {
  const sides = [["From", entry.from, entry.from_dims], ["To", entry.to, entry.dims]].filter(([, , dims]) => dims?.length);
  if (sides.length === 0)
    return null;
  const shape = sides[0][2].map((dim) => dim.size), legend = listHolders(entry);
  if (!entry.from)
    return makePicture({ grids: [makeTileGrid(`${shape.join("x")} elements`, entry.dims, entry)], legend, shape });
  const grids = sides.map(([side, layout, dims]) => makeTileGrid(`${side} ${layout}`, dims, entry, `${side} `));
  const moves = grids.length === 2 && entry.lowering;
  return makePicture({
    grids: moves ? [...grids, makeMoveGrid(grids[0], entry)] : grids,
    legend: moves ? [...legend, ...MOVES] : legend,
    shape,
  });
}
