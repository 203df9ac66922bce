import type { JSX } from "preact";
import { Note } from "./parts.js";

const FILTERS = {
  all: "all items",
  flipped: "flipped",
  gained: "flipped to the target",
  lost: "flipped away from it",
  away: "moved the wrong way",
};
const ORDERS = { size: "flips, then change", gain: "largest gain", loss: "largest loss", given: "as scored" };

/** The frame that `browseItems` fills. */
export function ItemBrowser(): JSX.Element {
  return (
    <>
      <noscript>The item browser needs JavaScript.</noscript>
      <div class="card needs-script">
        <div class="controls">
          <Picker id="method" label="Method" />
          <Picker id="condition" label="Condition" />
          <Picker id="filter" label="Show" options={FILTERS} />
          <Picker id="order" label="Order" options={ORDERS} />
          <label>
            Search <input id="search" type="search" />
          </label>
        </div>
        <Note>
          <output id="item-count" />
        </Note>
        <div class="item-head">
          <span>Question</span>
          <span>Target</span>
          <span class="number">unsteered</span>
          <span class="number" id="after-name" />
          <span class="number">Change</span>
          <span>Flip</span>
        </div>
        <div id="item-list" />
        <button type="button" id="more" hidden>
          Show more
        </button>
      </div>
    </>
  );
}

export function Picker({ id, label, options = {} }: { id: string; label: string; options?: object }): JSX.Element {
  return (
    <label class="needs-script">
      {label}
      <select id={id}>
        {Object.entries(options).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
