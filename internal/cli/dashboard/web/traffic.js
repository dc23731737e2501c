import { card } from './card.js';
import { h, svg } from './dom.js';
import { images } from './format.js';

export function trafficCard(r) {
  const { primary, canary } = r;
  const note = r.pool ? `by pods, of which the work needs ${r.pool.total}` : r.mirroring ? `the canary gets mirrored requests${r.match ? ` where ${r.match}` : ''}` : r.match ? `of the requests where ${r.match}` : r.strategy === 'ab-testing' && 'of the requests that match';
  return card('traffic', 'Traffic', note,
    svg('svg.split', { role: 'img', 'aria-label': `${primary.weight}% to the primary, ${canary.weight}% to the canary` },
      svg('rect.fill.primary', { width: '100%', height: '100%' }),
      svg('rect.fill.canary', { x: `${primary.weight}%`, width: `${canary.weight}%`, height: '100%' })),
    h('div.sides', side('primary', 'Primary', primary), side('canary', 'Canary', canary)),
    [primary.unread, canary.unread].flat().filter(Boolean).map((text) => h('p.note', `Not shown: ${text}`)));
}

function side(key, title, { name, weight, revision, images: list, pods, scaler }) {
  const facts = [
    ['Workload', name],
    ['Image', list && images(list)],
    ['Revision', revision && h('code', revision)],
    ['Pods', pods && podCount(pods)],
    ['Scaler', scaler && h('span', { title: `${scaler.kind} ${scaler.name}` }, `${scaler.min} to ${scaler.max} pods`, scaler.paused && ', paused')],
  ];
  return h('div.side', { 'data-key': key },
    h('h3', h(`span.dot.${key}`, title), h('span.figure', `${weight}%`)),
    h('dl', facts.filter(([, value]) => value).map(([term, value]) => [h('dt', term), h('dd', value)])));
}

function podCount({ ready, desired, updating }) {
  if (!ready && !desired) return 'none';
  return h(ready < desired ? 'span.toned.attention' : 'span', `${ready} of ${desired} ready`, updating && ', updating');
}
