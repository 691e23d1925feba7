// The differences between two archs.

const capabilityNames = new Set(data.capabilities.flatMap((row) => [row.name, ...row.mnemonics]));

// The names of instructions and features lead to the search that has them.
function withLinks(line, topic) {
  return line.split(/((?:\w|\{[\w,]+\})+)/).map((word) => {
    if (capabilityNames.has(word) && (word.includes("_") || topic === "features")) return link("features", { q: word }, word);
    return /^(v|s|ds|global)_/.test(word) ? link("matrix", { q: word }, word) : word;
  });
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
        ...lines.map((line) => make("dd", {}, ...withLinks(data.lines[line], topic))),
      ]);
      const className = title === data.silent ? "warning" : "";
      return make("div", { className }, make("h2", {}, title), make("dl", { className: "code" }, ...items));
    });
    byId("differences").replaceChildren(...(blocks.length ? blocks : [make("p", {}, "No difference.")]));
    byId("diff-command").textContent = `opusgen diff ${from} ${to}`;
    byId("swap").onclick = () => go({ from: to, to: from });
  },
});
