// The source, with a button for each item that belongs to a line. An item is { line, fallback, ... }, and one without a
// line gets a row below the text, which reads `fallback`.
import { byId, make, range } from "./dom.js";

const ROW_HEIGHT = 22, STEPS = { ArrowDown: 1, ArrowUp: -1 };

export class Source {
  // `fill(row, makeButton)` gives the contents of a row, and `onSelect` hears of a selected item.
  constructor(text, items, fill, onSelect) {
    Object.assign(this, { fill, onSelect, selected: null, marked: null, shown: new Map() });
    this.rows = (text ? text.split(/\r?\n/) : []).map((line, i) => ({ number: i + 1, text: line, items: [] }));
    for (const item of items) {
      if (item.line === null)
        this.rows.push({ number: "", text: item.fallback, items: [] });
      item.row = (item.line || this.rows.length) - 1;
      this.rows[item.row].items.push(item);
    }
    this.items = this.rows.flatMap((row) => row.items);
    this.pane = byId("source");
    this.pane.onscroll = window.onresize = () => this.update();
    this.pane.addEventListener("focusin", () => this.update());
    this.pane.onkeydown = (event) => this.step(event);
    byId("rows").style.height = `${this.rows.length * ROW_HEIGHT}px`;
  }

  makeRow(index) {
    const row = this.rows[index];
    const makeButton = (item, properties, ...children) =>
      item.button = make("button", { ...properties, item, onclick: () => this.select(item) }, ...children);
    return make("div", { className: "row", style: `top: ${index * ROW_HEIGHT}px` },
                make("span", { className: "number" }, row.number), ...this.fill(row, makeButton));
  }

  // The rows of the focused button, and those that Tab would go to from there.
  listKept() {
    const row = document.activeElement.item?.row;
    if (row === undefined)
      return [];
    return [this.items.findLast((item) => item.row < row), this.items.find((item) => item.row > row), { row }]
      .flatMap((item) => item ? [item.row] : []);
  }

  // Only the rows in view exist, so the size of the module does not matter. One that stays is never made again or moved,
  // as that would take the focus from it.
  update() {
    const first = Math.max(0, Math.floor(this.pane.scrollTop / ROW_HEIGHT) - 1);
    const inView = range(Math.ceil(this.pane.clientHeight / ROW_HEIGHT) + 2).map((i) => first + i);
    const wanted = new Set([...inView.filter((index) => index < this.rows.length), ...this.listKept()]);
    for (const [index, element] of this.shown) {
      if (!wanted.has(index)) {
        this.shown.delete(index);
        element.remove();
      }
    }
    let next = null;
    for (const index of [...wanted].sort((a, b) => b - a)) {
      if (!this.shown.has(index))
        this.shown.set(index, byId("rows").insertBefore(this.makeRow(index), next));
      next = this.shown.get(index);
      next.classList.toggle("selected", index === this.marked);
      this.rows[index].items.forEach((item) => item.button.setAttribute("aria-pressed", item === this.selected));
    }
  }

  reveal(row) {
    const { scrollTop, clientHeight } = this.pane, top = row * ROW_HEIGHT;
    if (top < scrollTop || top + 2 * ROW_HEIGHT > scrollTop + clientHeight)
      this.pane.scrollTop = top - clientHeight / 2;
    this.marked = row;
    this.update();
  }

  select(item) {
    this.selected = item;
    byId("status").textContent = "";
    this.onSelect(item);
    this.reveal(item.row);
    const { offsetLeft, offsetWidth } = item.button, { scrollLeft, clientWidth } = this.pane;
    if (offsetLeft < scrollLeft || offsetLeft + offsetWidth > scrollLeft + clientWidth)
      this.pane.scrollLeft = offsetLeft - clientWidth / 2;
  }

  step(event) {
    if (!STEPS[event.key] || this.items.length === 0)
      return;
    event.preventDefault();
    const next = this.items[this.items.indexOf(event.target.item || this.selected) + STEPS[event.key]];
    if (!next)
      return;
    this.select(next);
    next.button.focus({ preventScroll: true });
  }
}
