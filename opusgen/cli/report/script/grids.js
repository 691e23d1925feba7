// A table whose cells can be pointed at, clicked and walked with the keys. Each cell stands for one item.

const MOVES = {
  ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
  PageUp: [-8, 0], PageDown: [8, 0], Home: [0, -Infinity], End: [0, Infinity],
};

const clamp = (value, count) => Math.max(0, Math.min(count - 1, value));

class Grid {
  constructor(table, { point, pick, move }) {
    this.table = table;
    table.onpointerover = ({ target, pointerType }) => pointerType !== "touch" && point(target.item, this);
    table.onpointerleave = () => point(undefined, this);
    table.onclick = ({ target }) => target.item && pick(target.item, target === this.cursor);
    table.onkeydown = (event) => {
      const step = MOVES[event.key] ?? (["Enter", " "].includes(event.key) && [0, 0]);
      if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      const [row, column] = this.cursor ? this.cursor.position.map((at, axis) => at + step[axis]) : [0, 0];
      move(this.items[clamp(row, this.items.length)][clamp(column, this.items[0].length)], event);
      this.cursor?.scrollIntoView({ block: "nearest", inline: "nearest" });
    };
  }

  // `describe` gives an item's text, and the lane whose colour it has.
  fill(corner, rowLabels, columnLabels, items, describe) {
    this.items = items;
    this.cells = new Map();
    const cell = (item, row, column) => {
      const { text, lane } = describe(item);
      const made = make("td", { id: `${this.table.id}-${row}-${column}`, item, position: [row, column] }, text);
      if (lane !== undefined) made.style = `--lane: ${lane}`;
      this.cells.set(item, made);
      return made;
    };
    const line = (row, number) =>
      make("tr", {}, make("th", { scope: "row" }, rowLabels[number]), ...row.map((item, column) => cell(item, number, column)));
    const titles = [corner, ...columnLabels].map((label) => make("th", { scope: "col" }, label));
    this.table.replaceChildren(make("thead", {}, make("tr", {}, ...titles)), make("tbody", {}, ...items.map(line)));
  }

  mark(className, items) {
    for (const cell of this.table.querySelectorAll(`.${className}`)) cell.classList.remove(className);
    for (const item of items) this.cells.get(item)?.classList.add(className);
  }

  setCursor(item) {
    this.cursor = this.cells.get(item);
    this.mark("cursor", [item]);
    this.table.setAttribute("aria-activedescendant", this.cursor?.id ?? "");
  }

  // Scrolls the grid's own box and never the page, which would move the cell under the pointer.
  reveal(item) {
    const cell = this.cells.get(item)?.getBoundingClientRect();
    if (!cell) return;
    const box = this.table.parentElement;
    const corner = this.table.rows[0].cells[0].getBoundingClientRect();
    if (cell.top < corner.bottom || cell.bottom > corner.top + box.clientHeight) box.scrollTop += cell.top - corner.top - box.clientHeight / 2;
    if (cell.left < corner.right || cell.right > corner.left + box.clientWidth) box.scrollLeft += cell.left - corner.left - box.clientWidth / 2;
  }
}
