// Searching, following links and printing. The page reads without it, and it makes no markup.
"use strict";

/** Opens the transcript that the address points into, and puts the keyboard there. */
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  const transcript = target?.closest("details");
  if (!target || !transcript) {
    return;
  }
  transcript.hidden = false;
  transcript.open = true;
  const place = target === transcript ? transcript.querySelector("summary") : target.closest("li");
  if (place instanceof HTMLLIElement) {
    place.tabIndex = -1;
  }
  target.scrollIntoView();
  place?.focus({ preventScroll: true });
}

/**
 * Keeps the sessions whose row or transcript holds every word of the query.
 * @param {HTMLInputElement} field
 * @param {HTMLElement} status
 */
function enableSearch(field, status) {
  const sessions = [...document.querySelectorAll("tr[data-session]")].map((row) => ({
    parts: [row, document.getElementById(row.getAttribute("data-session") ?? "")],
    text: "",
  }));
  field.addEventListener("input", () => {
    const words = field.value.toLowerCase().split(/\s+/).filter(Boolean);
    let shown = 0;
    for (const session of sessions) {
      session.text ||= session.parts.map((part) => part?.textContent).join(" ").toLowerCase();
      const fits = words.every((word) => session.text.includes(word));
      shown += Number(fits);
      for (const part of session.parts) {
        part?.toggleAttribute("hidden", !fits);
      }
    }
    status.textContent = words.length > 0 ? `${shown} of ${sessions.length}` : "";
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== field && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      field.focus();
    }
  });
  field.parentElement?.removeAttribute("hidden");
}

/** Paper has nothing to click on, so every finding is opened for it. */
function openFindingsForPrint() {
  const closed = [...document.querySelectorAll("details.rule:not([open])")];
  /** @param {boolean} open */
  const setOpen = (open) => {
    for (const rule of closed) {
      rule.toggleAttribute("open", open);
    }
  };
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
}

const field = document.querySelector("input");
const matches = document.querySelector("output");
if (field && matches) {
  enableSearch(field, matches);
}
addEventListener("hashchange", reveal);
addEventListener("beforeprint", openFindingsForPrint);
reveal();
