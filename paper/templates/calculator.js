// The calculator's form, and the sentences of analysis/templates/sizing.j2. sizing.js has the arithmetic.

function number(value) {
  const size = Number(value.toExponential(2).split("e")[1]);
  const decimals = value ? Math.min(20, Math.max(0, 2 - size)) : 0;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals, roundingMode: "halfEven" };
  // Given all of the digits, it rounds as Python does.
  return new Intl.NumberFormat("en-US", digits).format((value || 0).toFixed(100)).replace("-", "−");
}

const exact = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 10 });
const counted = (cards) => `${cards.toLocaleString("en-US")} card${cards === 1 ? "" : "s"}`;
const listed = (items) => [items.slice(0, -1).join(", "), items.at(-1)].filter(Boolean).join(" and ");
const paragraph = (...sentences) => sentences.filter(Boolean).join(" ");
const bounded = ([, low, high]) => Number.isFinite(low + high);
const isRange = (estimate) => bounded(estimate) && estimate[LOW] < estimate[HIGH];
const limits = ([, low, high], unit) => `between ${number(low)} and ${number(high)} ${unit}`;

function amount(estimate, unit) {
  if (!estimate) return "";
  const [value, low, high] = estimate;
  if (Number.isNaN(value)) return bounded(estimate) ? limits(estimate, unit) : "";
  return `${number(value)} ${unit}${isRange(estimate) ? ` (${number(low)} to ${number(high)})` : ""}`;
}

function title({ card, chosen }) {
  const alike = chosen.every((offer) => offer.role === chosen[0].role);
  return [`The card “${card}”`, ...(alike ? [chosen[0].role] : chosen.map((it) => `${it.role} for ${it.workload}`))].join(", ");
}

function cardsSentence({ card, chosen, costs, headroom, atMost }) {
  const [count, , most] = costs.wholeCards;
  const reserve = `with ${Number((100 * headroom).toPrecision(6))}% headroom`;
  if (!bounded(costs.wholeCards)) {
    return paragraph(
      `The searches are too few to say how many cards like “${card}” it takes.`,
      atMost ? "What one card was seen to carry gives" : "They point to",
      `${number(costs.cards[VALUE])} cards, ${reserve}.`,
    );
  }
  if (atMost) {
    return `You would need at most ${counted(most)} like “${card}”, ${reserve}. What a whole card can carry was not found, so fewer may do.`;
  }
  const cards = chosen.length > 1 && most > count ? `${exact(count)} to ${counted(most)}` : counted(count);
  const unrounded = (costs.cards[0] < 100 ? amount : limits)(costs.cards, "cards");
  return `You would need ${cards} like “${card}”, ${reserve}. Before rounding up, that is ${unrounded}.`;
}

function powerSentences({ costs, stated, atMost }) {
  const source = (isStated, watts, part) => (isStated ? `, at ${exact(watts)} W a ${part} (stated, not measured).` : ".");
  const [saved, drawn] = [amount(costs.hostWattsSaved, "W"), costs.cardWatts];
  const draw = () =>
    bounded(drawn) && atMost
      ? `The cards draw at most ${number(drawn[HIGH])} W`
      : `At full load, the cards would draw ${amount(drawn, "W")}`;
  return paragraph(
    saved && `The host’s power then falls by ${saved}${source(costs.hostWattsStated, stated.core_watts, "core")}`,
    drawn && draw() + source(costs.cardWattsStated, stated.card_watts, "card"),
    !costs.hostWattsSaved && !drawn && "Power was not measured.",
  );
}

function takes(sized) {
  const offloaded = sized.chosen.every((offer) => offer.gateway) ? "it" : "the whole service";
  const [busy, freed] = [amount(sized.costs.hostCores, "cores"), amount(sized.costs.coresFreed, "host cores")];
  return paragraph(
    busy && `On the host, the load that you gave keeps ${busy} busy.`,
    cardsSentence(sized),
    freed && `Offloading ${offloaded} frees ${freed}.`,
    powerSentences(sized),
  );
}

function verdict({ missing, saving }) {
  if (missing.length) return `Whether it pays is not known without ${listed(missing.map((name) => sizing.figures[name]))}.`;
  if (!bounded(saving)) return "The searches are too few to say whether it pays.";
  if (saving[LOW] > 0) return "It pays.";
  return saving[HIGH] < 0 ? "It does not pay." : "It is not clear whether it pays.";
}

