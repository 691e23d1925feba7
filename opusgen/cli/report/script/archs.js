// The table of archs, which is in the page already, and its search.

views.set("archs", {
  choose: (choices) => choices.text("q"),

  draw({ q }) {
    const typed = q.toLowerCase().replace(new RegExp(data.notInProductKey, "g"), "");
    const found = data.archs.map((arch) => arch.keys.some((key) => key.includes(typed)));
    found.forEach((isFound, index) => (byId("arch-rows").rows[index].hidden = !isFound));
    byId("arch-count").textContent = found.includes(true)
      ? `${found.filter(Boolean).length} of ${found.length}`
      : "The tables know no such product. On a machine that has it, rocminfo prints its arch.";
  },
});
