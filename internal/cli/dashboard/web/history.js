import { blank, card } from './card.js';
import { undoButton } from './commands.js';
import { h } from './dom.js';
import { ago, badge, duration, images, sentence } from './format.js';

const OUTCOMES = {
  Promoted: { category: 'settled', label: 'Promoted' },
  PromotedWithoutAnalysis: { category: 'settled', label: 'Promoted unchecked' },
  RolledBack: { category: 'failed', label: 'Rolled back' },
  PromotionFailed: { category: 'failed', label: 'Promotion failed' },
  Withdrawn: { category: 'idle', label: 'Withdrawn' },
};

export function historyCard(r) {
  if (!r.history) return card('history', 'History', null, blank('There has been no release yet. A change to the target starts one.'));
  return card('history', 'History', rollbackWindow(r), h('ol.runs', r.history.map((run) => entry(r, run))));
}

function rollbackWindow({ rollbackWindow: { revisions } = {} }) {
  if (!revisions) return null;
  if (!revisions.length) return 'no earlier revision is in the rollback window';
  return ['a revert to ', revisions.map(({ id }, i) => [i > 0 && ' or ', h('code', id)]), ' goes straight to production'];
}

function special({ watch, rollbackWindow: reverted, outcome, byGroup }) {
  if (byGroup) return { category: 'failed', label: 'Back with group' };
  if (['Undoing', 'Undone', 'Failed'].includes(watch)) return { category: 'failed', label: 'Failed watch' };
  return reverted && outcome === 'PromotedWithoutAnalysis' ? { category: 'settled', label: 'Reverted to' } : undefined;
}

function entry(r, run) {
  const outcome = run.outcome ? (special(run) ?? OUTCOMES[run.outcome] ?? { category: 'idle', label: run.outcome }) : { category: 'running', label: 'Under way' };
  return h('li', { 'data-key': run.id },
    h('span.muted', `Run ${run.id}`),
    h('span', badge(outcome)),
    h('span.what', images(run.images), ' ', h('code.muted', run.revision)),
    h('div.why', run.outcome && h('p', sentence(run.reason)), run.commands?.map(commandLine)),
    when(run),
    h('span.undo', outcome.category === 'settled' && undoButton(r, run.revision)));
}

export const when = ({ startedAt, endedAt }) => h('span.when', 'began ', ago(startedAt),
  endedAt && `, took ${duration((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)}`);

export function commandLine({ verb, by, reason, accepted, message, warning, time }) {
  return h('p.command', { title: time }, h('strong', verb), ` by ${by}`, reason && [' ', h('q', reason)],
    accepted ? `: ${message}` : h('span.toned.attention', ` was refused: ${message}`), warning && h('span.toned.attention', ` (${warning})`));
}

export function changesCard({ revisions: { from, to, changes, unread } }) {
  const show = (...content) => card('changes', 'What changed', from && [h('code', from), ' → ', h('code', to)], content);
  if (unread) return show(blank(`The revisions cannot be read: ${unread}`));
  if (!from) return show(blank('There is no earlier revision to compare with.'));
  if (!changes) return show(blank('Only the order of a list.'));
  return show(h('dl.changes', { tabindex: 0, 'aria-label': 'Changes' }, changes.map(({ path, before, after, note }) => [
    h('dt', path),
    h('dd', lines('del', before), lines('ins', after), note && h('span.muted', note)),
  ])));
}

const lines = (tag, text) => text?.replace(/\n$/, '').split('\n').map((line) => h(tag, line));
