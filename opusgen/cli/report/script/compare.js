// The differences between two archs.

// Odd pieces are mnemonics, which lead to the search.
function withLinks(line) {
  const pieces = line.split(/\b((?:v|ds|global)_(?:\w|\{[\w,]+\})+)/);
  return pieces.map((piece, index) => (index % 2 ? link("matrix", { q: piece }, piece) : piece));
}

views.set("compare", {
  choose(choices) {
    choices.among("from", archOptions(data.archs), data.compared[0]);
    choices.among("to", archOptions(data.archs), data.compared[1]);
  },

  draw({ from, to }) {
    const sections = data.diffs[archsByName.get(from).group][archsByName.get(to).group];
    const blocks = Object.entries(sections).map(([title, topics]) => {
      const items = Object.entries(topics).flatMap(([topic, lines]) => [
        make("dt", {}, topic),
        ...lines.map((line) => make("dd", {}, ...withLinks(data.lines[line]))),
      ]);
      const className = title === data.silent ? "warning" : "";
      return make("div", { className }, make("h2", {}, title), make("dl", { className: "code" }, ...items));
    });
    byId("differences").replaceChildren(...(blocks.length ? blocks : [make("p", {}, "No difference.")]));
    byId("diff-command").textContent = `opusgen diff ${from} ${to}`;
    byId("swap").onclick = () => go({ from: to, to: from });
  },
});
