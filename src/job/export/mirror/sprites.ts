// Many sites keep their icons in one SVG file, a sprite, and draw each with `<use href="icons.svg#name">`. A browser
// refuses that in a page that it opened from a file, so the mirror puts a hidden copy of the sprite into the page.
import type { ArchivedResponse } from '../bodies/archived-responses.js';
import type { Destination, MirrorContents } from './contents.js';

/** Every page that uses a sprite gets a copy, so a larger one stays a file, and shows only on a server. */
const MAX_SPRITE_BYTES = 256_000;
const MAX_SPRITES = 20;
/** Where an id is defined or used. */
const BEFORE_ID = /\sid=["']|\s(?:xlink:)?href=["']#|url\(["']?#/g;

export interface Sprite {
  response: ArchivedResponse;
  /** Keeps its ids apart from those of the page. */
  prefix: string;
}

/** The sprites that one page uses. */
export class Sprites {
  private readonly byName = new Map<string, Sprite>();

  constructor(private readonly contents: MirrorContents) {}

  /** Returns the id that the icon will have in the page, or undefined if its sprite stays a file. */
  embed({ name, url, fragment }: Destination): string | undefined {
    if (fragment.length < 2 || !name.endsWith('.svg')) return undefined;
    let sprite = this.byName.get(name);
    if (!sprite) {
      const response = this.contents.responseOf(url)!;
      if ((response.bytes ?? Infinity) > MAX_SPRITE_BYTES || this.byName.size === MAX_SPRITES) return undefined;
      sprite = { response, prefix: `sprite${this.byName.size + 1}-` };
      this.byName.set(name, sprite);
    }
    return sprite.prefix + fragment.slice(1);
  }

  used(): Iterable<Sprite> {
    return this.byName.values();
  }
}

/** Under `display: none` a sprite's gradients would not be drawn, so it is hidden by its size. */
export function embeddedSprite(svg: string, prefix: string): string {
  const markup = svg.slice(Math.max(0, svg.search(/<svg[\s>]/))).replace(BEFORE_ID, (before) => before + prefix);
  return `\n<div aria-hidden="true" style="position:absolute;top:0;width:0;height:0;overflow:hidden">${markup}</div>\n`;
}
