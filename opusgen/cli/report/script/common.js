// The page's data, and what every view draws with. The scripts of this folder are joined into one module.

const byId = (id) => document.getElementById(id);

const packed = Uint8Array.from(atob(byId("data").textContent), (character) => character.charCodeAt(0));
const data = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"))).json();

const archsByName = new Map(data.archs.map((arch) => [arch.name, arch]));
const leaders = data.leaders.map((name) => archsByName.get(name));
const archOptions = (archs) => archs.map((arch) => [arch.name, `${arch.name} (${arch.family})`]);
const ANY = ["", "any"];

// Each view has `choose`, which reads its state from the address, and `draw`. See address.js.
const views = new Map();

// Strings among the children become text, never markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function addressOf(view, state) {
  const query = String(new URLSearchParams(Object.entries(state).filter(([, value]) => value)));
  return `#${view}${query && "?"}${query.replace(/%5B|%5D|%2C/g, decodeURIComponent)}`;
}

const link = (view, state, ...children) => make("a", { href: addressOf(view, state) }, ...children);

function fillFacts(list, facts) {
  list.replaceChildren(...facts.flatMap(([label, value]) => [make("dt", {}, label), make("dd", {}, value)]));
}
