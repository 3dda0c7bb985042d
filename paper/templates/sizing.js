// The arithmetic of analysis/sizing, on costs that were computed there.
// An estimate is [value, low, high], and a curve is {loads, costs}.
const sizing = JSON.parse(byId("offers").textContent, (_, value) => (Array.isArray(value) ? value.map((it) => it ?? NaN) : value));
const [VALUE, LOW, HIGH] = [0, 1, 2];

const exactly = (value) => [value, value, value];
const scaled = ([value, low, high], factor) => (factor < 0 ? [value, high, low] : [value, low, high]).map((end) => factor * end);
const added = (...parts) => [VALUE, LOW, HIGH].map((end) => parts.reduce((sum, part) => sum + part[end], 0));
const whole = (cards) => Math.max(1, Math.ceil(cards));
const times = ({ loads, costs }, factor) => ({ loads, costs: costs.map((cost) => scaled(cost, factor)) });

function costAt({ loads, costs }, load) {
  const above = loads.findIndex((known) => known > load);
  if (above < 0) return scaled(costs.at(-1), load / loads.at(-1));
  const share = (load - loads[above - 1]) / (loads[above] - loads[above - 1]);
  return added(scaled(costs[above - 1], 1 - share), scaled(costs[above], share));
}

function plus(one, other) {
  const loads = [...new Set([...one.loads, ...other.loads])].sort((a, b) => a - b);
  return { loads, costs: loads.map((load) => added(costAt(one, load), costAt(other, load))) };
}

// capacity.py

function deployments(offers, workloads) {
  const measured = workloads.map((name) => offers.filter((offer) => offer.workload === name));
  const found = new Map();
  for (const placement of sizing.placements) {
    const placed = measured.map((own) => own.find((offer) => offer.placement === placement));
    const chosen = placed.map((offer, place) => offer ?? measured[place][0]);
    if (placed.some(Boolean)) found.set(chosen.map((offer) => offer.placement).join(), chosen);
  }
  return [...found.values()];
}

// totals.py. A figure that was not stated is null.

const wattsSaved = (offer, stated) =>
  offer.host_watts_saved ?? (stated.core_watts === null ? null : offer.cores_freed && times(offer.cores_freed, stated.core_watts));
const wattsOfOneCard = (offer, stated) => offer.card_watts ?? (stated.card_watts === null ? null : exactly(stated.card_watts));

function total(chosen, loads, headroom, stated) {
  function summed(curveOf) {
    return chosen.every(curveOf) ? added(...chosen.map((it) => costAt(curveOf(it), loads.get(it.workload)))) : null;
  }
  const shares = chosen.map((it) => scaled(it.cards_per_unit, loads.get(it.workload) / (1 - headroom)));
  const cards = added(...shares);
  const apart = shares.reduce((sum, share) => sum + whole(share[HIGH]), 0);
  const wholeCards = [whole(cards[VALUE]), whole(cards[LOW]), apart];
  const powers = chosen.map((offer) => wattsOfOneCard(offer, stated));
  const oneCard = powers.every(Boolean) ? powers.reduce((most, it) => (it[VALUE] > most[VALUE] ? it : most)) : null;
  return {
    hostCores: summed((offer) => offer.host_cores),
    coresFreed: summed((offer) => offer.cores_freed),
    cards,
    wholeCards,
    hostWattsSaved: summed((offer) => wattsSaved(offer, stated)),
    cardWatts: oneCard && wholeCards.map((count, end) => count * oneCard[end]),
    hostWattsStated: !chosen.every((offer) => offer.host_watts_saved),
    cardWattsStated: !chosen.every((offer) => offer.card_watts),
  };
}

// break_even.py

function segmentsOf(loads, values) {
  return loads.map((start, place) => {
    if (place === loads.length - 1) return { start, end: Infinity, base: 0, slope: values[place] / start };
    const slope = (values[place + 1] - values[place]) / (loads[place + 1] - start);
    return { start, end: loads[place + 1], base: values[place] - slope * start, slope };
  });
}

