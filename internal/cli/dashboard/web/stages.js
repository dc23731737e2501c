// The stages of a group, in order, with each member's part in the release.

import { card } from './card.js';
import { h } from './dom.js';
import { badge, images, progress, sentence, weight } from './format.js';

const STATES = {
  Progressing: { category: 'running', label: 'Progressing' },
  Promoted: { category: 'settled', label: 'Promoted' },
  Failed: { category: 'failed', label: 'Failed' },
  RolledBack: { category: 'idle', label: 'Rolled back' },
  Undoing: { category: 'attention', label: 'Undoing' },
  UndoFailed: { category: 'failed', label: 'Undo failed' },
};

export const membersOf = (g) => g.stages.flatMap((stage) => stage.members);

/** own is the badge of the member's Canary, which says more about a run that is stuck, or about a watch. */
export function stateBadge({ state = 'Unknown', missing, needsApproval }, own) {
  if (missing) return { category: 'attention', label: 'Missing' };
  if (needsApproval) return { category: 'attention', label: 'Needs approval' };
  const live = ['Waiting', 'Progressing', 'Promoted'].includes(state);
  if (live && (own?.category === 'attention' || own?.label === 'Watching')) return own;
  return STATES[state] ?? { category: 'idle', label: state };
}

export function stagesCard(g) {
  return card('stages', 'Stages', g.stage && !g.failure && `${g.stage} of ${g.stageCount}`,
    h(`ol.stages.${g.standing.category}`, g.stages.map((s) => stage(g, s))));
}

function stage(g, { number, members }) {
  const current = number === g.stage && !g.failure;
  const changed = members.filter((m) => m.state !== 'Unchanged');
  const done = changed.length > 0 && changed.every((m) => m.state === 'Promoted');
  const marks = { 'data-key': number, 'aria-current': current && 'step' };
  return h(`li.${current ? 'current' : done ? 'done' : 'pending'}`, marks,
    h('span.node'), h('h3', `Stage ${number}`), h('ul', members.map((m) => member(g, m))));
}

function member(g, m) {
  const standing = stateBadge(m, g.memberStandings[m.name]);
  const { canary } = m;
  const moving = canary?.run > 0 && m.state !== 'Waiting';
  return h('li', { 'data-key': m.name },
    h('a.member', { href: `#/${g.namespace}/${m.name}` },
      h('strong.name', m.name),
      h('span.state', badge(standing)),
      h('span.step', moving && progress('step', canary.step ?? canary.stepCount, canary.stepCount, standing)),
      h('span.weight', (moving || canary?.weight > 0) && weight(canary)),
      images(m.images),
      h('span.message', sentence(m.message))));
}
