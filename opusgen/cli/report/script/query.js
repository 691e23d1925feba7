// Looks up where an element is, and what a lane or a register holds, in the maps that Python made.

// One set of one operand. An element is known by its labels along the three axes: block, row and column.
class Operand {
  constructor(title, sheet, set) {
    Object.assign(this, { title, sheet, hasBlocks: sheet.axes[0].labels.length > 1 });
    this.elements = new Map();
    this.lanes = sheet.sets[set].map((coordinates, lane) =>
      sheet.slots.map((register, slot) => {
        const place = { lane, slot, register };
        if (coordinates[0][slot] === null) {
          place.otherSet = sheet.sets.findIndex((other) => other[lane][0][slot] !== null);
          return place;
        }
        const labels = sheet.axes.map((axis, position) => axis.ofStored[coordinates[position][slot]]);
        const name = this.nameOf(labels);
        if (!this.elements.has(name)) this.elements.set(name, { name, labels, places: [] });
        place.element = this.elements.get(name);
        place.element.places.push(place);
        return place;
      }),
    );
  }

  shown(labels) {
    return labels.slice(this.hasBlocks ? 0 : 1);
  }

  nameOf(labels) {
    return `${this.title}[${this.shown(labels).join("][")}]`;
  }

  // An answer has `places`, the `element` or `lane` that they share, and the `options` that ask `opusgen show` the same.
  answer(query, block) {
    if (query.indices) return this.whereIs(query.indices.length === 3 ? query.indices : [block, ...query.indices]);
    const { lane, register, slot } = query;
    const limits = { lane: this.lanes, register: this.sheet.registers, slot: this.sheet.slots };
    for (const [name, { length }] of Object.entries(limits)) {
      if (query[name] >= length) return { title: `${this.title} has no ${name} ${query[name]}; its ${name}s go from 0 to ${length - 1}.` };
    }
    if (lane !== undefined && slot !== undefined) return this.at(this.lanes[lane][slot]);
    const isWanted = (place) =>
      place.element && [undefined, place.slot].includes(slot) && (this.sheet.registers[register]?.includes(place.slot) ?? true);
    const places = (this.lanes[lane] ?? this.lanes.flat()).filter(isWanted);
    const asked = Object.entries({ lane, register, slot }).filter(([, value]) => value !== undefined);
    const title = `${asked.map((pair) => pair.join(" ")).join(", ")} of ${this.title} holds${places.length ? "" : " nothing"}`;
    const options = asked.filter(([name]) => name !== "slot").map((pair) => `--${pair.join(" ")}`);
    return { title, places, lane, options: [`--operand ${this.title}`, ...options] };
  }

  whereIs(indices) {
    for (const [position, { name, ofDense }] of this.sheet.axes.entries()) {
      if (indices[position] >= ofDense.length) {
        return { title: `${this.title} has no ${name} = ${indices[position]}; ${name} goes from 0 to ${ofDense.length - 1}.` };
      }
    }
    const element = this.elements.get(this.nameOf(this.sheet.axes.map((axis, position) => axis.ofDense[indices[position]])));
    const asked = this.nameOf(indices);
    const title = asked === element.name ? `${asked} is in` : `${asked} belongs to ${element.name}, which is in`;
    return { ...this.at(element.places[0]), title, options: [`--element '${asked}'`] };
  }

  at(place) {
    const { element, lane, slot, otherSet } = place;
    if (!element) return { title: `lane ${lane}, slot ${slot} ${otherSet < 0 ? "is not read" : `belongs to set ${otherSet}`}.`, place };
    const options = [`--element '${element.name.replace(/\.\.\d+/, "")}'`];
    return { title: `${element.name} is in`, places: element.places, element, place, lane, options };
  }
}

// Reads `A[3][9]`, `3,9`, `D[1][5][7]`, `A[3][8..11]`, `lane 5`, `v2` and `B lane 5 slot 3`. Other text gives null.
function parseQuery(text, titles) {
  const words = text.toLowerCase().replace(/\.\.\d+/g, "").match(/[a-z_]+|-?\d+|[^\s[\],'"]/g) ?? [];
  const operand = titles.find((title) => title.toLowerCase() === words[0]);
  const rest = words.slice(operand ? 1 : 0).join(" ");
  if (/^\d{1,6}( \d{1,6}){1,2}$/.test(rest)) return { operand, indices: rest.split(" ").map(Number) };
  if (!/^((lane|slot|register|v) \d{1,6}( |$))+$/.test(rest)) return null;
  const pairs = [...rest.matchAll(/(\w+) (\d+)/g)].map(([, name, number]) => [name === "v" ? "register" : name, Number(number)]);
  return { operand, ...Object.fromEntries(pairs) };
}
