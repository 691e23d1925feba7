// One operand of one instruction: as its matrix, as its registers, and the answer to a query.

const HINT = "Point at a cell, or click it to pin it. In a grid, the arrow keys move the pin and Escape removes it.";
const EXPLANATIONS = {
  A: "A is sparse: of each four values of k it keeps two, in two slots. The operand “index” says which two they are.",
  index: "Each four values of k have two indices, which say where among those four the two values of A belong.",
  scale_A: "One scale covers a run of values of k.",
  scale_B: "One scale covers a run of values of k.",
};

const instructionsByName = new Map(data.instructions.map((row) => [row.name, row]));
const upTo = ({ length }) => Array.from({ length }, (_, index) => String(index));

let drawn = {}; // `operand`, and the `key` of the choices that it was drawn for
let pinned; // the answer to the query in the address

const whereText = ({ lane, register }) => `lane ${lane}, ${register}`;

function showAnswer(answer) {
  const item = (place) => {
    const where = answer.element || answer.lane === undefined ? whereText(place) : place.register;
    const element = answer.element ? "" : `${place.element.name}: `;
    return make("li", {}, element, make("b", {}, where), make("small", {}, ` slot ${place.slot}`));
  };
  const list = make("ul", {}, ...(answer?.places ?? []).map(item));
  byId("answer").replaceChildren(...(answer ? [make("strong", {}, answer.title), list] : [HINT]));
}

function markAnswer(className, answer) {
  const places = answer?.places ?? (answer?.place ? [answer.place] : []);
  registerGrid.mark(className, places);
  elementGrid.mark(className, places.map((place) => place.element));
}

function focusOn(answer, except) {
  const ofLane = (answer?.element && drawn.operand.lanes[answer.lane]) || [];
  markAnswer("same-lane", { places: ofLane.filter((place) => place.element) });
  const place = answer?.place ?? answer?.places?.[0];
  if (except !== registerGrid) registerGrid.reveal(place);
  if (except !== elementGrid) elementGrid.reveal(place?.element);
  showAnswer(answer);
}

// `placeOf` and `queryOf` say what the grid's items are.
function layoutGrid(id, placeOf, queryOf) {
  return new Grid(byId(id), {
    point(item, grid) {
      const answer = item && drawn.operand.at(placeOf(item));
      markAnswer("pointed", answer);
      grid.table.title = pinned?.places && answer ? `${answer.title} ${answer.places?.map(whereText).join("; ") ?? ""}` : "";
      if (!pinned?.places) focusOn(answer ?? pinned, grid);
    },
    pick(item, isCursor) {
      const otherSet = item.otherSet >= 0 ? { set: String(item.otherSet) } : {};
      go({ at: isCursor && pinned.element ? "" : queryOf(item), ...otherSet });
    },
    move: (item, event) => go({ at: queryOf(item) }, { gesture: id, isRepeat: event.repeat }),
  });
}

const elementGrid = layoutGrid("elements", (element) => element.places[0], (element) => element.name);
const registerGrid = layoutGrid("registers", (place) => place, (place) => `lane ${place.lane} slot ${place.slot}`);

function drawGrids(operand, { block, cells }) {
  const [, rows, columns] = operand.sheet.axes;
  const elements = rows.labels.map((row) => columns.labels.map((column) => operand.elements.get(operand.nameOf([block, row, column]))));
  elementGrid.fill(`${rows.name}\\${columns.name}`, rows.labels, columns.labels, elements, ({ places: [place] }) => ({
    text: place[cells],
    lane: place.lane,
  }));
  registerGrid.fill("lane", upTo(operand.lanes), operand.sheet.slots, operand.lanes, ({ element, lane, otherSet }) => ({
    text: element ? operand.shown(element.labels).join(",") : otherSet < 0 ? "" : `set ${otherSet}`,
    lane: element?.labels[0] === block ? lane : undefined,
  }));
  const ofBlock = operand.hasBlocks ? `, block ${block}` : "";
  const names = operand.shown(operand.sheet.axes.map((axis) => axis.name));
  byId("elements-caption").textContent = `${operand.title}${ofBlock}, as a matrix. Each cell gives its ${cells}.`;
  byId("registers-caption").textContent = `${operand.title} in each lane's registers. Each cell gives ${names.join(",")}.`;
  byId("formulas-title").textContent = `Formulas for ${operand.title}[${names.join("][")}]${operand.sheet.countsStored ? ", whose k counts what is stored" : ""}`;
  fillFacts(byId("formulas"), operand.sheet.formulas);
}

