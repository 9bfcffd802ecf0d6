// The sectors that a warp touches in global memory, and the banks that a tile lies in.
import { plural, range } from "./dom.js";
import { hsl, makePicture } from "./figure.js";

// CUDA C++ Best Practices Guide, "Coalesced Access to Global Memory" and "Shared Memory and Memory Banks".
const SECTOR = 32, LINE = 128, BANK = 4, BANKS = 32;
const UNTOUCHED = hsl(0, 0, 94), WASTED = hsl(355, 75, 78);

const getLaneColour = (lane, lanes) => hsl(215, 62, 86 - lane * 32 / lanes);
const getBankColour = (bank) => hsl(Math.floor(bank / 4) * 45, 60, 80 - (bank % 4) * 6);

// One row for each line of memory that the request touches.
function makeWarpGrid(title, { bytes, sectors, offsets }) {
  const cell = Math.min(bytes & -bytes, BANK), lanesAt = new Map(), touched = new Set(), starts = new Set();
  offsets.forEach((offset, lane) => {
    for (let byte = offset; offset !== null && byte < offset + bytes; byte += cell) {
      const first = byte - byte % cell;
      lanesAt.set(first, [...lanesAt.get(first) || [], lane]);
      touched.add(Math.floor(byte / SECTOR));
      starts.add(byte - byte % LINE);
    }
  });
  const lines = [...starts].sort((a, b) => a - b), locate = (y, x) => lines[y] + x * cell;
  const isFetched = (y, x) => touched.has(Math.floor(locate(y, x) / SECTOR));
  return {
    title: `${title}: ${plural(sectors, "sector")}, ${plural(bytes, "byte")} for each lane`,
    width: LINE / cell,
    height: lines.length,
    colour(y, x) {
      const lanes = lanesAt.get(locate(y, x));
      return lanes ? getLaneColour(lanes[0], offsets.length) : isFetched(y, x) ? WASTED : UNTOUCHED;
    },
    label: (y, x) => lanesAt.get(locate(y, x))?.[0] ?? "",
    nameRow: (y) => lines[y] < 1e6 ? String(lines[y]) : lines[y].toExponential(1),
    nameColumn: (x) => `+${x * cell}`,
    describe(y, x) {
      const lanes = lanesAt.get(locate(y, x)), others = lanes?.length > 1 ? ` and ${lanes.length - 1} more` : "";
      return `${title}, byte ${locate(y, x)}: ` +
        (lanes ? `lane ${lanes[0]}${others}` : isFetched(y, x) ? "moved with its sector, and not used" : "not touched");
    },
  };
}

export function drawWarps(entry, access) {
  const grids = [["The choice", entry.warps], ["The runner-up", entry.runner_up?.warps || []]].flatMap(([title, warps]) =>
    warps.filter((warp) => warp.access === access).map((warp) => makeWarpGrid(title, warp)));
  const legend = [[getLaneColour(0, 1), "used by the first lane"], [getLaneColour(1, 1), "by the last"],
                  [WASTED, "moved and not used"], [UNTOUCHED, "not touched"], [null, `a row is a line of ${LINE} bytes`]];
  return makePicture({ grids, legend, lines: 2 });
}

function makeBankGrid(title, { rows, columns, element_bytes: bytes, panel_width: panel, pitch, flips }) {
  const colours = range(BANKS).map(getBankColour);
  const locate = (y, x) => {
    const plain = Math.floor(x * bytes / panel) * rows * pitch + y * pitch + (x * bytes) % panel;
    return flips.reduce((offset, { shift, mask }) => offset ^ ((plain & mask) >> shift), plain);
  };
  const getBank = (y, x) => Math.floor(locate(y, x) / BANK) % BANKS;
  return {
    title,
    width: columns,
    height: rows,
    colour: (y, x) => colours[getBank(y, x)],
    label: getBank,
    describe: (y, x) => `${title}, [${y}, ${x}]: bank ${getBank(y, x)}, byte ${locate(y, x)}`,
  };
}

export function drawBanks(banks) {
  const row = banks.columns * banks.element_bytes;
  const means = banks.flips.length ? "the swizzle" : banks.pitch > banks.panel_width ? "padding" : null;
  const plain = { ...banks, panel_width: row, pitch: row, flips: [] };
  return makePicture({
    grids: means ? [makeBankGrid(`Without ${means}`, plain), makeBankGrid(`With ${means}`, banks)]
                 : [makeBankGrid("With no swizzle", banks)],
    legend: [...range(BANKS / 4).map((i) => [getBankColour(4 * i), `banks ${4 * i} to ${4 * i + 3}`]),
             [null, "a column of one colour makes lanes wait for each other"]],
    shape: [banks.rows, banks.columns],
  });
}
