import { h, patch } from './dom.js';
import { badge } from './format.js';

/**
 * Is the page of one Canary or group. id is its place in the list, and back is the address of that.
 * content(frame) draws it, and onCommand(frame, {verb, to}) hears its buttons.
 */
export function objectPage({ id, path, back, content, onCommand }) {
  const element = h('div.release');
  let frame = {};
  const draw = () => patch(element, content(frame));
  element.addEventListener('click', ({ target }) => {
    const command = target.closest('button')?.dataset;
    if (command?.verb) onCommand(frame, command);
  });
  draw();
  queueMicrotask(() => element.querySelector('h1').focus());
  return {
    id, path, element, tick: draw,
    update(next) {
      frame = next;
      draw();
    },
    press({ key }) {
      if (key === 'Escape') location.hash = back;
    },
  };
}

export function heading({ namespace, title, back, standing, about, buttons }) {
  return h('header.heading',
    h('div',
      h('div.title',
        h('nav', h('a', { href: back }, 'Canaries'), ' / ', h('a', { href: `#/?q=${namespace}/` }, namespace), ' / '),
        h('h1', { tabindex: -1 }, title), standing && h('span', { role: 'status' }, badge(standing))),
      about && h('p.muted', about)),
    buttons);
}

export const groupLink = (namespace, name) => h('a.link', { href: `#/${namespace}/group/${name}` }, `group/${name}`);
