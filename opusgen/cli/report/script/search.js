// The two tables that say which arch has what: matrix instructions, and all else.

const distinct = (values) => [...new Set(values)];

// Punctuation that comes along when a name is copied out of a sentence or an error is dropped.
const wordsOf = (text) => text.toLowerCase().split(/\s+/).map((word) => word.replace(/^['"`(]+|['"`(),:;]+$/g, "")).filter(Boolean);

// A long name wraps after an underscore, rather than inside a word.
const wrappable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, make("wbr", {})]);

function headerRow(titles, archs) {
  const turned = (arch) => make("th", { scope: "col", className: "turned" }, make("span", {}, arch.name, make("small", {}, arch.family)));
  return make("thead", {}, make("tr", {}, ...titles.map((title) => make("th", { scope: "col" }, title)), ...archs.map(turned)));
}

// With a `dtype`, the cycles and the layout are those of operands that hold it.
function instructionRow(row, archs, arch, dtype) {
  const takenBy = (title) => (Object.hasOwn(row.operands[title], dtype) ? dtype : "");
  const toLayout = (there, ...text) => link("layout", { name: row.name, arch: there, a: takenBy("A"), b: takenBy("B") }, ...text);
  const archCell = ({ name, group }) => {
    if (!row.on[group]) return make("td", {});
    const { mnemonic, narrowCycles, cycles: { [dtype]: cycles } } = row.on[group];
    const text = `${cycles ?? "✓"}${narrowCycles && !dtype ? ` (${narrowCycles})` : ""}`;
    return make("td", { className: "has", title: mnemonic }, Object.assign(toLayout(name, text), { tabIndex: -1 }));
  };
  const mnemonics = distinct(archs.map(({ group }) => row.on[group]?.mnemonic)).filter((one) => one && one !== row.name);
  const names = make("th", { scope: "row" }, toLayout(arch, ...wrappable(row.name)), ...mnemonics.map((one) => make("small", {}, ...wrappable(one))));
  return make("tr", {}, names, ...row.cells.map((cell) => make("td", {}, cell)), ...archs.map(archCell));
}

function findCapabilities({ q, arch, topic }) {
  const words = wordsOf(q);
  return data.capabilities.filter((row) => {
    const text = [row.name, row.about, ...row.mnemonics].join(" ").toLowerCase();
    const isThere = !arch || row.on.includes(archsByName.get(arch).group);
    return isThere && (!topic || row.topic === topic) && words.every((word) => text.includes(word));
  });
}

function fillCapabilities(table, rows, arch) {
  const archs = arch ? [archsByName.get(arch)] : leaders;
  const line = (row) =>
    make(
      "tr",
      {},
      make("th", { scope: "row" }, ...wrappable(row.name), make("small", {}, row.topic)),
      make("td", { className: "prose" }, row.about, make("small", {}, row.mnemonics.join(", "))),
      ...archs.map(({ group }) => (row.on.includes(group) ? make("td", { className: "has" }, "✓") : make("td", {}))),
    );
  table.replaceChildren(headerRow(["name and topic", "what it is"], archs), make("tbody", {}, ...rows.map(line)));
}

function explainColumns(view, archs) {
  const twinsOf = (leader) => data.archs.filter((arch) => arch.group === leader.group && arch !== leader);
  const sentence = (leader) => `${leader.name} also stands for ${twinsOf(leader).map((arch) => arch.name).join(", ")}.`;
  const sentences = archs.filter((leader) => twinsOf(leader).length).map(sentence);
  sectionOf(view).querySelector(".twins").textContent = sentences.length ? `Archs that are alike share a column. ${sentences.join(" ")}` : "";
}

views.set("matrix", {
  choose(choices) {
    choices.text("q");
    choices.among("arch", [ANY, ...archOptions(data.archs)]);
    choices.among("dtype", [ANY, ...distinct(data.instructions.flatMap((row) => row.inputs)).sort()]);
    choices.among("kind", [ANY, "dense", "sparse", "scaled"]);
  },

  draw(state) {
    const { q, arch, dtype, kind } = state;
    const words = wordsOf(q);
    const rows = data.instructions.filter(
      (row) =>
        words.every((word) => row.search.names.includes(word) || row.search.words.includes(word)) &&
        (!arch || row.on[archsByName.get(arch).group]) &&
        (!dtype || row.inputs.includes(dtype)) &&
        (!kind || row.kinds.includes(kind)),
    );
    const archs = arch ? [archsByName.get(arch)] : leaders.filter(({ group }) => data.instructions.some((row) => row.on[group]));
    const dtypeFor = (row) => {
      const named = distinct([dtype, ...words.map((word) => data.spellings[word])]).filter((name) => row.inputs.includes(name));
      return named.length === 1 ? named[0] : "";
    };
    byId("instructions").replaceChildren(
      headerRow(["builtin and mnemonic", "shape", "A", "B", "C", "wave", "kind"], archs),
      make("tbody", {}, ...rows.map((row) => instructionRow(row, archs, arch, dtypeFor(row)))),
    );
    byId("instructions").parentElement.hidden = !rows.length;
    byId("count").textContent = rows.length ? `${rows.length} of ${data.instructions.length}` : "No matrix instruction matches.";

    const others = words.length ? findCapabilities(state) : [];
    byId("elsewhere").hidden = !others.length;
    fillCapabilities(byId("elsewhere").querySelector("table"), others, arch);
    explainColumns("matrix", arch ? [] : others.length ? leaders : archs);
  },
});

views.set("features", {
  choose(choices) {
    choices.text("q");
    choices.among("arch", [ANY, ...archOptions(data.archs)]);
    choices.among("topic", [ANY, ...distinct(data.capabilities.map((row) => row.topic))]);
  },

  draw(state) {
    const rows = findCapabilities(state);
    fillCapabilities(byId("capabilities"), rows, state.arch);
    byId("capability-count").textContent = `${rows.length} of ${data.capabilities.length}`;
    explainColumns("features", state.arch ? [] : leaders);
  },
});