function pays({ stated, atMost }, money) {
  const yearly = (estimate) => (atMost && isRange(estimate) ? limits : amount)(estimate, "a year");
  if (!money.saving || !yearly(money.saving)) return verdict(money);
  return paragraph(
    verdict(money),
    `${money.missing.length ? "Before energy, the" : "The"} net saving is ${yearly(money.saving)},`,
    `in the currency of your prices. Each purchase is spread over ${exact(stated.years)} ${stated.years === 1 ? "year" : "years"}.`,
    `At ${exact(stated.core_price)} a core, the freed cores are worth ${amount(money.coresWorth, "a year")}.`,
    `At ${exact(stated.card_price)} a card, the cards cost ${yearly(money.cardsCost)}.`,
    money.energySaving && `At ${exact(stated.energy_price)} a kWh, the saving on energy is ${yearly(money.energySaving)}.`,
  );
}

function breakEvenSentences(found, { unit, scale }) {
  const [first, lasting] = [found.first, found.lasting].map((load) => load.map((end) => end / scale));
  if (first[HIGH] < Infinity) {
    return paragraph(
      `the lowest load at which cards break even is ${amount(first, unit)}.`,
      "The saving drops whenever one more card must be bought.",
      lasting[HIGH] < Infinity
        ? `Above ${number(lasting[HIGH])} ${unit}, it is never negative.`
        : "At a higher load it may be negative again.",
    );
  }
  if (first[LOW] === Infinity) return "no load breaks even: cards always cost more than they save.";
  return paragraph(
    "it is not clear whether the cards break even at any load.",
    first[VALUE] < Infinity && `The best estimate is that they break even at ${number(first[VALUE])} ${unit}.`,
    first[VALUE] === Infinity && "By the best estimate, cards never pay.",
    first[LOW] > 0 && `No load below ${number(first[LOW])} ${unit} breaks even.`,
  );
}

function breakEvens({ chosen }, money) {
  const scope = `${chosen.length > 1 ? " alone" : ""}${money.missing.length ? ", before energy" : ""}`;
  const each = (found, place) => `For ${chosen[place].workload}${scope}, ${breakEvenSentences(found, chosen[place])}`;
  return paragraph(...(money.breakEvens ?? []).map(each));
}

// Returns the paragraphs and the notes for one card in one placement.
function answer(card, chosen, loads, headroom, stated) {
  const reasons = chosen.map((offer) => offer.withheld).filter(Boolean);
  if (reasons.length) return [[paragraph(`There is no answer for ${card}.`, ...reasons)], []];
  const costs = total(chosen, loads, headroom, stated);
  const sized = { card, chosen, headroom, stated, costs, atMost: chosen.some((offer) => offer.at_least) };
  const priced = [stated.card_price, stated.core_price, stated.energy_price].some((price) => price !== null);
  const money = priced && payback(chosen, costs, headroom, stated);
  const notes = [
    ...chosen.map((offer) => offer.basis),
    ...chosen.map((offer) => loads.get(offer.workload) > offer.host_capacity && offer.beyond),
    ...chosen.map((offer) => loads.get(offer.workload) < offer.light_load && offer.below),
    costs.cards[VALUE] > 1 && sizing.several,
    chosen.length > 1 && sizing.mixed,
    ...chosen.flatMap((offer) => offer.notes),
  ];
  return [[takes(sized), money && pays(sized, money), money && breakEvens(sized, money)].filter(Boolean), notes.filter(Boolean)];
}

function cardAnswers({ label, offers }, loads, headroom, stated) {
  const lacking = [...loads.keys()].filter((name) => !offers.some((offer) => offer.workload === name));
  if (lacking.length) return [element("p", `${label} has no capacity for ${lacking.join(", ")}, and is left out.`)];
  const said = new Set();
  return deployments(offers, [...loads.keys()]).flatMap((chosen) => {
    const [paragraphs, notes] = answer(label, chosen, loads, headroom, stated);
    const list = element("ul", "", "notes");
    list.append(...notes.filter((note) => !said.has(note)).map((note) => message("li", note)));
    notes.forEach((note) => said.add(note));
    return [element("h3", title({ card: label, chosen })), ...paragraphs.map((text) => message("p", text, "sized")), list];
  });
}

