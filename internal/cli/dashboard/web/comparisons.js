// The canary against the primary, and how far the evidence is from either verdict.

import { card } from './card.js';
import { h, svg } from './dom.js';
import { badge, number, sentence } from './format.js';
import { plot } from './plot.js';

const VERDICTS = {
  Undecided: { category: 'idle', label: 'Undecided' },
  Worse: { category: 'failed', label: 'Worse' },
  WithinTolerance: { category: 'settled', label: 'Within tolerance' },
};

const SIDES = { primary: 'Primary', canary: 'Canary' };

export function comparisonCard(c) {
  const what = c.above === undefined ? 'failed' : `took over ${number(c.above, c.unit)}`;
  return card(`comparison ${c.name}`, ['Canary against primary ', h('span.muted', c.dryRun ? `${c.name}, dry run` : c.name)], badge(VERDICTS[c.verdict] ?? VERDICTS.Undecided),
    h('div.comparison',
      h('figure', h('figcaption.muted', `Requests that ${what} so far, in percent`), rates(c, what)),
      h('div.evidence',
        h('dl.tallies', Object.entries(SIDES).map(([side, title]) => tally(side, title, c[side]))),
        meter('failed', 'Evidence of harm', 'rolls back', c.harm, c.harmNeeded),
        meter('settled', 'Proof of fitness', 'allows promotion', c.proof, c.proofNeeded))),
    h('p.note', sentence(c.message)),
    c.error && h('p.callout.attention', `It cannot be compared: ${c.error}`));
}

const rate = ({ bad, total }) => (total ? Number(((100 * bad) / total).toPrecision(3)) : undefined);

function tally(side, title, counts) {
  return h('div', h('dt', h(`span.dot.${side}`, title)),
    h('dd', h('span.figure', counts.total ? number(rate(counts), '%') : '–'), h('span.muted', `${counts.bad.toLocaleString('en')} of ${counts.total.toLocaleString('en')}`)));
}

function rates(c, what) {
  const moments = [...(c.trail ?? []).filter((e) => e.until !== c.until), c];
  const series = Object.entries(SIDES).map(([side, title]) => ({
    tone: side,
    points: moments.filter((e) => e[side].total).map((e) => ({ time: e.until, value: rate(e[side]), label: `${title}: ${rate(e[side])}%` })),
  }));
  return plot({ label: `Requests that ${what}, on each side`, series, floor: 0, ceiling: 100 });
}

// Evidence starts at 1 and grows by factors, so the way to a verdict is measured in its logarithm.
function meter(category, title, effect, evidence, needed) {
  const percent = Math.floor(100 * Math.min(1, Math.max(0, Math.log(evidence) / Math.log(needed) || 0)));
  return h('div.meter', { role: 'meter', 'aria-label': title, 'aria-valuenow': percent, title: `${evidence.toPrecision(3)}, of the ${needed.toPrecision(3)} needed` },
    h('div', h('span', title), h('span.muted', `${percent}% of what ${effect}`)),
    svg(`svg.progress.${category}`, svg('rect.track', { width: '100%', height: '100%' }), svg('rect.fill', { width: `${percent}%`, height: '100%' })));
}
