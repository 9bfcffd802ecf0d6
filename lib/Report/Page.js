// The source on the left, and the selected decision with its tile on the right.
// Text from the input enters the page only through textContent.
"use strict";

const ROW_HEIGHT = 22;
const MAX_PIXELS = 2048;

const byId = (id) => document.getElementById(id);
const { title, source, launches, optimal, findings, tiles } = JSON.parse(byId("data").textContent);
const product = (numbers) => numbers.reduce((a, b) => a * b, 1);
let selected = null;

function make(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// The source

const rows = (source ? source.split(/\r?\n/) : []).map((text, i) => ({ number: i + 1, text, findings: [] }));
for (const finding of findings) {
  if (finding.line === null)
    rows.push({ number: "", text: `  in ${finding.scope}`, findings: [] });
  finding.row = (finding.line || rows.length) - 1;
  rows[finding.row].findings.push(finding);
}

function makeButton(finding, label) {
  const button = make("button", label, finding.shared ? "shared" : finding.topic);
  button.setAttribute("aria-pressed", finding === selected);
  button.title = finding.decision;
  button.onclick = () => select(finding);
  return button;
}

// A value's first mention becomes its button; other findings stand before the text.
function makeRow(row, index) {
  const isSelected = selected && selected.row === index;
  const element = make("div", "", isSelected ? "row selected" : "row");
  element.style.top = `${index * ROW_HEIGHT}px`;
  element.append(make("span", row.number, "number"));
  const pieces = row.text.split(/(%[\w$.-]+)/);
  for (const finding of row.findings) {
    const isSupply = finding.topic === "conversion" || finding.topic === "repeat";
    const at = isSupply ? -1 : pieces.indexOf(finding.subject);
    if (at >= 0)
      pieces[at] = makeButton(finding, finding.subject);
    else
      element.append(makeButton(finding, isSupply ? finding.topic : finding.subject));
  }
  pieces.forEach((piece) => element.append(piece));
  return element;
}

// Only the rows in view exist, so the size of the module does not matter.
function showRows() {
  const { scrollTop, clientHeight } = byId("source");
  const first = Math.floor(scrollTop / ROW_HEIGHT);
  const visible = rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1);
  byId("rows").replaceChildren(...visible.map((row, i) => makeRow(row, first + i)));
}

// The tile

// Leading dimensions are stacked into rows.
function getExtent({ dims }) {
  const sizes = dims.map((dim) => dim.size);
  return { width: sizes.pop(), height: product(sizes) };
}

// The first thread that holds an element; see include/laneflow/TileLayout/Layout.h.
function getOwner({ dims }, position) {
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

function describeOwner(tile, position) {
  const owner = getOwner(tile, position);
  const describe = (level, total) => {
    const others = Math.floor(total / product(tile.dims.map((dim) => dim[level].count))) - 1;
    return `${level} ${owner[level]}${others > 0 ? ` and ${others} more` : ""}`;
  };
  return `[${owner.element.join(", ")}]: ${describe("subgroup", tile.subgroups)}, ` +
    `${describe("lane", tile.lanes)}, register ${owner.register}`;
}

// A tile with more elements than pixels is sampled.
function drawTile() {
  const tile = tiles[selected.tile];
  const { width, height } = getExtent(tile);
  const shape = tile.dims.map((dim) => dim.size).join("x");
  byId("legend").textContent = `${shape} elements. The hue is the subgroup and the shade is the lane.`;
  byId("owner").textContent = "Point at an element to see its owner.";
  const { clientWidth, clientHeight } = byId("frame");
  const fit = Math.min(28, clientWidth / width, clientHeight / height);
  const cell = Math.max(1, Math.floor(fit * byId("zoom").value));
  const across = Math.min(width, MAX_PIXELS), down = Math.min(height, MAX_PIXELS);
  const size = Math.min(cell, Math.floor(2 * MAX_PIXELS / Math.max(across, down)));
  const canvas = Object.assign(byId("tile"), { width: across * size, height: down * size });
  const pen = canvas.getContext("2d");
  Object.assign(pen, { font: `${size / 2}px sans-serif`, textAlign: "center", textBaseline: "middle" });
  const gap = size >= 6 ? 1 : 0;
  for (let y = 0; y < down; ++y) {
    for (let x = 0; x < across; ++x) {
      const position = Math.floor(y * height / down) * width + Math.floor(x * width / across);
      const { subgroup, lane } = getOwner(tile, position);
      pen.fillStyle = `hsl(${(215 + subgroup * 137.5) % 360} 62% ${86 - lane * 2.4}%)`;
      pen.fillRect(x * size, y * size, size - gap, size - gap);
      if (size >= 14) {
        pen.fillStyle = "#10141c";
        pen.fillText(lane, (x + 0.5) * size, (y + 0.5) * size);
      }
    }
  }
}

byId("tile").onmousemove = (event) => {
  const tile = tiles[selected.tile];
  const { width, height } = getExtent(tile);
  const pick = (offset, pixels, size) => Math.max(0, Math.min(size - 1, Math.floor(offset / pixels * size)));
  const row = pick(event.offsetY, event.target.height, height);
  byId("owner").textContent = describeOwner(tile, row * width + pick(event.offsetX, event.target.width, width));
};

// Selection

function select(finding) {
  selected = finding;
  byId("subject").textContent = `${finding.topic} of ${finding.subject} in ${finding.scope}`;
  byId("decision").textContent = finding.decision;
  byId("notes").replaceChildren(...finding.notes.map((note) => make("li", note)));
  byId("picture").hidden = finding.tile === undefined;
  if (finding.tile !== undefined)
    drawTile();
  const pane = byId("source"), top = finding.row * ROW_HEIGHT;
  if (top < pane.scrollTop || top + ROW_HEIGHT > pane.scrollTop + pane.clientHeight)
    pane.scrollTop = top - pane.clientHeight / 2;
  showRows();
}

function selectNext(matches) {
  const start = findings.indexOf(selected);
  const next = findings.find((finding, i) => i > start && matches(finding)) || findings.find(matches);
  if (next)
    select(next);
}

const isConversion = (finding) => finding.topic === "conversion";
for (const [id, matches] of [["next-conversion", isConversion], ["next-shared", (finding) => finding.shared]]) {
  byId(id).hidden = !findings.some(matches);
  byId(id).onclick = () => selectNext(matches);
}
byId("find").onkeydown = ({ key, target }) => {
  const wanted = target.value.trim();
  if (key === "Enter")
    selectNext(({ subject, line }) => [subject, String(line), subject.replace(/^%(?!\d)/, "")].includes(wanted));
};
byId("source").onscroll = window.onresize = showRows;
byId("zoom").oninput = drawTile;

document.title = byId("title").textContent = title;
byId("summary").textContent = [
  launches.length === 1 ? launches[0] : `${launches.length} launches`,
  `conversions: ${findings.filter(isConversion).length}`,
  ...(optimal ? [] : ["selection went past its budget"]),
].join(" · ");
byId("rows").style.height = `${rows.length * ROW_HEIGHT}px`;
showRows();
selectNext(findings.some(isConversion) ? isConversion : () => true);
