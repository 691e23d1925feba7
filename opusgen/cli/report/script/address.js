// The address, `#VIEW?KEY=VALUE&...`, is the whole state of the page. Controls change the address, and only that draws.

const sectionOf = (view) => document.querySelector(`[data-view="${view}"]`);

// Reads a view's state from what was asked, and makes its controls agree. A value that is not on offer gets the default.
class Choices {
  state = {};
  stated = {}; // what the address must hold
  refused = [];

  constructor(section, asked) {
    Object.assign(this, { section, asked });
  }

  text(key) {
    const value = this.asked.get(key) ?? "";
    const input = this.section.querySelector(`[name="${key}"]`);
    if (input.value !== value) input.value = value;
    return (this.state[key] = this.stated[key] = value);
  }

  // An option is a value, or a value and its label. Without a `usual` value the first is the default, and is not stated.
  among(key, options, usual) {
    const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
    const asked = this.asked.get(key);
    const offered = pairs.find(([value]) => value.toLowerCase() === asked?.toLowerCase())?.[0];
    if (asked && offered === undefined) this.refused.push(`${key}=${asked}`);
    const value = offered ?? usual ?? pairs[0][0];
    if (usual || value !== pairs[0][0]) this.stated[key] = value;

    const select = this.section.querySelector(`[name="${key}"]`);
    if (select.offered !== String(pairs)) select.replaceChildren(...pairs.map(([value, label]) => new Option(label, value)));
    Object.assign(select, { offered: String(pairs), value });
    select.parentElement.hidden = pairs.length === 1 && !usual;
    return (this.state[key] = value);
  }

  override(key, value) {
    if (value !== undefined) this.asked.set(key, value);
  }
}

let current; // `view`, `state`, and the `gesture` that made the newest entry of the history

function show(view, asked) {
  for (const name of views.keys()) sectionOf(name).hidden = name !== view;
  const choices = new Choices(sectionOf(view), asked);
  views.get(view).choose(choices);
  views.get(view).draw(choices.state);
  const address = addressOf(view, choices.stated);
  for (const tab of document.querySelectorAll("nav a")) {
    const isShown = tab.hash.split("?")[0] === `#${view}`;
    tab.ariaCurrent = isShown ? "page" : null;
    if (!isShown) continue;
    tab.href = address; // so that the tab leads back to where one was
    document.title = `${[tab.textContent, ...Object.values(choices.stated)].filter(Boolean).join(" ")} · opusgen`;
  }
  current = { view, state: choices.state };
  return { address, refused: choices.refused };
}

function tellOf(mistakes) {
  byId("mistakes").hidden = !mistakes.length;
  byId("mistakes").textContent = `This report has no ${mistakes.join(" and no ")}, which the address asks for. It shows the default in its place.`;
}

function followAddress() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const view = views.has(name) ? name : "archs";
  const { refused } = show(view, new URLSearchParams(view === name ? query : ""));
  tellOf(name && view !== name ? [`view “${name}”`] : refused);
}

// The steps of one gesture, such as the letters of a word, make one entry of the history.
// Browsers limit how often it may change, so a key that is held down changes it only when it is released.
function go(change, { gesture, isRepeat } = {}) {
  const { view, state, gesture: former } = current;
  const adjusted = views.get(view).adjust?.(change, state) ?? change;
  const { address } = show(view, new URLSearchParams({ ...state, ...adjusted }));
  tellOf([]);
  const record = () => {
    if (new URL(address, location).href === location.href) return;
    history[gesture && gesture === former ? "replaceState" : "pushState"](null, "", address);
  };
  current.gesture = gesture;
  window.onkeyup = isRepeat ? record : null;
  if (!isRepeat) record();
}

document.querySelector("main").oninput = ({ target }) =>
  go({ [target.name]: target.value }, { gesture: target.type === "search" ? target.name : undefined });

document.onkeydown = (event) => {
  const input = sectionOf(current.view).querySelector("input");
  if (event.key !== "/" || !input || event.target === input) return;
  event.preventDefault();
  input.focus();
  input.select();
};

// A link leads to the top of its view, where Back returns to the place that one left.
document.onclick = ({ target, ctrlKey, metaKey }) => {
  if (target.closest("a") && !ctrlKey && !metaKey) setTimeout(() => scrollTo(0, 0));
};

window.onhashchange = followAddress;
followAddress();
