// Elements are made here and nowhere else. Children that are strings become text, never markup.

export const byId = (id) => document.getElementById(id);

// el("a.pill.bad", { href }, "text") makes an element with classes, attributes and children.
// The attributes may be left out. A child that is false, null or undefined is passed over.
export function el(name, ...rest) {
  return fill((tag) => document.createElement(tag), name, rest);
}

export function svg(name, ...rest) {
  return fill((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, rest);
}

function fill(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [attribute, value] of Object.entries(attributes)) {
    element.setAttribute(attribute, value);
  }
  element.append(...present(rest));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child !== false && child != null);

// update gives an element new children. A link that has the focus keeps it, even if it moves.
export function update(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.getAttribute("href");
  patch(parent, el("div", ...children));
  if (focused && !parent.contains(document.activeElement)) {
    [...parent.querySelectorAll("a")].find((a) => a.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }
}

// patch replaces only the nodes that differ, so that live figures break no click and no selection of text.
function patch(parent, model) {
  const [old, wanted] = [[...parent.childNodes], [...model.childNodes]];
  wanted.forEach((node, i) => {
    if (i >= old.length) {
      parent.append(node);
    } else if (old[i].cloneNode().isEqualNode(node.cloneNode())) {
      patch(old[i], node);
    } else {
      old[i].replaceWith(node);
    }
  });
  old.slice(wanted.length).forEach((node) => node.remove());
}

// What is selected stands in the address, as in #stream=words, so that links and the Back button work.
export const address = (selection) => "#" + new URLSearchParams(selection);
export const selected = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
