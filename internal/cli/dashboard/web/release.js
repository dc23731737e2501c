import { checksCard } from './checks.js';
import { commandButtons, confirmCommand } from './commands.js';
import { comparisonCard } from './comparisons.js';
import { h, patch } from './dom.js';
import { ago, badge } from './format.js';
import { changesCard, historyCard } from './history.js';
import { jobsCard } from './jobs.js';
import { nowCard } from './now.js';
import { planCard } from './plan.js';
import { stepsCard } from './steps.js';
import { trafficCard } from './traffic.js';
import { watchCard, watching } from './watch.js';

const STRATEGIES = { canary: 'weighted canary', 'blue-green': 'blue/green', 'ab-testing': 'A/B test' };

/** Is the page of one Canary. back is the address of the list. */
export function releasePage(namespace, name, back) {
  const element = h('div.release');
  const path = `/${namespace}/${name}`;
  let frame = {};
  const draw = () => patch(element, heading(namespace, name, back, frame.release), body(frame));
  element.addEventListener('click', ({ target }) => {
    const { verb, to } = target.closest('button')?.dataset ?? {};
    if (verb) confirmCommand(path, frame.release, verb, to);
  });
  draw();
  queueMicrotask(() => element.querySelector('h1').focus());
  return {
    path, element, tick: draw,
    update(next) {
      frame = next;
      draw();
    },
    press({ key }) {
      if (key === 'Escape') location.hash = back;
    },
  };
}

function heading(namespace, name, back, r) {
  const about = r && [r.target, STRATEGIES[r.strategy] ?? r.strategy, r.provider, r.policy && `policy ${r.policy}`].filter(Boolean).join(' · ');
  return h('header.heading',
    h('div',
      h('div.title',
        h('nav', h('a', { href: back }, 'Canaries'), ' / ', h('a', { href: `#/?q=${namespace}/` }, namespace), ' / '),
        h('h1', { tabindex: -1 }, name), r && h('span', { role: 'status' }, badge(r.standing))),
      r && h('p.muted', about, r.run > 0 && [` · run ${r.run}, started `, ago(r.startedAt)])),
    r && commandButtons(r));
}

function body({ release: r, missing }) {
  if (!r) return h('p.empty', missing ? 'This dashboard sees no such Canary. It will appear here if it is made.' : 'Loading…');
  return [
    nowCard(r), watchCard(r), !watching(r) && stepsCard(r),
    h('div.columns', h('div.stack', checksCard(r), r.comparisons?.map(comparisonCard)), h('div.stack', trafficCard(r), changesCard(r))),
    jobsCard(r), planCard(r), historyCard(r),
  ];
}
