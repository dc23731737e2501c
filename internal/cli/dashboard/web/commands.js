// The buttons, and the dialog that each goes through.

import { send } from './api.js';
import { byId, h, patch } from './dom.js';
import { images, sentence } from './format.js';
import { watching } from './watch.js';

// In the order of the buttons.
const VERBS = {
  approve: { label: 'Approve', style: 'main', effect: 'The release goes through the gate that it waits at.' },
  resume: { label: 'Resume', style: 'main', effect: 'The release goes on from where it was paused.' },
  retry: { label: 'Retry', style: 'main', effect: 'The revision is released again from the first step, with every check and gate.' },
  pause: { label: 'Pause', effect: 'The canary gets no more traffic until it is resumed. Its checks go on, and can still roll it back.' },
  promote: { label: 'Skip step', effect: 'The release leaves its current step, without that step’s checks or gate.' },
  'promote-full': { label: 'Promote now', risky: true, effect: 'The revision goes to production as soon as its pods are ready. Every check and gate that is left is skipped.' },
  'promote-config': { label: 'Promote config', risky: true, effect: 'Production keeps its template, and restarts with the current ConfigMaps and Secrets. There is no analysis.' },
  undo: { label: 'Undo', risky: true, effect: 'Production returns to this revision’s template and ConfigMaps, and keeps its Secret data. There is no analysis.' },
  abort: { label: 'Abort', style: 'danger', risky: true, effect: 'All traffic returns to the primary, and the revision is rolled back. It can be retried.' },
};

const END_WATCH = { label: 'End watch', effect: 'The revision stays in production, and is no longer judged. Nothing will undo it by itself.' };

const wordsFor = (r, verb) => (verb === 'promote' && watching(r) ? END_WATCH : VERBS[verb]);

export const offered = (r, verb) => r.commands?.find((command) => command.verb === verb);

// After the watch's own undo, a second would bring back the revision that failed.
const shown = (r, verb) => offered(r, verb) && !(verb === 'undo' && r.watch?.state === 'Undone');

export const commandButtons = (r) =>
  buttonsFor(r, Object.keys(VERBS).filter((verb) => shown(r, verb)).map((verb) => [verb, wordsFor(r, verb)]));

/** Draws a button for each [verb, words] of a Canary or a group. */
export function buttonsFor(r, verbs) {
  const buttons = verbs.map(([verb, { label, style = '', effect }]) =>
    h(`button.${style}`, { type: 'button', 'data-key': verb, 'data-verb': verb, title: effect, disabled: Boolean(r.barred) }, label));
  return h('div.commands', h('div.buttons', { role: 'group', 'aria-label': 'Commands' }, buttons), r.barred && h('p.note', `No commands: ${r.barred}.`));
}

export function undoButton(r, to) {
  return !r.barred && offered(r, 'undo') && r.revisions.undoable?.[to] &&
    h('button.small', { type: 'button', 'data-verb': 'undo', 'data-to': to }, 'Undo to this');
}

export function confirmCommand(path, r, verb, to) {
  const command = { ...offered(r, verb), ...(to && { to }) };
  ask(path, `${r.namespace}/${r.name}`, command, wordsFor(r, verb), undoChanges(r, command), subject(r, command));
}

/** Asks before sending. The command is the one on offer at this moment: if the release moves on meanwhile, it is refused. */
export function ask(path, name, command, { label, risky, effect }, details, lead) {
  const form = byId('confirm').querySelector('form');
  form.reset();
  patch(byId('confirm-title'), `${label}: ${name}`);
  patch(byId('confirm-text'), lead, h('p', effect), details);
  patch(form.elements.send, label);
  form.elements.send.className = risky ? 'main danger' : 'main';
  form.elements.send.disabled = false;
  byId('confirm-error').hidden = true;
  form.elements.cancel.onclick = () => byId('confirm').close();
  form.onsubmit = (event) => {
    event.preventDefault();
    submit(form, path, { ...command, reason: form.elements.reason.value });
  };
  byId('confirm').showModal();
}

function subject(r, { revision, to = revision }) {
  const side = [r.primary, r.canary].find((s) => s.revision === to);
  return h('p.subject', images(r.revisions.undoable?.[to]?.images ?? side?.images), h('span.muted', ' revision ', h('code', to)));
}

function undoChanges(r, { to }) {
  const changes = r.revisions.undoable?.[to]?.changes;
  return changes && h('ul', changes.map((change) => h('li', sentence(change))));
}

async function submit(form, path, command) {
  const [dialog, asked] = [byId('confirm'), form.onsubmit];
  const stillAsking = () => dialog.open && form.onsubmit === asked;
  form.elements.send.disabled = true;
  try {
    const { message, warning } = await send(path, command);
    if (stillAsking()) dialog.close();
    tell(warning ? 'attention' : 'settled', [message, warning].filter(Boolean).map(sentence).join('. '));
  } catch (error) {
    const text = error.cause ? sentence(error.message) : 'The dashboard did not answer. The history shows whether the command arrived.';
    if (!stillAsking()) return tell('failed', text);
    patch(byId('confirm-error'), text);
    byId('confirm-error').hidden = false;
    form.elements.send.disabled = false;
  }
}

const GOOD_NEWS_MS = 6000;

// Anything but good news stays until it is dismissed.
function tell(category, text) {
  const dismiss = h('button.quiet', { type: 'button' }, 'Dismiss');
  const notice = h(`p.callout.${category}`, h('span', text), dismiss);
  dismiss.addEventListener('click', () => notice.remove());
  byId('answer').append(notice);
  if (category === 'settled') setTimeout(() => notice.remove(), GOOD_NEWS_MS);
}
