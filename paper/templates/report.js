"use strict";
// Text from a record only ever reaches the page through textContent.
const byId = (id) => document.getElementById(id);
const dialog = document.querySelector("dialog");
const unpacked = new Map();
// How far from a point, in pixels, a click still means it.
const REACH = 18;
// Unpacking takes a moment, in which the reader may have asked for something else.
let latest = 0;

const decoded = (base64) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));

function unpack(holder) {
  if (!unpacked.has(holder)) {
    const stream = new Blob([decoded(holder.textContent)]).stream().pipeThrough(new DecompressionStream("deflate"));
    unpacked.set(holder, new Response(stream).json());
  }
  return unpacked.get(holder);
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A control or direction character would hide or reorder the text around it, so it is spelt out.
function visible(text) {
  const hidden = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
  return text.replace(hidden, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);
}

// An element for a message, which puts a command or a setting between backticks.
function message(tag, text, className = "") {
  const made = element(tag, "", className);
  made.append(...visible(text).split(/`([^`]+)`/).map((piece, at) => (at % 2 ? element("code", piece) : piece)));
  return made;
}

function output(name, text, className) {
  const box = Object.assign(element("pre", visible(text), className), { tabIndex: 0 });
  return text ? [element("small", name), box] : [];
}

function describe(record) {
  const facts = element("dl", "");
  for (const [name, text] of Object.entries(record.facts)) {
    facts.append(element("dt", name), message("dd", text));
  }
  const steps = record.steps.flatMap((step) => [
    element("h3", visible(`${step.name} on ${step.host}`)),
    ...(step.exit_status === null
      ? [element("small", "The imported log does not hold the command.")]
      : output(`Command (exit status ${step.exit_status})`, step.command, "command")),
    ...output("Output", step.stdout, "stdout"),
    ...output("Standard error", step.stderr, "stderr"),
  ]);
  return [
    facts,
    ...(steps.length ? steps : [element("p", "This trial ran no command.")]),
    ...output("Values read from this output", record.values, "values"),
    ...output("Evidence", record.evidence, "evidence"),
  ];
}

async function showTrial() {
  const asked = ++latest;
  const trial = byId("trial").value;
  byId("record").replaceChildren();
  if (!trial) return;
  const { firsts } = await unpack(byId("index"));
  const part = document.querySelectorAll(".part")[firsts.findLastIndex((first) => first <= trial)];
  const records = await unpack(part);
  if (asked === latest) byId("record").replaceChildren(...describe(records[trial]));
}

// Each reason for which trials were left out, with the way to the first of them.
function reasons(entry) {
  return [...new Set(entry.reasons)].filter(Boolean).map((reason) => {
    const count = entry.reasons.filter((each) => each === reason).length;
    const item = message("li", `${count > 1 ? `${count} trials` : "One trial"}, ${reason} `);
    const button = item.appendChild(element("button", "Show"));
    button.addEventListener("click", () => {
      byId("trial").selectedIndex = entry.reasons.indexOf(reason);
      showTrial().catch(explain);
    });
    return item;
  });
}

async function showEntry(number) {
  const entry = (await unpack(byId("index"))).entries[number];
  byId("title").textContent = entry.title;
  byId("about").replaceChildren(message("span", entry.text));
  byId("reasons").replaceChildren(...reasons(entry));
  const count = entry.trials.length;
  const options = entry.trials.map(
    ([trial, value], place) => new Option(`${place + 1} of ${count}: ${value}`, trial),
  );
  byId("trial").replaceChildren(...options);
  byId("trial").parentNode.hidden = !count;
  await showTrial();
}

function explain(error) {
  const text = `This browser could not unpack the record (${error}). It is in the run's raw folder.`;
  byId("record").replaceChildren(element("p", text, "notice"));
}

const spotsOf = (inside) => [...(inside.closest(".plot")?.querySelectorAll(".spot") ?? [])];

// Points may cover each other, so the dialog offers all of the figure's.
function open(button) {
  const spots = spotsOf(button);
  byId("point").replaceChildren(...spots.map((spot) => new Option(spot.title, spot.dataset.entry)));
  byId("point").value = button.dataset.entry;
  byId("point").parentNode.hidden = !spots.length;
  byId("record").replaceChildren();
  button.focus({ preventScroll: true });
  dialog.showModal();
  dialog.scrollTop = 0;
  showEntry(button.dataset.entry).catch(explain);
}

// The nearest point, or else the top of the bar, or the word in an empty slot, that was clicked.
function aimedAt(event) {
  const places = spotsOf(event.target).map((spot) => {
    const box = spot.getBoundingClientRect();
    const across = Math.abs(event.clientX - box.x - box.width / 2);
    const below = event.clientY - box.y - box.height / 2;
    return { spot, across, below, distance: Math.hypot(across, below) };
  });
  const near = places.filter((place) => place.distance <= REACH / 2);
  const up = (place) => (place.spot.matches(".mark") ? 4 * REACH : REACH);
  const above = places.filter((place) => place.across <= REACH && place.below > -up(place));
  near.sort((a, b) => a.distance - b.distance);
  above.sort((a, b) => Math.round(a.across - b.across) || a.distance - b.distance);
  return (near[0] ?? above[0])?.spot;
}

async function save(button) {
  const name = button.dataset.file;
  const text = (await unpack(button.parentNode.querySelector("script")))[name];
  const href = URL.createObjectURL(new Blob([name.endsWith(".pdf") ? decoded(text) : text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

// A jump lands in the right place only once every section has its true height.
const layOut = () => document.querySelector("main").classList.add("whole");

// A link may lead to a table that is still closed.
function reveal(name) {
  layOut();
  const folded = byId(name)?.closest("details");
  if (folded) folded.open = true;
}

// A browser finds the reader's place again by its distance from the top, which changes as sections
// are laid out and tables open. So each step in the history holds the place in the page's own terms.
history.scrollRestoration = "manual";
const folds = [...document.querySelectorAll("details")];
const parts = [...document.querySelectorAll("header, section")];

function remember() {
  const part = Math.max(0, parts.findLastIndex((each) => each.getBoundingClientRect().top <= 0));
  const opened = folds.flatMap((each, number) => (each.open ? [number] : []));
  history.replaceState({ ...history.state, part, top: parts[part].getBoundingClientRect().top, opened }, "");
}

function restore() {
  const place = history.state;
  if (!parts[place?.part]) {
    if (location.hash) reveal(location.hash.slice(1));
    byId(location.hash.slice(1))?.scrollIntoView();
    return;
  }
  layOut();
  folds.forEach((each, number) => (each.open = place.opened.includes(number)));
  scrollBy(0, parts[place.part].getBoundingClientRect().top - place.top);
  const button = document.querySelector(`[data-entry="${Number(place.entry)}"]`);
  if (!button) dialog.close();
  else if (!dialog.open) open(button);
}

let resting;
function rememberSoon() {
  clearTimeout(resting);
  resting = setTimeout(remember, 100);
}

addEventListener("popstate", restore);
addEventListener("pageshow", () => {
  restore();
  addEventListener("scroll", rememberSoon);
  addEventListener("toggle", rememberSoon, true);
  addEventListener("beforeunload", remember);
});
dialog.addEventListener("close", () => {
  if (history.state?.entry && !dialog.open) history.back();
});

document.addEventListener("click", (event) => {
  remember();
  const link = event.target.closest("a");
  if (link) reveal(link.hash.slice(1));
  if (event.target.matches("[data-file]")) {
    save(event.target).catch((error) => {
      event.target.parentNode.after(element("p", `This browser could not save it (${error}).`, "notice"));
    });
  }
  const pointed = event.detail > 0 && event.target.closest(".plot");
  const button = pointed ? aimedAt(event) : event.target.closest("[data-entry]");
  if (!button) return;
  // The dialog is a step in the browser's history, so that Back closes it and stays in the report.
  history.pushState({ ...history.state, entry: button.dataset.entry }, "");
  open(button);
});

// A figure is one stop for Tab, and the arrow keys move among its points.
document.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".spot")) return;
  const spots = spotsOf(event.target);
  spots.at((spots.indexOf(event.target) + step) % spots.length).focus();
  event.preventDefault();
});
document.addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) layOut();
  for (const spot of spotsOf(target)) spot.tabIndex = spot === target ? 0 : -1;
});

byId("close").addEventListener("click", () => dialog.close());
byId("point").addEventListener("change", ({ target }) => showEntry(target.value).catch(explain));
byId("trial").addEventListener("change", () => showTrial().catch(explain));
