import { follow, takeKey } from './api.js';
import { byId, h, patch } from './dom.js';
import { sentence } from './format.js';
import { groupPage } from './group.js';
import { listPage } from './list.js';
import { releasePage } from './release.js';
import { offerThemes } from './theme.js';

/**
 * The page on show. It has a stream's path, an element, and the methods
 * update(frame, first), tick() and press(keyboardEvent).
 */
let page;
let stream;
let listAddress = '#/';

function route() {
  takeKey();
  const [, namespace, group = '', name] = location.hash.match(/^#\/([\w.-]+)\/(group\/)?([\w.-]+)$/) ?? [];
  if (name) page = (group ? groupPage : releasePage)(namespace, name, listAddress);
  else page = listPage(page?.id, (address) => (listAddress = address));
  document.title = name ? `${group}${name} · ${namespace} · Haldane` : 'Haldane';
  byId('page').replaceChildren(page.element);
  byId('answer').replaceChildren();
  byId('confirm').close();
  scrollTo(0, 0);
  connect();
}

// A browser allows six connections to one server, so a hidden tab gives up its own.
function connect() {
  stream?.abort();
  if (document.hidden) return;
  stream = new AbortController();
  showState('Connecting', 'idle');
  follow(page.path, stream.signal, onFrame, onError);
}

function onFrame(frame, first) {
  const { context, user, namespace, selector, readOnly } = frame.session;
  const scope = [`as ${user}`, namespace && `in ${namespace}`, selector, readOnly && 'read-only'];
  patch(byId('session'), h('strong', context), ' ', scope.filter(Boolean).join(' · '));
  if (frame.trouble) showState('Out of date', 'attention', `This page may be out of date, since ${frame.trouble}`);
  else showState('Live', 'settled');
  page.update(frame, first);
}

function onError(error) {
  const lost = 'The dashboard does not answer, so this page is out of date. If you have started it again, open the address that it printed.';
  showState('Disconnected', 'failed', error.cause ? `${sentence(error.message)}.` : lost);
  if (!(error instanceof TypeError || error.cause)) console.error(error);
}

function showState(label, category, trouble = '') {
  patch(byId('connection'), h(`span.dot.${category}`, label));
  patch(byId('trouble'), trouble);
  byId('trouble').hidden = !trouble;
  byId('page').classList.toggle('stale', Boolean(trouble));
}

addEventListener('hashchange', route);
addEventListener('keydown', (event) => {
  if (event.repeat && event.key === 'Enter') event.preventDefault(); // or a held key would open a dialog and confirm it
  if (!event.ctrlKey && !event.metaKey && !event.altKey && !byId('confirm').open) page.press(event);
});
document.addEventListener('visibilitychange', connect);
setInterval(() => document.hidden || page.tick(), 1000);
offerThemes(byId('theme'));
route();
