/** A section that opens and closes by itself, until the user takes it over. */

import { h, icon } from "./dom";

export class Fold {
  readonly heading = h("span.row.grow");
  readonly body = h("div.body");
  readonly element: HTMLDetailsElement;
  private isManual = false;

  constructor(onToggle: () => void = () => undefined) {
    const summary = h("summary.row", {}, this.heading, icon("chevron-right twisty"));
    summary.addEventListener("click", (event) => (this.isManual ||= !event.defaultPrevented));
    this.element = h("details", {}, summary, this.body);
    this.element.addEventListener("toggle", onToggle);
  }

  /** True if it is open after all. What the user may be reading stays open. */
  suggest(open: boolean): boolean {
    const isRead = this.element.open && this.element.closest(".scrolled") !== null;
    if (!this.isManual && !isRead) this.element.open = open;
    return this.element.open;
  }
}