function firstCrossing(segments, cost, perUnit) {
  if (segments[0].base >= cost) return 0;
  for (const { start, end, base, slope } of segments.filter((each) => each.slope > 0)) {
    const gain = slope - cost * perUnit;
    let cards = Math.floor(start * perUnit) + 1;
    if (gain > 0) cards = Math.max(cards, Math.ceil((-base * perUnit) / gain));
    const load = Math.max(start, (cards * cost - base) / slope);
    if (load <= end && load * perUnit <= cards) return load;
  }
  return Infinity;
}

function lastingCrossing(segments, cost, perUnit) {
  if (segments.at(-1).slope <= cost * perUnit) return Infinity;
  for (const { start, end, base, slope } of [...segments].reverse()) {
    const gain = slope - cost * perUnit;
    let cards = perUnit ? end * perUnit : 1;
    if (gain > 0) cards = Math.min(cards, (slope - base * perUnit) / gain - 1);
    cards = whole(cards);
    const addedAt = Math.max(start, cards > 1 ? (cards - 1) / perUnit : 0);
    if (cards > start * perUnit && base + slope * addedAt < cards * cost) {
      return slope > 0 ? Math.min(end, (cards * cost - base) / slope) : end;
    }
  }
  return 0;
}

function breakEven(worth, cardCost, cardsPerUnit) {
  function crossings(worthEnd, costEnd) {
    const [values, cost, perUnit] = [worth.costs.map((each) => each[worthEnd]), cardCost[costEnd], cardsPerUnit[costEnd]];
    if (![...values, cost, perUnit].every(Number.isFinite)) return [NaN, NaN];
    const segments = segmentsOf(worth.loads, values);
    return [firstCrossing(segments, cost, perUnit), lastingCrossing(segments, cost, perUnit)];
  }
  const ends = [crossings(VALUE, VALUE), crossings(HIGH, LOW), crossings(LOW, HIGH)];
  if (Number.isNaN(ends[LOW][0] + ends[HIGH][0])) ends.fill([NaN, NaN], LOW);
  return { first: ends.map((each) => each[0]), lasting: ends.map((each) => each[1]) };
}

// payback.py. Of its two balances, only the one that is shown is worked out.

function payback(chosen, costs, headroom, stated) {
  const { card_price, core_price, energy_price, years } = stated;
  const watts = { card_watts: costs.cardWatts, core_watts: costs.hostWattsSaved ?? stated.core_watts };
  const needed = { cores_freed: costs.coresFreed, card_price, core_price, energy_price, ...(energy_price === 0 ? {} : watts) };
  const missing = Object.keys(needed).filter((name) => needed[name] === null);
  if (card_price === null || core_price === null || !costs.coresFreed) return { missing };

  const [perCard, perCore] = [card_price / years, core_price / years];
  const perWatt = missing.length ? 0 : energy_price * sizing.kwh_per_watt_year;
  const [coresWorth, cardsCost] = [scaled(costs.coresFreed, perCore), scaled(costs.wholeCards, perCard)];
  const energySaving = perWatt ? scaled(added(costs.hostWattsSaved, scaled(costs.cardWatts, -1)), perWatt) : null;
  const breakEvens = chosen.map((offer) => {
    let [worth, cost] = [times(offer.cores_freed, perCore), exactly(perCard)];
    if (perWatt) {
      worth = plus(worth, times(wattsSaved(offer, stated), perWatt));
      cost = added(cost, scaled(wattsOfOneCard(offer, stated), perWatt));
    }
    return breakEven(worth, cost, scaled(offer.cards_per_unit, 1 / (1 - headroom)));
  });
  const saving = added(coresWorth, energySaving ?? exactly(0), scaled(cardsCost, -1));
  return { missing, coresWorth, cardsCost, energySaving, saving, breakEvens };
}
