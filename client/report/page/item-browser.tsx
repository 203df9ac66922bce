import type { JSX } from "preact";
import { Note, Picker, Search } from "./parts.js";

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
          <Picker name="method" label="Method" />
          <Picker name="condition" label="Condition" />
          <Picker name="filter" label="Show" options={Object.entries(FILTERS)} />
          <Picker name="order" label="Order" options={Object.entries(ORDERS)} />
          <Search />
        </div>
        <Note>
          <output id="item-count" />
        </Note>
        <div class="item-line item-head">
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
