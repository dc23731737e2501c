import { checksCard } from './checks.js';
import { commandButtons, confirmCommand } from './commands.js';
import { comparisonCard } from './comparisons.js';
import { h } from './dom.js';
import { ago } from './format.js';
import { changesCard, historyCard } from './history.js';
import { jobsCard } from './jobs.js';
import { nowCard } from './now.js';
import { groupLink, heading, objectPage } from './page.js';
import { planCard } from './plan.js';
import { stepsCard } from './steps.js';
import { trafficCard } from './traffic.js';
import { watchCard, watching } from './watch.js';

const STRATEGIES = { canary: 'weighted canary', 'blue-green': 'blue/green', 'ab-testing': 'A/B test' };

/** Is the page of one Canary. back is the address of the list. */
export function releasePage(namespace, name, back) {
  const [id, path] = [`${namespace}/${name}`, `canaries/${namespace}/${name}`];
  return objectPage({
    id, path, back,
    content: ({ release: r, missing }) => [
      heading({ namespace, title: name, back, standing: r?.standing, about: r && about(r), buttons: r && commandButtons(r) }),
      body(r, missing),
    ],
    onCommand: ({ release }, { verb, to }) => confirmCommand(path, release, verb, to),
  });
}

const about = (r) => [
  [r.target, STRATEGIES[r.strategy] ?? r.strategy, r.provider, r.policy && `policy ${r.policy}`].filter(Boolean).join(' · '),
  r.group && [' · member of ', groupLink(r.namespace, r.group)],
  r.run > 0 && [` · run ${r.run}, started `, ago(r.startedAt)],
];

function body(r, missing) {
  if (!r) return h('p.empty', missing ? 'This dashboard sees no such Canary. It will appear here if it is made.' : 'Loading…');
  return [
    nowCard(r), watchCard(r), !watching(r) && stepsCard(r),
    h('div.columns', h('div.stack', checksCard(r), r.comparisons?.map(comparisonCard)), h('div.stack', trafficCard(r), changesCard(r))),
    jobsCard(r), planCard(r), historyCard(r),
  ];
}
