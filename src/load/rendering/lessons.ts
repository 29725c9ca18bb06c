// Some sites have thousands of short pages with a script that only counts visitors. Once rendering has changed none of
// the first few, their like is read as it comes. One that it does change has all of its like rendered for the whole run.
import { createHash } from 'node:crypto';
import { BoundedCache } from '../../base/bounded-cache.js';
import { decodeText } from '../../page/html/entities.js';
import { Tokenizer } from '../../page/html/tokenizer.js';

const TRIALS = 3;
const REMEMBERED_LIKENESSES = 10_000;
const SHOWN_ADDRESS = new Map([
  ['a', 'href'],
  ['area', 'href'],
  ['img', 'src'],
  ['iframe', 'src'],
]);

export interface Appearance {
  /** Equal for pages of one template: those with the same scripts, elements and ids, but for the numbers in them. */
  likeness: string;
  /** The title, text, links and pictures that a browser with scripts would show of this markup. */
  shown: string;
  /** It shows nothing but its title. */
  isBlank: boolean;
}

export function appearanceOf(utf8: Buffer): Appearance {
  const tokens = new Tokenizer(utf8);
  const template = new Set<string>();
  let [title, shown, isHidden] = ['', '', false];
  for (let token; token !== 'eof';) {
    token = tokens.next();
    if (!isHidden) shown += decodeText(tokens.text());
    if (token !== 'start' && token !== 'end') continue;
    const name = tokens.name();
    if (name === 'noscript') isHidden = token === 'start';
    if (token === 'end') continue;
    template.add(`${name}#${tokens.attribute('id') ?? ''}`);
    if (!isHidden && SHOWN_ADDRESS.has(name)) shown += tokens.attribute(SHOWN_ADDRESS.get(name)!) ?? '';
    if (tokens.tag.content === undefined) continue;
    const source = tokens.attribute('src');
    const isData = tokens.attribute('type')?.includes('json');
    tokens.readContent('start');
    if (name === 'title') title += decodeText(tokens.text());
    if (name === 'script' && !isData) template.add(source ?? tokens.text());
  }
  const parts = new Set([...template].map((part) => part.replace(/\d+/g, '')));
  shown = shown.replace(/\s+/g, '');
  return {
    likeness: createHash('sha1')
      .update([...parts].sort().join('\n'))
      .digest('base64'),
    shown: title.replace(/\s+/g, '') + shown,
    isBlank: shown === '',
  };
}

/** What is learnt of one likeness. */
class Lesson {
  private begun = 0;
  private unchanged = 0;
  private conclude!: (isWorthRendering: boolean) => void;
  private readonly conclusion = new Promise<boolean>((resolve) => (this.conclude = resolve));

  /** The first few pages are the trials. The others wait for what those show. */
  async isWorthRendering(): Promise<boolean> {
    return this.begun++ < TRIALS || this.conclusion;
  }

  /** For each page that was worth rendering, however that ended. Only the first conclusion counts. */
  note(wasUnchanged: boolean): void {
    if (!wasUnchanged) this.conclude(true);
    else if (++this.unchanged === TRIALS) this.conclude(false);
  }
}

export class Lessons {
  private readonly lessons = new BoundedCache<Lesson>(REMEMBERED_LIKENESSES);

  of(host: string, { likeness }: Appearance): Lesson {
    const key = `${host} ${likeness}`;
    const lesson = this.lessons.get(key) ?? new Lesson();
    this.lessons.set(key, lesson);
    return lesson;
  }
}
