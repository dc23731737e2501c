// The only ways in which the page makes DOM. A string always becomes a text node.

const SVG = 'http://www.w3.org/2000/svg';

/** Makes an element from "tag.class.class". Attributes and children that are false, null or undefined are left out. */
export const h = (name, ...rest) => build((tag) => document.createElement(tag), name, rest);

/** Is h for SVG. */
export const svg = (name, ...rest) => build((tag) => document.createElementNS(SVG, tag), name, rest);

const present = (value) => value !== false && value !== null && value !== undefined;

function build(create, name, rest) {
  const [tag, ...classes] = name.split('.');
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.setAttribute('class', classes.join(' ').trim());
  for (const [key, value] of Object.entries(attributes)) {
    if (present(value)) element.setAttribute(key, value === true ? '' : value);
  }
  element.append(...rest.flat(Infinity).filter(present));
  return element;
}

/**
 * Gives parent these children by changing only what differs, so that focus, selected text and scrolling outlast an update.
 * An element with a data-key is only ever matched with one of the same key: a button never turns into another.
 */
export function patch(parent, ...children) {
  patchChildren(parent, h('div', children));
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ''}`;

function patchChildren(parent, model) {
  const unused = [...parent.childNodes];
  const pairs = [...model.childNodes].map((wanted) => {
    const i = unused.findIndex((node) => identity(node) === identity(wanted));
    return [i < 0 ? wanted : unused.splice(i, 1)[0], wanted];
  });
  unused.forEach((node) => node.remove());
  for (const [node, wanted] of pairs) {
    if (!node.isEqualNode(wanted)) patchNode(node, wanted);
  }
  arrange(parent, pairs.map(([node]) => node));
}

function patchNode(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE) {
    node.textContent = wanted.textContent;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, wanted);
}

/** Makes nodes the children of parent, in that order, and moves few of them. */
export function arrange(parent, nodes) {
  const [wanted, focused] = [new Set(nodes), document.activeElement];
  for (const node of [...parent.childNodes]) {
    if (!wanted.has(node)) node.remove();
  }
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    // One that has to go further down would otherwise make every node in between move.
    if (next && next !== node && next.nextSibling === node && next !== nodes[i + 1]) {
      next.remove();
      next = node;
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  });
  if (focused !== document.activeElement && parent.contains(focused)) focused.focus({ preventScroll: true });
}

export const byId = (id) => document.getElementById(id);
