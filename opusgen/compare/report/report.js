"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// Strings among the children become text, never markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const upTo = (count) => Array.from({ length: count }, (_, index) => index);

function showDifferences() {
  const sections = Object.entries(data.diffs[data.groups[byId("old").value]][data.groups[byId("new").value]]);
  const blocks = sections.map(([title, topics]) => {
    const items = Object.entries(topics).flatMap(([topic, lines]) => [
      make("dt", {}, topic),
      ...lines.map((line) => make("dd", {}, data.lines[line])),
    ]);
    return make("div", { className: title === data.silent ? "silent" : "" }, make("h3", {}, title), make("dl", {}, ...items));
  });
  byId("differences").replaceChildren(...(blocks.length ? blocks : [make("p", {}, "No difference.")]));
}

function passesFilters(row) {
  const [arch, dtype, kind] = ["arch", "dtype", "kind"].map((id) => byId(id).value);
  const names = [`__builtin_amdgcn_${row.name}`, ...row.on.map((there) => there?.mnemonic)].join(" ").toLowerCase();
  const words = byId("text").value.toLowerCase().split(/\s+/);
  return (
    words.every((word) => names.includes(word)) &&
    (!arch || row.on[data.groups[arch]]) &&
    (!dtype || row.inputs.includes(dtype)) &&
    (!kind || row.kind === kind)
  );
}

function instructionRow(row) {
  const choose = () => {
    chooseInstruction(row);
    byId("layout").scrollIntoView();
  };
  return make(
    "tr",
    {},
    make("td", {}, make("button", { type: "button", onclick: choose }, row.name)),
    ...row.cells.map((cell) => make("td", {}, cell)),
    ...row.on.map((there) => (there ? make("td", { className: "has", title: there.mnemonic }, there.cycles ?? "✓") : make("td", {}))),
  );
}

function showInstructions() {
  const rows = data.instructions.filter(passesFilters);
  byId("instructions").replaceChildren(...rows.map(instructionRow));
  byId("count").textContent = `${rows.length} of ${data.instructions.length}`;
}

function chooseInstruction(row) {
  const title = (operand) => operand.name.replace(/(^|_)[abcd]$/, (letter) => letter.toUpperCase());
  byId("shown").textContent = row.name;
  byId("note").textContent = row.note;
  byId("operand").replaceChildren(...row.operands.map((operand, value) => make("option", { value }, `${title(operand)} (${operand.dtype})`)));
  byId("block").replaceChildren(...upTo(data.layouts[row.operands[0].layout].shape[0]).map((block) => make("option", {}, block)));
  const draw = () => {
    const operand = row.operands[byId("operand").value];
    drawLayout(title(operand), data.layouts[operand.layout], Number(byId("block").value));
  };
  byId("operand").onchange = byId("block").onchange = draw;
  draw();
}

function registerName(layout, slot) {
  const bit = slot * layout.bits;
  const [register, low] = [Math.floor(bit / 32), bit % 32];
  if (layout.bits > 32) return `v[${register + 1}:${register}]`;
  return layout.bits === 32 ? `v${register}` : `v${register}.[${low + layout.bits - 1}:${low}]`;
}

function fillGrid(table, cells, rowLabel) {
  const header = make("tr", {}, make("th", {}), ...cells[0].map((_, column) => make("th", {}, column)));
  table.replaceChildren(header, ...cells.map((line, row) => make("tr", {}, make("th", {}, rowLabel(row)), ...line)));
}

function drawLayout(title, layout, block) {
  const [, rows, columns] = layout.shape;
  const elements = upTo(rows).map(() => upTo(columns).map(() => make("td", {})));
  const registers = layout.slots.map(() => layout.lanes.map(() => make("td", {})));
  const places = [];
  layout.lanes.forEach((ofLane, lane) =>
    layout.slots.forEach((ofSlot, slot) => {
      const at = ofLane && ofSlot && ofLane.map((bits, axis) => bits | ofSlot[axis]);
      if (at?.[0] === block) places.push({ lane, slot, at, element: elements[at[1]][at[2]], register: registers[slot][lane] });
    }),
  );

  const point = (place) => {
    const copies = places.filter((other) => other.element === place?.element);
    for (const cell of [...elements.flat(), ...registers.flat()]) cell.className = "";
    for (const other of places.filter((other) => other.lane === place?.lane)) other.element.className = other.register.className = "same-lane";
    for (const copy of copies) copy.element.className = copy.register.className = "same-element";
    byId("readout").textContent = place
      ? `${title}[${place.at[1]}][${place.at[2]}] is in lane ${copies.map((copy) => copy.lane).join(" and ")}, ${registerName(layout, place.slot)}`
      : "Point at a cell.";
  };
  // Backwards, so that an element with copies is labelled by its lowest lane.
  for (const place of [...places].reverse()) {
    place.element.textContent = place.lane;
    for (const cell of [place.element, place.register]) {
      cell.style.background = `hsl(${[209, 28, 130, 288][place.lane >> 4]} 70% ${93 - (place.lane % 16)}%)`;
      cell.onmouseenter = () => point(place);
    }
  }
  byId("matrix-caption").textContent = `${title}: ${layout.axes[1]} down, ${layout.axes[2]} across; each cell gives its lane`;
  fillGrid(byId("elements"), elements, (row) => row);
  fillGrid(byId("registers"), registers, (slot) => registerName(layout, slot));
  point(null);
}

byId("old").onchange = byId("new").onchange = showDifferences;
byId("swap").onclick = () => {
  [byId("old").value, byId("new").value] = [byId("new").value, byId("old").value];
  showDifferences();
};
byId("filters").oninput = showInstructions;
showDifferences();
showInstructions();
const first = data.instructions.find((row) => row.cells[0] === "16x16x16") ?? data.instructions[0];
if (first) chooseInstruction(first);
