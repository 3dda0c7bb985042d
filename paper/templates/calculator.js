// The rule of analysis/sizing.py, on costs for one unit of load that were computed there.
const sizing = JSON.parse(byId("offers").textContent);
// No operator has such a load, and the arithmetic stays finite.
const MOST = 1e18;

function number(value) {
  const size = Number(value.toExponential(2).split("e")[1]);
  const decimals = value ? Math.min(20, Math.max(0, 2 - size)) : 0;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (value || 0).toLocaleString("en-US", digits).replace("-", "−");
}

function amount([value, low, high], unit) {
  const ends = Number.isFinite(low + high) ? ` (${number(low)} to ${number(high)})` : "";
  return `${number(value)} ${unit}${ends}`;
}

function divided({ light_load: light, host_capacity: full }, load) {
  const part = load >= full ? 0 : load <= light ? load : (light * (full - load)) / (full - light);
  return [part, load - part];
}

function total(chosen, loads, headroom) {
  const cost = (name) => {
    if (!chosen.every((offer) => offer.costs[name])) return null;
    const scale = ["cards", "card_watts"].includes(name) ? 1 / (1 - headroom) : 1;
    const part = (offer, end) => {
      const [light, full] = divided(offer, loads.get(offer.workload));
      return (offer.light[name][end] ?? NaN) * light + (offer.costs[name][end] ?? NaN) * full;
    };
    return [0, 1, 2].map((end) => scale * chosen.reduce((sum, each) => sum + part(each, end), 0));
  };
  return Object.fromEntries(Object.keys(chosen[0].costs).map((name) => [name, cost(name)]));
}

function sentences(card, chosen, costs, headroom) {
  const count = Math.ceil(costs.cards[0]);
  const most = chosen.some((offer) => offer.at_least) ? "at most " : "";
  const cards = `${most}${count.toLocaleString("en-US")} card${count === 1 ? "" : "s"}`;
  return [
    costs.host_cores && `On the host, this load keeps ${amount(costs.host_cores, "cores")} busy.`,
    `It takes ${cards} like ${card.label}, with ${Math.round(100 * headroom)}% headroom: ` +
      `${amount(costs.cards, "cards")} before rounding up.`,
    costs.cores_freed && `Offloading it frees ${amount(costs.cores_freed, "host cores")}.`,
    costs.host_watts_saved && `The host then draws ${amount(costs.host_watts_saved, "W")} less.`,
    costs.card_watts && `The cards draw up to ${amount(costs.card_watts, "W")}.`,
    !costs.host_watts_saved && !costs.card_watts && "Power was not measured.",
  ].filter(Boolean);
}

function sized(card, loads, headroom) {
  const chosen = card.offers.filter((offer) => loads.has(offer.workload));
  const lacking = [...loads.keys()].filter((name) => !chosen.some((it) => it.workload === name));
  if (lacking.length) {
    return [element("p", `${card.label} has no capacity for ${lacking.join(", ")}, and is left out.`)];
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
