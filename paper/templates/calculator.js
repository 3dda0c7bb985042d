// The rule of analysis/sizing, on costs that were computed there. An estimate is [value, low, high].
const sizing = JSON.parse(byId("offers").textContent);
// No operator has such a load, and the arithmetic stays finite.
const MOST = 1e18;

function number(value) {
  const size = Number(value.toExponential(2).split("e")[1]);
  const decimals = value ? Math.min(20, Math.max(0, 2 - size)) : 0;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (value || 0).toLocaleString("en-US", digits).replace("-", "−");
}

const bounded = ([, low, high]) => Number.isFinite(low + high);
const scaled = (estimate, factor) => estimate.map((end) => (end ?? NaN) * factor);
const added = (parts) => [0, 1, 2].map((end) => parts.reduce((sum, part) => sum + part[end], 0));
const whole = (cards) => Math.max(1, Math.ceil(cards));
const counted = (cards) => `${cards.toLocaleString("en-US")} card${cards === 1 ? "" : "s"}`;

function amount(estimate, unit) {
  if (!estimate) return "";
  const [value, low, high] = estimate.map((end) => Number.isFinite(end) && number(end));
  if (!value) return bounded(estimate) ? `between ${low} and ${high} ${unit}` : "";
  return `${value} ${unit}${bounded(estimate) ? ` (${low} to ${high})` : ""}`;
}

function costAt({ loads, costs }, load) {
  const above = loads.findIndex((known) => known > load);
  if (above < 0) return scaled(costs.at(-1), load / loads.at(-1));
  const share = (load - loads[above - 1]) / (loads[above] - loads[above - 1]);
  return added([scaled(costs[above - 1], 1 - share), scaled(costs[above], share)]);
}

function total(chosen, loads, headroom) {
  const all = (name) => chosen.every((offer) => offer[name]);
  const summed = (name) =>
    all(name) && added(chosen.map((offer) => costAt(offer[name], loads.get(offer.workload))));
  const shares = chosen.map((it) => scaled(it.cards_per_unit, loads.get(it.workload) / (1 - headroom)));
  const cards = added(shares);
  const apart = shares.reduce((sum, share) => sum + whole(share[2]), 0);
  const wholeCards = [whole(cards[0]), whole(cards[1]), apart];
  const powers = chosen.map((offer) => offer.card_watts);
  const oneCard = all("card_watts") && powers.reduce((most, it) => (it[0] > most[0] ? it : most));
  return {
    hostCores: summed("host_cores"),
    coresFreed: summed("cores_freed"),
    cards,
    wholeCards,
    hostWattsSaved: summed("host_watts_saved"),
    cardWatts: oneCard && wholeCards.map((count, end) => count * (oneCard[end] ?? NaN)),
  };
}

function cardsSentence(card, costs, headroom, atMost, mixed) {
  const [count, , most] = costs.wholeCards;
  const reserve = `with ${Math.round(100 * headroom)}% headroom`;
  if (!bounded(costs.wholeCards)) {
    return (
      `The searches are too few to say how many cards like ${card.label} it takes. ` +
      `${atMost ? "What one card was seen to carry gives" : "They point to"} ` +
      `${number(costs.cards[0])} cards, ${reserve}.`
    );
  }
  if (atMost) {
    return (
      `It takes at most ${counted(most)} like ${card.label}, ${reserve}. ` +
      "What a whole card can carry was not found, so fewer may do."
    );
  }
  const range = `${count.toLocaleString("en-US")} to ${counted(most)}`;
  return (
    `It takes ${mixed && most > count ? range : counted(count)} like ${card.label}, ${reserve}: ` +
    `${amount(costs.cards, "cards")} before rounding up.`
  );
}

function sentences(card, chosen, costs, headroom) {
  const atMost = chosen.some((offer) => offer.at_least);
  const offloaded = chosen.every((offer) => offer.gateway) ? "it" : "the whole service";
  const busy = amount(costs.hostCores, "cores");
  const freed = amount(costs.coresFreed, "host cores");
  const saved = amount(costs.hostWattsSaved, "W");
  const drawn = costs.cardWatts;
  return [
    busy && `On the host, this load keeps ${busy} busy.`,
    cardsSentence(card, costs, headroom, atMost, chosen.length > 1),
    freed && `Offloading ${offloaded} frees ${freed}.`,
    saved && `The host then draws ${saved} less.`,
    drawn &&
      (bounded(drawn) && atMost
        ? `The cards draw at most ${number(drawn[2])} W.`
        : `At full load, ${counted(costs.wholeCards[0])} would draw ${amount(drawn, "W")}.`),
    !costs.hostWattsSaved && !drawn && "Power was not measured.",
  ].filter(Boolean);
}

function sized(card, loads, headroom) {
  const chosen = card.offers.filter((offer) => loads.has(offer.workload));
  const lacking = [...loads.keys()].filter((name) => !chosen.some((it) => it.workload === name));
  if (lacking.length) {
    return [element("p", `${card.label} has no capacity for ${lacking.join(", ")}, and is left out.`)];
  }
  const reasons = chosen.map((offer) => offer.withheld).filter(Boolean);
  if (reasons.length) {
    return [element("p", [`There is no answer for ${card.label}.`, ...reasons].join(" "), "sized")];
  }
  const costs = total(chosen, loads, headroom);
  const notes = [
    ...chosen.map((offer) => loads.get(offer.workload) > offer.host_capacity && offer.beyond),
    ...chosen.map((offer) => loads.get(offer.workload) < offer.light_load && offer.below),
    costs.cards[0] > 1 && sizing.several,
    chosen.length > 1 && sizing.mixed,
    ...chosen.flatMap((offer) => offer.notes),
  ].filter(Boolean);
  const list = element("ul", "", "notes");
  list.append(...notes.map((note) => element("li", note)));
  return [element("p", sentences(card, chosen, costs, headroom).join(" "), "sized"), list];
}

function calculate() {
  const loads = new Map();
  for (const [place, { workload, scale }] of sizing.inputs.entries()) {
    const input = byId(`load-${place}`);
    if (!input.value && !input.validity.badInput) continue;
    const load = input.valueAsNumber * scale;
    if (!(load >= 0 && load <= MOST)) {
      return [element("p", `${workload}: the load must be a number from 0 to 1e18.`, "notice")];
    }
    if (load) loads.set(workload, load);
  }
  const headroom = byId("headroom").valueAsNumber / 100;
  if (!(headroom >= 0 && headroom < 1)) {
    return [element("p", "The headroom must be at least 0% and below 100%.", "notice")];
  }
  if (!loads.size) return [element("p", "Type a load.")];
  return sizing.cards.flatMap((card) => sized(card, loads, headroom));
}

const showSizes = () => byId("sizes").replaceChildren(...calculate());
byId("loads").addEventListener("input", showSizes);
showSizes();