// The form is read as nicbench/commands/size.py and store/loads.py read a command line.

class Refusal extends Error {}
const LOAD = /^(\d{1,15}(?:\.\d{1,9})?)(?:e\+?(\d{1,2}))? ?([kKMGT]?)(?:(bit\/s|bps|b\/s)|((?:req|op)?\/s))?$/;
const POWERS_OF_TEN = { "": 0, k: 3, K: 3, M: 6, G: 9, T: 12 };
const [MOST, MOST_STATED] = [1e18, 1e9];

const typedIn = (id) => byId(id)?.value.trim() ?? "";

function refuse(id, problem) {
  throw new Refusal(`${byId(id).parentNode.textContent.trim()}: ${problem}.`);
}

// Returns the number, and its unit: "bit/s", "op/s" or none.
function loadAndKind(id, advice) {
  const [, digits, exponent, prefix, bits, operations] =
    LOAD.exec(typedIn(id)) ?? refuse(id, `cannot read “${typedIn(id).slice(0, 60)}”; ${advice}`);
  return [Number(`${digits}e${Number(exponent ?? 0) + POWERS_OF_TEN[prefix]}`), bits ? "bit/s" : operations && "op/s"];
}

function readLoad(id, { workload, unit, example }) {
  const [load, kind] = loadAndKind(id, "write it like 2000/s, 50k/s or 2Gbit/s");
  if (kind && (kind === "bit/s") !== (unit === "bit/s")) refuse(id, `${workload} is measured in ${unit}; write it like ${example}`);
  return load > 0 && load <= MOST ? load : refuse(id, "the load must be above 0, and at most 1e18");
}

function readFigure(id) {
  if (!typedIn(id)) return null;
  const advice = "write a number like 1500 or 0.25, with no comma, sign or unit";
  const [figure, kind] = loadAndKind(id, advice);
  if (kind) refuse(id, advice);
  return figure <= MOST_STATED ? figure : refuse(id, `it must be at most ${exact(MOST_STATED)}`);
}

function readHeadroom() {
  const [, digits, percent] = /^(\d*\.?\d+) ?(%?)$/.exec(typedIn("headroom")) ?? [];
  const headroom = Number(digits) / (percent ? 100 : 1);
  return headroom < 1 ? headroom : refuse("headroom", "write it like 20% or 0.2, below 100%");
}

function calculate() {
  const loads = new Map();
  for (const [place, input] of sizing.inputs.entries()) {
    if (typedIn(`load-${place}`)) loads.set(input.workload, readLoad(`load-${place}`, input));
  }
  const headroom = readHeadroom();
  const forAllCards = {
    core_price: readFigure("core-price"),
    energy_price: readFigure("energy-price"),
    core_watts: readFigure("core-watts"),
    years: (readFigure("years") ?? sizing.years) || refuse("years", "it must be above 0"),
  };
  if (!loads.size) return [element("p", "Type a load.")];
  return sizing.cards.flatMap((card, place) => {
    const own = { card_price: readFigure(`card-price-${place}`), card_watts: readFigure(`card-watts-${place}`) };
    return cardAnswers(card, loads, headroom, { ...forAllCards, ...own });
  });
}

function showSizes() {
  try {
    byId("sizes").replaceChildren(...calculate());
  } catch (error) {
    byId("sizes").replaceChildren(message("p", error.message, "notice"));
    if (!(error instanceof Refusal)) throw error;
  }
}

// A browser refills a form after Back or a reload without telling the page, whose answer would then
// be for other inputs. So the fields forbid that, and the page refills them itself.
const fields = [...byId("loads").querySelectorAll("input")];
const storageKey = (field) => `${location.pathname} ${field.parentNode.textContent}`;

function withStorage(use) {
  try {
    fields.forEach(use);
  } catch {
    // Where storage is forbidden, the form starts afresh.
  }
}

function refill() {
  withStorage((field) => (field.value = sessionStorage.getItem(storageKey(field)) ?? field.value));
  showSizes();
}

byId("loads").addEventListener("input", () => {
  withStorage((field) => sessionStorage.setItem(storageKey(field), field.value));
  showSizes();
});
addEventListener("pageshow", refill);
refill();
