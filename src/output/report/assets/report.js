// Narrowing, searching and following links. The page reads without it, and it parses no markup.
"use strict";

const HITS_AT_A_TIME = 50;
/** The characters that a hit shows on each side of its match. */
const AROUND = 70;
const TYPING_PAUSE_MS = 150;

/**
 * For the link of each hit, its text and where it matched.
 * @type {WeakMap<Element, Match>}
 */
const matchOfLink = new WeakMap();

/** @typedef {{text: HTMLElement, start: number, end: number}} Match */

/**
 * @param {string} tag
 * @param {...(Node | string)} children
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * @param {number} amount
 * @param {string} one
 * @param {string} many
 */
function count(amount, one, many) {
  return `${amount.toLocaleString("en")} ${amount === 1 ? one : many}`;
}

/**
 * Undoes whatever hides `target`.
 * @param {HTMLElement} target
 */
function uncover(target) {
  const list = target.closest(".narrowed-out")?.parentElement;
  const form = list && document.querySelector(`form[data-list="${list.id}"]`);
  if (form instanceof HTMLFormElement) {
    form.reset();
    narrow(form);
  }
  for (let fold = target.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) {
    fold.open = true;
  }
}

/** Shows what the address points to, and puts the keyboard there. */
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) {
    return;
  }
  uncover(target);
  document.querySelector(".current")?.classList.remove("current");
  target.classList.add("current");
  const place = target instanceof HTMLDetailsElement ? target.querySelector("summary") : target;
  if (place === target) {
    target.tabIndex = -1;
  }
  target.scrollIntoView();
  place?.focus({ preventScroll: true });
}

/**
 * A browser adds nothing to its history for a link to the address that it is at, and does not give
 * the focus back to a link.
 * @param {MouseEvent} event
 */
function follow(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) {
    return;
  }
  event.preventDefault();
  const links = link.closest("#hits") ? "#hits a" : "a:not(#hits a)";
  history.replaceState({ links, index: [...document.querySelectorAll(links)].indexOf(link) }, "");
  history.pushState(null, "", link.hash);
  reveal();
  const match = matchOfLink.get(link);
  if (match) {
    document.querySelectorAll(".transcript mark").forEach((mark) => mark.replaceWith(...mark.childNodes));
    const text = match.text.textContent ?? "";
    const mark = element("mark", text.slice(match.start, match.end));
    match.text.replaceChildren(text.slice(0, match.start), mark, text.slice(match.end));
    mark.scrollIntoView({ block: "center" });
  }
}

/**
 * After Back or Forward, the focus goes to the link that was followed from there, if one was.
 * @param {PopStateEvent} event
 */
function restoreFocus({ state }) {
  const link = state && document.querySelectorAll(state.links)[state.index];
  if (link instanceof HTMLElement) {
    uncover(link);
    // The browser first goes to the address's own place, and takes the focus along.
    setTimeout(() => link.focus());
  } else {
    reveal();
  }
}

/**
 * Keeps the items of the form's list that have each chosen value. Print shows them all.
 * @param {HTMLFormElement} form
 */
function narrow(form) {
  const chosen = [...form.querySelectorAll("select")].filter((select) => select.value);
  const items = [...(document.getElementById(form.dataset.list ?? "")?.children ?? [])];
  let shown = 0;
  for (const item of items) {
    const fits = chosen.every(({ name, value }) =>
      item.getAttribute(`data-${name}`)?.split("\n").includes(value),
    );
    item.classList.toggle("narrowed-out", !fits);
    shown += Number(fits);
  }
  const status = form.querySelector("output");
  if (status) {
    const all = `${items.length.toLocaleString("en")} ${status.dataset.noun} on this page`;
    status.value = chosen.length > 0 ? `${shown.toLocaleString("en")} of the ${all}` : "";
  }
}

/**
 * The transcripts' entries and headings that hold every word of `query`.
 * @param {string} query
 * @returns {Match[]}
 */
function search(query) {
  const words = query.split(/\s+/).filter(Boolean).map((word) => word.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&"));
  const patterns = words.map((word) => new RegExp(word, "iu"));
  const phrase = new RegExp(words.join("\\s+"), "iu");
  /** @type {Match[]} */
  const whole = [];
  /** @type {Match[]} */
  const scattered = [];
  const texts = ".transcript pre, .transcript blockquote, .transcript > .source, .transcript summary b";
  for (const text of words.length > 0 ? document.querySelectorAll(texts) : []) {
    const content = text.textContent ?? "";
    const exact = phrase.exec(content);
    const found = exact ?? (patterns.every((it) => it.test(content)) ? patterns[0].exec(content) : null);
    if (found && text instanceof HTMLElement) {
      (exact ? whole : scattered).push({ text, start: found.index, end: found.index + found[0].length });
    }
  }
  // An entry is one hit, also if several of its texts match.
  const byPlace = Map.groupBy([...whole, ...scattered], ({ text }) => text.closest("[id]"));
  return [...byPlace.values()].map(([first]) => first);
}

/** @param {Match} match */
function hit(match) {
  const { text, start, end } = match;
  const summary = text.closest("details")?.querySelector("summary");
  const link = element("a", summary?.querySelector("b")?.textContent ?? "");
  link.setAttribute("href", `#${text.closest("[id]")?.id}`);
  matchOfLink.set(link, match);
  const owner = summary?.querySelector(".owner")?.textContent;
  const entry = text.closest("li")?.firstElementChild?.textContent ?? "the session's heading";
  const part = text.matches(".out") ? "in its output" : "";
  const facts = element("p", [owner, entry, part].filter(Boolean).join(" · "));
  facts.className = "source";
  const content = text.textContent ?? "";
  const before = (start > AROUND ? "… " : "") + content.slice(Math.max(0, start - AROUND), start);
  const after = content.slice(end, end + AROUND) + (end + AROUND < content.length ? " …" : "");
  return element("li", link, facts, element("pre", before, element("mark", content.slice(start, end)), after));
}

function enableSearch() {
  const [field, status, list, more] = ["search", "matches", "hits", "more-hits"].map((id) => document.getElementById(id));
  if (!(field instanceof HTMLInputElement) || !status || !list || !more) {
    return;
  }
  /** @type {Match[]} */
  let matches = [];
  const showMore = () => {
    const next = matches.slice(list.children.length, list.children.length + HITS_AT_A_TIME).map(hit);
    list.append(...next);
    more.hidden = list.children.length >= matches.length;
    return next;
  };
  const run = () => {
    matches = search(field.value);
    list.replaceChildren();
    showMore();
    const sessions = new Set(matches.map(({ text }) => text.closest("details"))).size;
    const found = `${count(matches.length, "match", "matches")} in ${count(sessions, "session", "sessions")}`;
    status.textContent = field.value.trim() && (sessions > 0 ? found : "No match in the transcripts on this page");
  };
  let timer = 0;
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(run, TYPING_PAUSE_MS);
  });
  more.addEventListener("click", () => showMore()[0]?.querySelector("a")?.focus());
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== field && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      field.focus();
      field.select();
    }
  });
}

for (const form of document.forms) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  if (form.dataset.list) {
    form.addEventListener("change", () => narrow(form));
  }
}
enableSearch();
document.addEventListener("click", follow);
addEventListener("popstate", restoreFocus);
reveal();