function sheetOf(row, { operand, a, b }) {
  const byDtype = row.operands[operand];
  return data.sheets[byDtype[{ A: a, B: b }[operand] ?? Object.keys(byDtype)[0]]];
}

views.set("layout", {
  choose(choices) {
    if (!data.instructions.length) return;
    const usual = data.instructions.find((row) => row.cells[0] === "16x16x16") ?? data.instructions[0];
    const row = instructionsByName.get(choices.among("name", [...instructionsByName.keys()], usual.name));
    const homes = data.archs.filter((arch) => row.on[arch.group]);
    choices.among("arch", archOptions(homes), (homes.find((arch) => arch.firstClass) ?? homes[0]).name);
    const a = choices.among("a", Object.keys(row.operands.A));
    const b = choices.among("b", Object.keys(row.operands.B));
    const titles = Object.keys(row.operands);
    const query = parseQuery(choices.text("at"), titles);
    choices.override("operand", query?.operand);
    const sheet = sheetOf(row, { operand: choices.among("operand", titles), a, b });
    const set = choices.among("set", upTo(sheet.sets));
    const blocks = sheet.axes[0].labels;
    // A query that leads to another block brings that block into view.
    choices.override("block", blocks[query?.indices?.at(-3) ?? sheet.sets[set][query?.lane]?.[0][query?.slot]]);
    choices.among("block", blocks);
    choices.among("cells", ["lane", "register", "slot"]);
  },

  // A query that names the former operand or block would bring it back.
  adjust(change, { at, name }) {
    const query = parseQuery(at, Object.keys(instructionsByName.get(name).operands));
    const isOutdated = (change.operand && (query?.operand || query?.indices)) || (change.block && (query?.indices || query?.slot >= 0));
    return isOutdated ? { at: "", ...change } : change;
  },

  draw(state) {
    byId("no-layout").hidden = !(byId("layout-body").hidden = !state.name);
    if (!state.name) return;
    const { name, arch, a, b, operand: title, set, block, cells, at } = state;
    const row = instructionsByName.get(name);
    const sheet = sheetOf(row, state);
    const key = String([name, a, b, title, set, block, cells]);
    if (key !== drawn.key) {
      drawn = { key, operand: new Operand(title, sheet, set) };
      drawGrids(drawn.operand, state);
    }

    const query = parseQuery(at, Object.keys(row.operands));
    const advice = { title: `Write an element of ${Object.keys(row.operands).join(", ")}, as in ${title}[3][1]; or “lane 5”, “v0” or both.` };
    pinned = query ? drawn.operand.answer(query, Number(block)) : at.trim() ? advice : undefined;
    markAnswer("pinned", pinned);
    focusOn(pinned);
    registerGrid.setCursor(pinned?.place ?? pinned?.places?.[0]);
    elementGrid.setCursor(pinned?.element);
    byId("unpin").disabled = !at;

    const hasDtypes = [row.operands.A, row.operands.B].some((byDtype) => Object.keys(byDtype).length > 1);
    const choices = [hasDtypes && `--dtype ${a},${b}`, set !== "0" && `--opsel ${set}`].filter(Boolean);
    const question = pinned?.options ?? [`--operand ${title}`];
    byId("show-command").textContent = ["opusgen show", name, "--arch", arch, ...choices, ...question].join(" ");
    const sets = sheet.sets.length > 1 ? ` The registers hold ${sheet.sets.length} sets, and a modifier picks the one that is used.` : "";
    byId("explanation").textContent = (sheet.countsStored ? EXPLANATIONS[title] : "") + sets;
    byId("caution").textContent = row.caution && `Sources conflict on this layout. ${row.caution}`;
    fillFacts(byId("facts"), row.on[archsByName.get(arch).group].facts[`${a},${b}`]);
  },
});

byId("unpin").onclick = () => go({ at: "" });
byId("layout-body").onkeydown = ({ key }) => {
  if (key === "Escape") go({ at: "" });
};
