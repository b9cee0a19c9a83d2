// The panel shows one view at a time. A view is an element, and a function that refreshes it.

import { computationView } from "./computation.js";
import { byId } from "./dom.js";
import { computations, resources, streams } from "./model.js";
import { overview, resourceView } from "./overview.js";
import { streamView } from "./stream.js";
import { trailView } from "./trail.js";

const panel = byId("panel");
let view;

function choose({ row, stream, computation, key, resource }) {
  if (row) {
    return trailView(row);
  }
  if (streams.has(stream)) {
    return streamView(stream);
  }
  if (computations.has(computation)) {
    return computationView(computation, key);
  }
  return resources.has(resource) ? resourceView(resource) : overview();
}

export async function openPanel(selection) {
  const hadFocus = panel.contains(document.activeElement);
  view = choose(selection);
  panel.replaceChildren(view.element);
  panel.scrollTop = 0;
  if (hadFocus) {
    panel.focus();
  }
  await refreshPanel();
}

export const refreshPanel = () => view.refresh();
